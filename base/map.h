/* A hash map from 64-bit keys to 64-bit values. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* NULL when absent. An entry is valid until the map next changes. */
struct map_entry *map_find(const struct map *map, uint64_t key);
/* The key's entry, added with a zero value when absent. */
struct map_entry *map_at(struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

static inline void *map_pointer(const struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

#define map_each(entry, map)                                                                                 \
    for (struct map_entry * (entry) = (map)->entries; (entry) && (entry) < (map)->entries + (map)->capacity; \
         (entry)++)                                                                                          \
        if ((entry)->used)
