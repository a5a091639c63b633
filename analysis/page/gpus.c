/* The GPUs' rows: when each was busy, what it ran for whom, and a row for each stream. */
#include "analysis/explain.h"
#include "analysis/gpu/ownership.h"
#include "analysis/idle.h"
#include "analysis/page/flames.h"
#include "analysis/page/parts.h"
#include "analysis/page/phases.h"
#include "analysis/page/projection.h"
#include "analysis/page/work.h"
#include "analysis/table.h"
#include "base/memory.h"

enum {
    MOST_OPEN_GPUS = 8,
    STREAM_LANES_SHOWN = 4,
};

struct stream {
    uint32_t process, id;
    struct track track;
};

struct gpu {
    uint32_t device, process;
    const struct device_row *row;
    ARRAY(struct stream) streams;
    struct map by_stream; /* by process and stream: one more than a place in `streams` */
    bool shared;          /* by several of the job's processes */
    item_list busy, held;
    struct track idle;
    struct projection projection;
};

struct gpus {
    ARRAY(struct gpu) list;
    struct map by_number; /* by process and device: one more than a place in `list` */
};

static struct gpu *known_gpu(const struct gpus *gpus, const struct device_row *row, uint32_t device)
{
    array_each (gpu, &gpus->list)
        if (row && gpu->row ? row->uuid == gpu->row->uuid : gpu->device == device)
            return gpu;
    return NULL;
}

static size_t find_gpu(struct gpus *gpus, const struct trace *trace, const struct gpu_work *work,
                       uint32_t process)
{
    const struct device_row *row = gpu_device_of(trace, work->event.thread, work->place.device);
    struct gpu *gpu = known_gpu(gpus, row, work->place.device);
    if (gpu) {
        gpu->shared = true;
        return gpu - gpus->list.items;
    }
    *array_push(&gpus->list) = (struct gpu){.device = work->place.device, .process = process, .row = row};
    return gpus->list.count - 1;
}

static struct track *find_stream(struct gpu *gpu, uint32_t process, uint32_t id)
{
    struct map_entry *entry = map_at(&gpu->by_stream, map_pair(process, id));
    if (!entry->value) {
        *array_push(&gpu->streams) = (struct stream){.process = process, .id = id};
        entry->value = gpu->streams.count;
    }
    return &gpu->streams.items[entry->value - 1].track;
}

static void add_busy(item_list *busy, struct item work)
{
    struct item *last = items_last(busy);
    if (work.marks & 1 << FILTER_SUSPECT_TIMESTAMPS || (last && work.end <= last->end))
        return;
    if (!last || work.start > last->end || work.marks != last->marks) {
        int64_t start = last && last->end > work.start ? last->end : work.start;
        last = array_push(busy);
        *last = (struct item){.start = start, .kind = ITEM_KERNEL, .marks = work.marks};
    }
    last->end = work.end;
    last->busy = last->end - last->start;
}

static void add_work(struct builder *builder, struct gpus *gpus, const struct gpu_work *work,
                     enum item_kind kind, bool with_phases)
{
    uint32_t process = builder->trace->threads.items[work->event.thread].process;
    struct map_entry *entry = map_at(&gpus->by_number, map_pair(process, work->place.device));
    if (!entry->value)
        entry->value = find_gpu(gpus, builder->trace, work, process) + 1;
    struct gpu *gpu = &gpus->list.items[entry->value - 1];
    struct work_lineage lineage;
    work_trace_back(builder, work, &lineage);
    struct item item = work_item(builder, &lineage, kind);
    track_add(find_stream(gpu, process, work->place.stream), item);
    add_busy(&gpu->busy, item);
    projection_add(builder, &gpu->projection, &lineage, item, with_phases);
    flames_add_work(builder, &lineage, kind);
}

/* Merges the three tables, each of which is sorted. */
static void add_all_work(struct builder *builder, struct gpus *gpus)
{
    static const enum item_kind kinds[] = {ITEM_KERNEL, ITEM_COPY, ITEM_GRAPH};
    const struct trace *trace = builder->trace;
    size_t next[] = {0, trace->kernels.count, trace->kernels.count + trace->copies.count};
    const size_t ends[] = {next[1], next[2], gpu_work_count(trace)};
    bool with_phases = ends[2] && phases_are_wanted(trace);
    for (size_t left = ends[2]; left; left--) {
        const struct gpu_work *earliest = NULL;
        size_t from = 0;
        for (size_t i = 0; i < LENGTH(kinds); i++) {
            const struct gpu_work *work = next[i] < ends[i] ? gpu_work_at(trace, next[i]) : NULL;
            if (work && (!earliest || work->event.start < earliest->event.start)) {
                earliest = work;
                from = i;
            }
        }
        add_work(builder, gpus, gpu_work_at(trace, next[from]++), kinds[from], with_phases);
    }
}

struct idling {
    struct builder *builder;
    struct gpus *gpus;
    struct map names[IDLE_CAUSE_COUNT]; /* by place */
};

static void add_idle_piece(void *context, const struct idle_piece *piece)
{
    struct idling *idling = context;
    const struct trace *trace = idling->builder->trace;
    struct gpu *gpu = known_gpu(idling->gpus, piece->gpu->row, piece->gpu->device);
    struct map_entry *name = map_at(&idling->names[piece->cause], place_key(piece->place));
    if (!name->value) {
        /* viewer/src/text/causes.ts puts the cause in words. */
        auto_free char *place = place_text(trace, piece->place);
        auto_free char *text =
            text_format("%s%s%s", idle_cause_names[piece->cause], *place ? " · " : "", place);
        name->value = builder_text(idling->builder, text);
    }
    bool early = trace->steps.count && piece->span.end <= trace->steps.items->start;
    if (!gpu)
        return;
    item_list *lane = track_lane(&gpu->idle, 0);
    struct item item = {piece->span.start, .name = name->value, .kind = ITEM_IDLE,
                        .marks = early << FILTER_STARTUP};
    struct item *last = items_last(lane);
    if (!last || last->end != item.start || last->name != item.name || last->marks != item.marks)
        *(last = array_push(lane)) = item;
    last->end = piece->span.end;
    last->busy = last->end - last->start;
}

static void add_idle(struct builder *builder, struct gpus *gpus)
{
    struct view view = builder->view;
    struct idling idling = {.builder = builder, .gpus = gpus};
    view.filters_on = 1 << FILTER_SUSPECT_TIMESTAMPS;
    gpu_uses uses = gpu_uses_find(&view);
    idle_walk(&view, &uses, add_idle_piece, &idling);
    gpu_uses_free(&uses);
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
        map_free(&idling.names[cause]);
}

static void add_holds(struct builder *builder, struct gpus *gpus)
{
    const struct trace *trace = builder->trace;
    struct ownership ownership;
    ownership_build(&ownership, trace);
    map_each (entry, &ownership.contexts) {
        const struct held_context *context = entry->pointer;
        struct gpu *gpu =
            context->has_switches && context->has_work
                ? known_gpu(gpus, gpu_device_of(trace, context->thread, context->device), context->device)
                : NULL;
        for (size_t i = 0; gpu && i < context->holds.count; i++) {
            const struct hold *hold = &context->holds.items[i];
            struct event event = {.start = hold->start,
                                  .duration = earlier(hold->end, trace->duration) - hold->start};
            *array_push(&gpu->held) = builder_item(builder, &event, ITEM_STATE);
            array_last(&gpu->held)->name = builder_text(builder, "Held by the job");
        }
    }
    ownership_free(&ownership);
}

static int compare_streams(const void *left, const void *right)
{
    const struct stream *a = left, *b = right;
    return COMPARE(a->process, b->process) ?: COMPARE(a->id, b->id);
}

static void finish_gpu(struct builder *builder, struct gpu *gpu, cJSON *groups, bool open, bool first)
{
    const struct trace *trace = builder->trace;
    const struct process_row *owner = &trace->processes.items[gpu->process];
    auto_free char *title = owner->launcher && !gpu->shared
                                ? text_format("Rank %u, GPU %u", owner->rank, gpu->device)
                                : text_format("GPU %u", gpu->device);
    cJSON *group = group_new("gpu", title, gpu->row ? trace_text(trace, gpu->row->name) : "", open, 0);
    struct track busy = {0}, held = {0};
    *track_lane(&busy, 0) = gpu->busy;
    track_finish(builder, &busy, group,
                 (struct track_look){"Busy", "load", "The share of the time in which any stream was at work",
                                     .approximate = true});
    track_add_all(&held, &gpu->held);
    track_finish(builder, &held, group,
                 (struct track_look){"Held by the job", "thin",
                                     .meaning = "In the gaps, the GPU was another process's, or idle"});
    track_finish(builder, &gpu->idle, group,
                 (struct track_look){"Idle, because", .meaning = "What kept work from reaching the GPU",
                                     .approximate = true});
    projection_finish(builder, &gpu->projection, group);
    array_sort(&gpu->streams, compare_streams);
    array_each (stream, &gpu->streams) {
        auto_free char *name = gpu->shared ? text_format("Stream %u, process %u", stream->id,
                                                         trace->processes.items[stream->process].pid)
                                           : text_format("Stream %u", stream->id);
        track_finish(builder, &stream->track, group, (struct track_look){name, .shown = STREAM_LANES_SHOWN});
    }
    array_free(&gpu->streams);
    map_free(&gpu->by_stream);
    if (first && !trace->gpu_metrics.count)
        group_add_note(group, "No GPU counters",
                       table_kind_find("gpu-metrics")->explain_empty(&builder->view));
    group_keep(groups, group);
}

static int compare_gpus(const void *left, const void *right, void *context)
{
    const struct gpu *a = left, *b = right;
    const struct process_row *processes = context;
    return COMPARE(processes[a->process].rank, processes[b->process].rank)
               ?: COMPARE(a->device, b->device) ?: COMPARE(a->process, b->process);
}

void page_add_gpus(struct builder *builder, cJSON *groups)
{
    struct gpus gpus = {0};
    add_all_work(builder, &gpus);
    if (gpus.list.count) {
        add_idle(builder, &gpus);
        if (builder->trace->gpu_switches.count)
            add_holds(builder, &gpus);
        qsort_r(gpus.list.items, gpus.list.count, sizeof(struct gpu), compare_gpus,
                builder->trace->processes.items);
    } else {
        cJSON *group = group_new("gpu", "GPU", "", true, 0);
        group_add_note(group, "No GPU work", explain_no_gpu_work(&builder->view));
        group_keep(groups, group);
    }
    /* Closed, a GPU is one line that shows when it was busy, which is how to compare many. */
    for (size_t i = 0; i < gpus.list.count; i++)
        finish_gpu(builder, &gpus.list.items[i], groups, !i || gpus.list.count <= MOST_OPEN_GPUS, !i);
    array_free(&gpus.list);
    map_free(&gpus.by_number);
}
