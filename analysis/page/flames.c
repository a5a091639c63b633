#include "analysis/page/flames.h"

#include "analysis/explain.h"
#include "base/memory.h"

struct flames {
    cJSON *frames, *stacks;
    struct intern frame_keys;
    struct map stack_ids; /* by parent and frame */
    /* By the trace's stack: ours with all its frames, and with only Python's. One more than the id. */
    uint32_t *whole, *python_only;
    struct map gpu; /* time, by stack and marks */
};

struct frame_key {
    uint32_t kind, marks;
    string_id name, file;
};

static void push_stack(struct flames *flames, uint32_t parent, uint32_t frame)
{
    cJSON_AddItemToArray(flames->stacks, cJSON_CreateIntArray((int[]){parent, frame}, 2));
}

void flames_open(struct builder *builder)
{
    struct flames *flames = builder->flames = xcalloc(1, sizeof *flames);
    flames->frames = cJSON_CreateArray();
    flames->stacks = cJSON_CreateArray();
    flames->whole = xcalloc(builder->trace->stacks.count, sizeof(uint32_t));
    flames->python_only = xcalloc(builder->trace->stacks.count, sizeof(uint32_t));
    flames->whole[0] = flames->python_only[0] = 1;
    push_stack(flames, 0, 0);
}

static uint32_t extend(struct builder *builder, uint32_t parent, struct frame_key key)
{
    struct flames *flames = builder->flames;
    size_t next = intern_limit(&flames->frame_keys);
    uint32_t frame = intern_bytes(&flames->frame_keys, &key, sizeof key);
    if (frame == next) {
        const char *texts[] = {trace_text(builder->trace, key.name), trace_text(builder->trace, key.file)};
        cJSON *entry = cJSON_CreateStringArray(texts, 2);
        json_push_number(entry, key.kind);
        json_push_number(entry, key.marks);
        cJSON_AddItemToArray(flames->frames, entry);
    }
    struct map_entry *entry = map_at(&flames->stack_ids, map_pair(parent, frame));
    if (!entry->value) {
        entry->value = flames->stack_ids.count;
        push_stack(flames, parent, frame - 1);
    }
    return entry->value;
}

static struct frame_key key_of(const struct builder *builder, const struct frame_row *frame)
{
    return (struct frame_key){
        .kind = builder_frame_kind(builder, frame),
        .marks = (frame->kind == FRAME_INTERPRETER) << FILTER_INTERPRETER_FRAMES |
                 (frame->kind == FRAME_PROFILER) << FILTER_PROFILER_OVERHEAD,
        .name = frame->name,
        .file = frame->file,
    };
}

/* Lines of one function become one frame. */
static uint32_t translate(struct builder *builder, uint32_t stack, bool python_only)
{
    uint32_t *known = python_only ? builder->flames->python_only : builder->flames->whole;
    ARRAY(uint32_t) pending = {0};
    uint32_t at = stack;
    for (; !known[at]; at = builder->trace->stacks.items[at].parent)
        *array_push(&pending) = at;
    for (uint32_t ours = known[at] - 1; pending.count;) {
        at = pending.items[--pending.count];
        const struct frame_row *frame = trace_frame_of(builder->trace, at);
        if (!python_only || frame->kind == FRAME_PYTHON)
            ours = extend(builder, ours, key_of(builder, frame));
        known[at] = ours + 1;
    }
    array_free(&pending);
    return known[stack] - 1;
}

static void add_time(struct map *sums, uint32_t stack, const struct builder *builder,
                     const struct event *event)
{
    map_at(sums, map_pair(stack, event_marks(event)))->value += view_time(&builder->view, event);
}

void flames_add_work(struct builder *builder, const struct work_lineage *lineage, enum item_kind kind)
{
    uint32_t stack = translate(builder, lineage->stack, true);
    for (size_t i = lineage->stack ? 0 : lineage->range_count; i--;)
        stack = extend(builder, stack, (struct frame_key){ITEM_RANGE, .name = lineage->ranges[i]->name});
    if (lineage->outer_op)
        stack = extend(builder, stack, (struct frame_key){ITEM_OPERATOR, .name = lineage->outer_op->name});
    stack = extend(builder, stack, (struct frame_key){kind, .name = lineage->work->event.name});
    add_time(&builder->flames->gpu, stack, builder, &lineage->work->event);
}

static void add_measure(cJSON *measures, const char *name, struct map *sums, const struct view *view,
                        char *(*explain)(const struct view *))
{
    cJSON *measure = cJSON_AddObjectToObject(measures, name), *list = cJSON_AddArrayToObject(measure, "sums");
    auto_free char *why = sums->count ? NULL : explain(view);
    cJSON_AddStringToObject(measure, "whyEmpty", why ?: "");
    map_each (entry, sums)
        cJSON_AddItemToArray(list, cJSON_CreateDoubleArray(
                                       (double[]){entry->key >> 32, (uint32_t)entry->key, entry->value}, 3));
    map_free(sums);
}

void flames_finish(struct builder *builder, cJSON *run)
{
    struct flames *flames = builder->flames;
    struct map cpu = {0}, wall = {0};
    array_each (sample, &builder->trace->samples) {
        if (sample->use & SAMPLE_CPU)
            add_time(&cpu, translate(builder, sample->stack, false), builder, &sample->event);
        if (builder_is_python_sample(builder, sample))
            add_time(&wall, translate(builder, sample->stack, true), builder, &sample->event);
    }
    cJSON *all = cJSON_CreateObject(), *measures = cJSON_AddObjectToObject(all, "measures");
    add_measure(measures, "cpu", &cpu, &builder->view, explain_no_cpu_samples);
    add_measure(measures, "wall", &wall, &builder->view, explain_no_python);
    add_measure(measures, "gpu", &flames->gpu, &builder->view, explain_no_gpu_work);
    cJSON_AddItemToObject(all, "frames", flames->frames);
    cJSON_AddItemToObject(all, "stacks", flames->stacks);
    cJSON_AddNumberToObject(run, "flames", resources_add_json(builder->resources, all));
    array_last(builder->resources)->late = true;
    intern_free(&flames->frame_keys);
    map_free(&flames->stack_ids);
    free(flames->whole);
    free(flames->python_only);
    free(steal(builder->flames));
}
