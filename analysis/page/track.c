#include "analysis/page/track.h"

#include "analysis/page/chunk.h"
#include "base/memory.h"

enum {
    MOST_LANES = 256, /* deeper items share the last */
    COARSEST_ITEMS = 256,
    MOST_APPROXIMATE_ITEMS = 200000,
    MOST_LEVELS = 64,
};

item_list *track_lane(struct track *track, size_t depth)
{
    while (track->lanes.count <= depth)
        array_push(&track->lanes)->end = INT64_MIN;
    return &track->lanes.items[depth].items;
}

void track_add(struct track *track, struct item item)
{
    /* An event whose times are wrong may claim the whole run; it must not push the others down. */
    bool suspect = item.marks & 1 << FILTER_SUSPECT_TIMESTAMPS;
    size_t depth = 0;
    while (!suspect && depth < track->lanes.count && depth < MOST_LANES - 1 &&
           track->lanes.items[depth].end > item.start)
        depth++;
    *array_push(track_lane(track, depth)) = item;
    if (!suspect)
        track->lanes.items[depth].end = item.end;
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(a->link, b->link);
}

void track_add_all(struct track *track, item_list *items)
{
    bool sorted = true;
    for (size_t i = 0; i < items->count; i++) {
        items->items[i].link = i;
        sorted &= !i || compare_items(&items->items[i - 1], &items->items[i]) < 0;
    }
    if (!sorted)
        array_sort(items, compare_items);
    array_each (item, items) {
        item->link = 0;
        track_add(track, *item);
    }
    array_free(items);
}

static void add_chunk(struct builder *builder, cJSON *chunks, const struct item *items, size_t count,
                      int64_t resolution)
{
    struct chunk_entry chunk = {.from = items->start, .to = items->end};
    uint32_t first_link = 0, last_link = 0;
    for (const struct item *item = items; item < items + count; item++) {
        chunk.to = item->end > chunk.to ? item->end : chunk.to;
        last_link = item->link > last_link ? item->link : last_link;
        if (item->link && (!first_link || item->link < first_link))
            first_link = item->link;
    }
    chunk_encode(&builder->scratch, items, count, resolution);
    chunk.resource = resources_add(builder->resources, builder->scratch.items, builder->scratch.count);
    cJSON *entry = cJSON_CreateArray();
    cJSON_AddItemToArray(chunks, entry);
    chunk.number = json_push_number(entry, chunk.resource);
    json_push_number(entry, chunk.from);
    json_push_number(entry, chunk.to);
    json_push_number(entry, first_link);
    json_push_number(entry, last_link);
    *array_push(&builder->chunks) = chunk;
}

static void add_level(struct builder *builder, cJSON *levels, const item_list *items, int64_t resolution)
{
    cJSON *level = json_push_object(levels);
    cJSON_AddNumberToObject(level, "resolution", resolution);
    cJSON *chunks = cJSON_AddArrayToObject(level, "chunks");
    for (size_t at = 0; at < items->count; at += CHUNK_ITEMS)
        add_chunk(builder, chunks, items->items + at,
                  items->count - at < CHUNK_ITEMS ? items->count - at : CHUNK_ITEMS, resolution);
}

/* Lets a search skip the lanes that cannot match. */
static void list_names(struct builder *builder, cJSON *lane, const item_list *items)
{
    auto_free uint8_t *seen = xcalloc(intern_limit(&builder->names) / 8 + 1, 1);
    cJSON *names = cJSON_CreateArray();
    array_each (item, items) {
        if (!(seen[item->name / 8] & 1 << item->name % 8))
            json_push_number(names, item->name);
        seen[item->name / 8] |= 1 << item->name % 8;
    }
    cJSON_AddNumberToObject(lane, "number", builder->lane_count++);
    cJSON_AddItemToArray(builder->lane_names, names);
}

static void finish_lane(struct builder *builder, cJSON *lane, item_list items, bool approximate)
{
    cJSON *levels = cJSON_AddArrayToObject(lane, "levels");
    int64_t resolution = 0;
    list_names(builder, lane, &items);
    for (int level = 0; level < MOST_LEVELS; level++) {
        size_t first_chunk = builder->chunks.count;
        if (!approximate || items.count <= MOST_APPROXIMATE_ITEMS)
            add_level(builder, levels, &items, resolution);
        if (items.count <= COARSEST_ITEMS || resolution > TIME_LIMIT)
            break;
        item_list coarser = items_coarsen(&items, &resolution);
        array_free(&items);
        items = coarser;
        for (size_t i = first_chunk; i < builder->chunks.count; i++)
            builder->chunks.items[i].next_resolution = resolution;
    }
    array_free(&items);
}

static cJSON *add_track(cJSON *group, struct track_look look)
{
    cJSON *object = json_push_object(cJSON_GetObjectItem(group, "tracks"));
    cJSON_AddStringToObject(object, "title", look.title);
    cJSON_AddStringToObject(object, "style", look.style ?: "blocks");
    cJSON_AddNumberToObject(object, "shown", look.shown ?: MOST_LANES);
    if (look.meaning)
        cJSON_AddStringToObject(object, "meaning", look.meaning);
    cJSON_AddArrayToObject(object, "lanes");
    return object;
}

cJSON *track_finish(struct builder *builder, struct track *track, cJSON *group, struct track_look look)
{
    cJSON *object = track->lanes.count ? add_track(group, look) : NULL;
    uint8_t marks = UINT8_MAX;
    array_each (lane, &track->lanes)
        for (size_t i = 0; marks && i < lane->items.count; i++)
            marks &= lane->items.items[i].marks;
    if (object && marks)
        cJSON_AddNumberToObject(object, "marks", marks);
    array_each (lane, &track->lanes)
        finish_lane(builder, json_push_object(cJSON_GetObjectItem(object, "lanes")), lane->items,
                    look.approximate);
    array_free(&track->lanes);
    return object;
}

void group_add_note(cJSON *group, const char *title, char *note)
{
    if (note)
        cJSON_AddStringToObject(add_track(group, (struct track_look){.title = title}), "note", note);
    free(note);
}

cJSON *group_new(const char *kind, const char *title, const char *subtitle, bool open, uint32_t marks)
{
    cJSON *group = cJSON_CreateObject();
    cJSON_AddStringToObject(group, "kind", kind);
    cJSON_AddStringToObject(group, "title", title);
    cJSON_AddStringToObject(group, "subtitle", subtitle);
    cJSON_AddBoolToObject(group, "open", open);
    cJSON_AddNumberToObject(group, "marks", marks);
    cJSON_AddArrayToObject(group, "tracks");
    cJSON_AddArrayToObject(group, "groups");
    return group;
}

void group_keep(cJSON *list, cJSON *group)
{
    if (cJSON_GetObjectItem(group, "tracks")->child || cJSON_GetObjectItem(group, "groups")->child)
        cJSON_AddItemToArray(list, group);
    else
        cJSON_Delete(group);
}
