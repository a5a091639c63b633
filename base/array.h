/* Growable arrays of any type. A zeroed one is empty; growing moves the items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#define ARRAY(type)              \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

void *array_reserve_items(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

#define array_reserve(array, wanted) \
    ((array)->items =                \
         array_reserve_items((array)->items, &(array)->capacity, (wanted), sizeof *(array)->items))

/* Appends a zeroed item and returns a pointer to it. */
#define array_push(array)                                    \
    ({                                                       \
        __auto_type array_ = (array);                        \
        if (array_->count == array_->capacity)               \
            array_reserve(array_, array_->count + 1);        \
        __auto_type item_ = &array_->items[array_->count++]; \
        memset(item_, 0, sizeof *item_);                     \
        item_;                                               \
    })

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_remove(array, index)                                     \
    ({                                                                 \
        size_t index_ = (index);                                       \
        memmove((array)->items + index_, (array)->items + index_ + 1,  \
                (--(array)->count - index_) * sizeof *(array)->items); \
    })

#define array_each(item, array) \
    for (__auto_type(item) = (array)->items; (item) && (item) < (array)->items + (array)->count; (item)++)

#define array_sort(array, compare) \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, (compare)) : (void)0)

#define array_free(array) (free((array)->items), (void)memset((array), 0, sizeof *(array)))

/* A binary search from `low` up to `high` for the first `index` at which `is_before` no longer holds. */
#define bisect(index, low, high, is_before)           \
    ({                                                \
        size_t low_ = (low);                          \
        for (size_t high_ = (high); low_ < high_;) {  \
            size_t index = low_ + (high_ - low_) / 2; \
            if (is_before)                            \
                low_ = (index) + 1;                   \
            else                                      \
                high_ = (index);                      \
        }                                             \
        low_;                                         \
    })

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
