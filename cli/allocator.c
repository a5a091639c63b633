/* The linker sends the program's use of the heap through these, so that any block can be spilled. */
#include "analysis/spill.h"

#include <malloc.h>
#include <string.h>

void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size), *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);
void __wrap_free(void *block);

void *__wrap_malloc(size_t size)
{
    return spill_take(size) ?: __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *block = __builtin_mul_overflow(count, size, &bytes) ? NULL : spill_take(bytes);
    return block ?: __real_calloc(count, size);
}

void __wrap_free(void *block)
{
    if (spill_size(block))
        spill_release(block);
    else
        __real_free(block);
}

void *__wrap_realloc(void *old, size_t size)
{
    size_t spilled = spill_size(old);
    if (spilled && size <= spilled)
        return old;
    void *block = spilled ? __wrap_malloc(size) : spill_take(size);
    if (!block)
        return spilled ? NULL : __real_realloc(old, size);
    if (old) {
        size_t held = spilled ?: malloc_usable_size(old);
        memcpy(block, old, held < size ? held : size);
        __wrap_free(old);
    }
    return block;
}
