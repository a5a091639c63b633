#include "analysis/export/timeline.h"

#include "analysis/gpu/origins.h"
#include "base/memory.h"
#include "report/schema.h"

enum {
    LANES_ALWAYS_TRIED = 8,
};

struct open_slice {
    int64_t end;
    uint32_t op;
    const struct api_row *call;
};

struct filled_lane {
    struct lane lane;
    ARRAY(struct open_slice) open;
};

struct track {
    ARRAY(struct filled_lane) lanes;
    size_t turn; /* among the lanes that are not always tried */
};

/* What is known of an api row that launched work. */
struct launch {
    bool has_work;
    uint32_t op;
};

struct layout {
    const struct source *source;
    const struct timeline_sink *sink;
    struct intern track_ids;
    ARRAY(struct track) tracks;
    uint32_t *thread_tracks; /* by thread, to spare the commonest look-up */
    uint32_t lane_count;
    struct launch *launches; /* by api row */
    uint32_t *flows;         /* by the index of gpu_work_at */
};

/* Where events start together, the outer kind comes first. */
static const enum report_table tables[] = {TABLE_RANGES,  TABLE_OPS,    TABLE_API,    TABLE_OVERHEAD,
                                           TABLE_KERNELS, TABLE_COPIES, TABLE_GRAPHS, TABLE_SAMPLES};

static void find_flows(struct layout *layout)
{
    const struct trace *trace = layout->source->trace;
    size_t count = gpu_work_count(trace);
    layout->launches = xcalloc(trace->api.count + 1, sizeof *layout->launches);
    layout->flows = xcalloc(count + 1, sizeof *layout->flows);
    for (size_t i = 0; i < count; i++) {
        const struct gpu_work *work = gpu_work_at(trace, i);
        const struct api_row *launch =
            source_shows(layout->source, &work->event) ? gpu_launch_of(trace, work) : NULL;
        if (launch && source_shows(layout->source, &launch->event)) {
            layout->flows[i] = launch - trace->api.items + 1;
            layout->launches[launch - trace->api.items].has_work = true;
        }
    }
}

/* Fills in all of the slice's lane that tells its track. */
static struct track *find_track(struct layout *layout, struct slice *slice)
{
    const struct event *event = slice->event;
    struct lane *key = &slice->lane;
    key->process = source_process(layout->source, event);
    if (table_is_gpu_work(slice->table)) {
        key->kind = TRACK_STREAM;
        key->device = ((const struct gpu_work *)event)->place.device;
        key->stream = ((const struct gpu_work *)event)->place.stream;
    } else if (slice->table == TABLE_RANGES && ((const struct range_row *)event)->kind == RANGE_STARTED) {
        key->kind = TRACK_STARTED;
    } else {
        key->kind = slice->table == TABLE_SAMPLES ? TRACK_WAITS : TRACK_THREAD;
        key->thread = event->thread;
    }
    uint32_t *known = key->kind == TRACK_THREAD ? &layout->thread_tracks[key->thread] : &(uint32_t){0};
    if (!*known)
        *known = intern_bytes(&layout->track_ids, key, sizeof *key);
    if (*known > layout->tracks.count)
        array_push(&layout->tracks);
    return &layout->tracks.items[*known - 1];
}

static void end_slices(const struct layout *layout, struct filled_lane *lane, int64_t until)
{
    for (; lane->open.count && array_last(&lane->open)->end <= until; lane->open.count--)
        if (layout->sink->end)
            layout->sink->end(layout->sink->context, lane->lane.id, array_last(&lane->open)->end);
}

static bool fits(const struct layout *layout, struct filled_lane *lane, const struct slice *slice)
{
    end_slices(layout, lane, slice->start);
    return !lane->open.count ||
           (lane->lane.kind == TRACK_THREAD && slice->end <= array_last(&lane->open)->end);
}

/* Beyond the first few, lanes are tried in turn, so that thousands of overlaps cost no more than a few. */
static struct filled_lane *find_lane(struct layout *layout, struct slice *slice)
{
    struct track *track = find_track(layout, slice);
    for (size_t i = 0; i < track->lanes.count && i < 2 * LANES_ALWAYS_TRIED; i++) {
        size_t number = i < LANES_ALWAYS_TRIED
                            ? i
                            : LANES_ALWAYS_TRIED + track->turn++ % (track->lanes.count - LANES_ALWAYS_TRIED);
        if (fits(layout, &track->lanes.items[number], slice))
            return &track->lanes.items[number];
    }
    slice->opens_lane = true;
    slice->lane.id = layout->lane_count++;
    slice->lane.number = track->lanes.count;
    struct filled_lane *lane = array_push(&track->lanes);
    lane->lane = slice->lane;
    return lane;
}

static void link_slice(struct layout *layout, struct slice *slice, size_t index)
{
    const struct trace *trace = layout->source->trace;
    if (slice->table == TABLE_OPS) {
        slice->op = index + 1;
    } else if (slice->table == TABLE_API) {
        layout->launches[index].op = slice->op;
        slice->flow = layout->launches[index].has_work ? index + 1 : 0;
    } else if (table_is_gpu_work(slice->table)) {
        index += (slice->table != TABLE_KERNELS ? trace->kernels.count : 0) +
                 (slice->table == TABLE_GRAPHS ? trace->copies.count : 0);
        slice->flow = layout->flows[index];
        slice->op = slice->flow ? layout->launches[slice->flow - 1].op : 0;
    }
}

static void place(struct layout *layout, enum report_table table, const struct event *event, size_t index)
{
    struct slice slice = {.table = table, .event = event, .start = event->start > 0 ? event->start : 0};
    slice.end = event_end(event) > slice.start ? event_end(event) : slice.start;
    struct filled_lane *lane = find_lane(layout, &slice);
    slice.lane = lane->lane;
    if (lane->open.count) {
        slice.op = array_last(&lane->open)->op;
        slice.call = array_last(&lane->open)->call;
    }
    link_slice(layout, &slice, index);
    layout->sink->begin(layout->sink->context, &slice);
    if (!slice_is_mark(&slice))
        *array_push(&lane->open) = (struct open_slice){
            slice.end, slice.op, table == TABLE_API ? (const struct api_row *)event : slice.call};
}

struct cursor {
    enum report_table table;
    const char *row;
    size_t index, count;
};

static const struct event *event_at(const struct cursor *cursor)
{
    return (const struct event *)cursor->row;
}

static bool comes_before(const struct event *a, const struct event *b)
{
    return a->start != b->start ? a->start < b->start : a->duration > b->duration;
}

static void free_layout(struct layout *layout)
{
    array_each (track, &layout->tracks) {
        array_each (lane, &track->lanes) {
            end_slices(layout, lane, INT64_MAX);
            array_free(&lane->open);
        }
        array_free(&track->lanes);
    }
    array_free(&layout->tracks);
    intern_free(&layout->track_ids);
    free(layout->thread_tracks);
    free(layout->launches);
    free(layout->flows);
}

static bool is_wait(const struct event *event)
{
    const struct sample_row *sample = (const struct sample_row *)event;
    return !(sample->use & SAMPLE_CPU) && sample->state != STATE_RUNNING;
}

int64_t timeline_lay_out(const struct source *source, const struct timeline_sink *sink)
{
    struct layout layout = {.source = source, .sink = sink};
    layout.thread_tracks = xcalloc(source->trace->threads.count, sizeof *layout.thread_tracks);
    find_flows(&layout);
    struct cursor cursors[LENGTH(tables)], *end = cursors;
    for (size_t i = 0; i < LENGTH(tables); i++) {
        size_t count = trace_event_count(source->trace, tables[i]);
        if (count && (tables[i] != TABLE_SAMPLES || sink->wants_waits))
            *end++ =
                (struct cursor){tables[i], (const char *)trace_event(source->trace, tables[i], 0), 0, count};
    }
    int64_t slices = 0;
    while (end > cursors) {
        struct cursor *next = cursors;
        for (struct cursor *other = cursors + 1; other < end; other++)
            if (comes_before(event_at(other), event_at(next)))
                next = other;
        if (source_shows(source, event_at(next)) &&
            (next->table != TABLE_SAMPLES || is_wait(event_at(next)))) {
            place(&layout, next->table, event_at(next), next->index);
            slices++;
        }
        next->row += report_schemas[next->table].row_size;
        if (++next->index == next->count)
            memmove(next, next + 1, (--end - next) * sizeof *next);
    }
    free_layout(&layout);
    return slices;
}

const char *slice_category(const struct slice *slice)
{
    switch (slice->table) {
    case TABLE_OPS:
        return ((const struct op_row *)slice->event)->kind == OP_SCOPE ? "user_annotation" : "cpu_op";
    case TABLE_RANGES:
        return "user_annotation";
    case TABLE_API:
        return ((const struct api_row *)slice->event)->kind == API_DRIVER ? "cuda_driver" : "cuda_runtime";
    case TABLE_KERNELS:
    case TABLE_GRAPHS:
        return "kernel";
    case TABLE_COPIES:
        return ((const struct copy_row *)slice->event)->direction ? "gpu_memcpy" : "gpu_memset";
    case TABLE_SAMPLES:
        return "python_wait";
    default:
        return "overhead";
    }
}
