#include "analysis/page/builder.h"

#include "base/memory.h"

#include <stdarg.h>

/* 13 days: the page's arithmetic on times is exact within this. */
#define FARTHEST (INT64_C(1) << 50)

void builder_open(struct builder *builder, const struct view *view, resource_list *resources)
{
    *builder = (struct builder){
        .view = *view,
        .trace = view->trace,
        .host = host_of(view->trace),
        .own_frames = python_own_frames(view->trace),
        .projected_at = xcalloc(view->trace->ops.count + view->trace->ranges.count + 1, sizeof(uint32_t)),
        .resources = resources,
        .name_of_string = xcalloc(intern_limit(&view->trace->strings), sizeof(uint32_t)),
        .lane_names = cJSON_CreateArray(),
        .details = cJSON_CreateArray(),
    };
    builder->view.filters_on = 0;
    builder->view.from = -TIME_NEVER;
    builder->view.to = TIME_NEVER;
    json_push_object(builder->details);
}

void builder_finish(struct builder *builder, cJSON *run)
{
    cJSON *names = cJSON_CreateArray();
    for (size_t id = 0; id < intern_limit(&builder->names); id++)
        cJSON_AddItemToArray(names, cJSON_CreateStringReference(intern_get(&builder->names, id).bytes));
    cJSON_AddNumberToObject(run, "names", resources_add_json(builder->resources, names));
    cJSON_AddNumberToObject(run, "details", resources_add_json(builder->resources, steal(builder->details)));
    cJSON_AddNumberToObject(run, "laneNames",
                            resources_add_json(builder->resources, steal(builder->lane_names)));
}

void builder_free(struct builder *builder)
{
    free(builder->own_frames);
    free(builder->projected_at);
    array_free(&builder->chunks);
    array_free(&builder->scratch);
    intern_free(&builder->names);
    intern_free(&builder->detail_keys);
    free(builder->name_of_string);
}

uint32_t builder_detail(struct builder *builder, const void *key, size_t length, cJSON **fresh)
{
    size_t next = intern_limit(&builder->detail_keys);
    uint32_t id = intern_bytes(&builder->detail_keys, key, length);
    *fresh = id == next ? json_push_object(builder->details) : NULL;
    return id;
}

void detail_add(cJSON *detail, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *text = text_vformat(format, arguments);
    va_end(arguments);
    cJSON_AddStringToObject(detail, label, text);
}

static int64_t within(int64_t time, int64_t earliest)
{
    return time < earliest ? earliest : time > FARTHEST ? FARTHEST : time;
}

struct item builder_item(struct builder *builder, const struct event *event, enum item_kind kind)
{
    int64_t start = within(event->start, -FARTHEST), end = within(event_end(event), start);
    return (struct item){
        .start = start,
        .end = end,
        .busy = end - start,
        .name = kind == ITEM_VALUE ? 0 : builder_name(builder, event->name),
        .kind = kind,
        .marks = event_marks(event),
        .unfinished = event->flags & EVENT_UNFINISHED,
    };
}

cJSON *json_push_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

cJSON *json_push_number(cJSON *array, double value)
{
    cJSON *number = cJSON_CreateNumber(value);
    cJSON_AddItemToArray(array, number);
    return number;
}

void json_add_span(cJSON *object, int64_t from, int64_t to)
{
    cJSON_AddNumberToObject(object, "from", from);
    cJSON_AddNumberToObject(object, "to", to);
}
