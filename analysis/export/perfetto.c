/* Perfetto's own format: slices with their launch arrows, counters and samples. */
#include "analysis/export/perfetto_writer.h"
#include "analysis/export/timeline.h"
#include "analysis/gpu/origins.h"
#include "base/memory.h"
#include "base/text.h"

#include <unistd.h>

enum annotation {
    NOTE_CORRELATION = 1,
    NOTE_RESULT,
    NOTE_GRAPH,
    NOTE_BYTES,
    NOTE_GRID_X,
    NOTE_GRID_Y,
    NOTE_GRID_Z,
    NOTE_BLOCK_X,
    NOTE_BLOCK_Y,
    NOTE_BLOCK_Z,
    NOTE_REGISTERS,
    NOTE_SHARED_BYTES,
    NOTE_DOMAIN,
    NOTE_STATE,
    NOTE_UNFINISHED,
};

static const char *const annotation_names[] = {
    [NOTE_CORRELATION] = "correlation",
    [NOTE_RESULT] = "result",
    [NOTE_GRAPH] = "graph",
    [NOTE_BYTES] = "bytes",
    [NOTE_GRID_X] = "grid_x",
    [NOTE_GRID_Y] = "grid_y",
    [NOTE_GRID_Z] = "grid_z",
    [NOTE_BLOCK_X] = "block_x",
    [NOTE_BLOCK_Y] = "block_y",
    [NOTE_BLOCK_Z] = "block_z",
    [NOTE_REGISTERS] = "registers",
    [NOTE_SHARED_BYTES] = "shared_bytes",
    [NOTE_DOMAIN] = "domain",
    [NOTE_STATE] = "state",
    [NOTE_UNFINISHED] = "unfinished",
};

struct events {
    struct perfetto writer;
    bool *names_sent; /* by string, and after those by frame */
    ARRAY(const char *) categories;
    ARRAY(uint64_t) lanes, series; /* their tracks */
    int64_t readings;
};

static uint64_t open_lane(struct perfetto *writer, const struct lane *lane)
{
    bool is_threads = lane->kind == TRACK_THREAD || lane->kind == TRACK_WAITS;
    uint64_t owner = is_threads ? perfetto_thread_track(writer, lane->thread)
                                : perfetto_process_track(writer, lane->process);
    if (lane->kind == TRACK_THREAD && !lane->number)
        return owner;
    /* Perfetto draws the tracks that share a parent and a name as one. */
    auto_free char *stream = text_format("GPU %u stream %u", lane->device, lane->stream);
    const char *names[] = {[TRACK_THREAD] = "overlapping",
                           [TRACK_STARTED] = "NVTX start/end ranges",
                           [TRACK_STREAM] = stream,
                           [TRACK_WAITS] = "Python waits"};
    return perfetto_new_track(writer, owner, names[lane->kind], false);
}

static uint64_t category_id(struct events *events, const char *category)
{
    array_each (known, &events->categories)
        if (*known == category)
            return known - events->categories.items + 1;
    *array_push(&events->categories) = category;
    perfetto_intern(&events->writer, INTERNED_CATEGORIES, events->categories.count, category);
    return events->categories.count;
}

/* A wait is named after its innermost Python frame. */
static uint64_t name_id(struct events *events, const struct slice *slice)
{
    struct source *source = events->writer.source;
    const struct trace *trace = source->trace;
    const struct frame_row *frame = NULL;
    if (slice->table == TABLE_SAMPLES) {
        uint32_t stack = ((const struct sample_row *)slice->event)->stack;
        while (stack && trace_frame_of(trace, stack)->kind != FRAME_PYTHON)
            stack = trace->stacks.items[stack].parent;
        frame = trace_frame_of(trace, stack);
    }
    uint64_t index = frame ? intern_limit(&trace->strings) + frame->id : slice->event->name;
    if (!events->names_sent[index]) {
        auto_free char *name = frame ? source_frame_name(source, frame) : xstrdup(source_text(source, index));
        perfetto_intern(&events->writer, INTERNED_EVENT_NAMES, index + 1, name);
        events->names_sent[index] = true;
    }
    return index + 1;
}

static void note_integer(proto *event, enum annotation name, int64_t value)
{
    size_t note = proto_open(event, EVENT_ANNOTATION);
    proto_number(event, ANNOTATION_NAME, name);
    proto_number(event, ANNOTATION_INTEGER, value);
    proto_close(event, note);
}

static void note_text(proto *event, enum annotation name, const char *text)
{
    size_t note = proto_open(event, EVENT_ANNOTATION);
    proto_number(event, ANNOTATION_NAME, name);
    proto_text(event, ANNOTATION_TEXT, text);
    proto_close(event, note);
}

static void annotate(proto *event, struct source *source, const struct slice *slice)
{
    const void *row = slice->event;
    if (slice->event->flags & EVENT_UNFINISHED)
        note_integer(event, NOTE_UNFINISHED, 1);
    if (table_is_gpu_work(slice->table)) {
        const struct gpu_work *work = row;
        note_integer(event, NOTE_CORRELATION, work->place.correlation);
        if (work->place.graph)
            note_integer(event, NOTE_GRAPH, work->place.graph);
    }
    if (slice->table == TABLE_KERNELS) {
        const struct kernel_row *kernel = row;
        note_integer(event, NOTE_GRID_X, kernel->grid_x);
        note_integer(event, NOTE_GRID_Y, kernel->grid_y);
        note_integer(event, NOTE_GRID_Z, kernel->grid_z);
        note_integer(event, NOTE_BLOCK_X, kernel->block_x);
        note_integer(event, NOTE_BLOCK_Y, kernel->block_y);
        note_integer(event, NOTE_BLOCK_Z, kernel->block_z);
        note_integer(event, NOTE_REGISTERS, kernel->registers);
        note_integer(event, NOTE_SHARED_BYTES, (int64_t)kernel->static_shared + kernel->dynamic_shared);
    } else if (slice->table == TABLE_COPIES) {
        note_integer(event, NOTE_BYTES, ((const struct copy_row *)row)->bytes);
    } else if (slice->table == TABLE_API) {
        const struct api_row *call = row;
        note_integer(event, NOTE_CORRELATION, call->correlation);
        if (call->result)
            note_integer(event, NOTE_RESULT, call->result);
    } else if (slice->table == TABLE_RANGES && ((const struct range_row *)row)->domain) {
        note_text(event, NOTE_DOMAIN, source_text(source, ((const struct range_row *)row)->domain));
    } else if (slice->table == TABLE_SAMPLES) {
        uint32_t state = ((const struct sample_row *)row)->state;
        note_text(event, NOTE_STATE,
                  state == STATE_RUNNABLE ? "waiting for a CPU"
                  : state == STATE_GIL    ? "waiting for the GIL"
                                          : "blocked");
    }
}

static proto *begin_event(struct perfetto *writer, int64_t time, uint32_t type, uint64_t track)
{
    proto *event = perfetto_begin(writer, time, PACKET_TRACK_EVENT);
    proto_number(event, EVENT_TYPE, type);
    proto_number(event, EVENT_TRACK, track);
    return event;
}

static void begin_slice(void *context, const struct slice *slice)
{
    struct events *events = context;
    struct perfetto *writer = &events->writer;
    if (slice->opens_lane)
        *array_push(&events->lanes) = open_lane(writer, &slice->lane);
    uint64_t category = category_id(events, slice_category(slice)), name = name_id(events, slice);
    proto *event = begin_event(writer, slice->start, slice_is_mark(slice) ? TYPE_INSTANT : TYPE_BEGIN,
                               events->lanes.items[slice->lane.id]);
    proto_number(event, EVENT_CATEGORY, category);
    proto_number(event, EVENT_NAME, name);
    if (slice->flow)
        proto_fixed(event, EVENT_FLOW, &(uint64_t){writer->file->first_flow + slice->flow});
    annotate(event, writer->source, slice);
    perfetto_send(writer);
}

static void end_slice(void *context, uint32_t lane, int64_t time)
{
    struct events *events = context;
    begin_event(&events->writer, time, TYPE_END, events->lanes.items[lane]);
    perfetto_send(&events->writer);
}

static void put_reading(void *context, const struct reading *reading)
{
    struct events *events = context;
    struct perfetto *writer = &events->writer;
    if (reading->is_first)
        *array_push(&events->series) =
            perfetto_new_track(writer, perfetto_process_track(writer, reading->process), reading->name, true);
    proto *event = begin_event(writer, reading->time > 0 ? reading->time : 0, TYPE_COUNTER,
                               events->series.items[reading->series]);
    proto_fixed(event, EVENT_COUNTER_VALUE, &reading->value);
    perfetto_send(writer);
    events->readings++;
}

static int begin(struct export_file *file, struct error *error)
{
    if (isatty(file->output->fd))
        return error_set(error, "a Perfetto trace is no text for a terminal; name a file with -o");
    file->state = xcalloc(1, sizeof(struct perfetto_file));
    return 0;
}

static int add(struct export_file *file, struct source *source, struct error *error __attribute__((unused)))
{
    const struct trace *trace = source->trace;
    struct events events = {.names_sent =
                                xcalloc(intern_limit(&trace->strings) + trace->frames.count, sizeof(bool))};
    perfetto_open(&events.writer, file, source);
    for (size_t id = 1; id < LENGTH(annotation_names); id++)
        perfetto_intern(&events.writer, INTERNED_ANNOTATION_NAMES, id, annotation_names[id]);
    file->events += timeline_lay_out(source, &(struct timeline_sink){&events, true, begin_slice, end_slice});
    source_readings(source, put_reading, &events);
    file->events += events.readings + perfetto_write_samples(&events.writer);
    events.writer.file->first_flow += trace->api.count;
    perfetto_close(&events.writer);
    array_free(&events.categories);
    array_free(&events.lanes);
    array_free(&events.series);
    free(events.names_sent);
    return 0;
}

static int end(struct export_file *file, struct error *error __attribute__((unused)))
{
    free(file->state);
    return 0;
}

const struct export_format perfetto_format = {
    "perfetto", "pftrace", "a timeline for Perfetto, with launch arrows, counters and samples", NULL, begin,
    add,        end,
};
