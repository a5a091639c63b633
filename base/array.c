#include "base/array.h"

#include "base/memory.h"

void *array_reserve_items(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t doubled = *capacity ? 2 * *capacity : 8;
    *capacity = wanted > doubled ? wanted : doubled;
    return xrealloc(items, *capacity * item_size);
}
