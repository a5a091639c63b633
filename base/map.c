#include "base/map.h"

#include "base/memory.h"

#include <stdlib.h>

static size_t home(const struct map *map, uint64_t key)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15u;
    return (key >> 32) & (map->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t at = home(map, key);
    while (map->entries[at].used && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
    struct map_entry *entry = map->count ? probe(map, key) : NULL;
    return entry && entry->used ? entry : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    map_each (entry, &old)
        *probe(map, entry->key) = *entry;
    free(old.entries);
}

struct map_entry *map_at(struct map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (!entry->used) {
        *entry = (struct map_entry){.key = key, .used = true};
        map->count++;
    }
    return entry;
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    /* Pull back each later entry of the run that the hole would cut off from its home. */
    size_t mask = map->capacity - 1, hole = entry - map->entries;
    for (size_t at = (hole + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
        if (((at - home(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
