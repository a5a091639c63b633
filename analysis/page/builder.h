/* What the parts of a page share while it is built. */
#pragma once

#include "analysis/page/item.h"
#include "analysis/page/page.h"
#include "analysis/page/python.h"
#include "base/text.h"

/* A chunk of a lane, as the budget sees it. */
struct chunk_entry {
    size_t resource;
    int64_t from, to;
    int64_t next_resolution; /* of the lane's next coarser level; 0 when this is the coarsest */
    cJSON *number;           /* the resource's, in the description of the run */
};

struct builder {
    struct view view; /* of the whole run, through no filter */
    const struct trace *trace;
    const struct host *host;
    bool *own_frames;
    struct flames *flames;
    uint32_t *projected_at; /* by operator, then by range: see projection.c */
    resource_list *resources;
    ARRAY(struct chunk_entry) chunks;
    buffer scratch;

    /* The page holds only the names that it uses. */
    struct intern names;
    uint32_t *name_of_string;
    cJSON *lane_names;
    size_t lane_count;

    struct intern detail_keys;
    cJSON *details;
};

void builder_open(struct builder *builder, const struct view *view, resource_list *resources);
/* Adds the names and details as resources, and their numbers to the description of the run. */
void builder_finish(struct builder *builder, cJSON *run);
void builder_free(struct builder *builder);

static inline uint32_t builder_text(struct builder *builder, const char *text)
{
    return intern_text(&builder->names, text);
}

static inline uint32_t builder_name(struct builder *builder, string_id id)
{
    uint32_t *name = &builder->name_of_string[id];
    return *name ?: (*name = builder_text(builder, trace_text(builder->trace, id)));
}

/* Numbers a set of facts by a key that determines them. The first time, `*fresh` is the object to fill with
 * detail_add; otherwise it is NULL. A key begins with its item_kind. */
uint32_t builder_detail(struct builder *builder, const void *key, size_t length, cJSON **fresh);
void detail_add(cJSON *detail, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline uint8_t event_marks(const struct event *event)
{
    return event->flags >> EVENT_FILTER_SHIFT;
}

static inline enum item_kind builder_frame_kind(const struct builder *builder, const struct frame_row *frame)
{
    return frame->kind != FRAME_PYTHON      ? ITEM_NATIVE
           : builder->own_frames[frame->id] ? ITEM_OWN_PYTHON
                                            : ITEM_LIBRARY_PYTHON;
}

static inline bool builder_is_python_sample(const struct builder *builder, const struct sample_row *sample)
{
    return sample->use & SAMPLE_PYTHON && builder->host->own_frame[sample->stack];
}

/* An item with the event's times, marks and name. */
struct item builder_item(struct builder *builder, const struct event *event, enum item_kind kind);

cJSON *json_push_object(cJSON *array);
cJSON *json_push_number(cJSON *array, double value);
void json_add_span(cJSON *object, int64_t from, int64_t to);
