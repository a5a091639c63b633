/* CPU samples with their stacks, from which Perfetto draws the flame graph of a selection. Each stack, frame
 * and module is sent once, under its own id plus one, since Perfetto takes 0 for none. */
#include "analysis/export/perfetto_writer.h"
#include "base/memory.h"
#include "base/text.h"

struct sent {
    bool *stacks, *frames, *files;
    ARRAY(uint32_t) path;
};

static void send_mapping(struct perfetto *writer, string_id file)
{
    /* Perfetto puts a slash before each piece of a path. */
    const char *path = source_text(writer->source, file);
    perfetto_intern(writer, INTERNED_MAPPING_PATHS, file + 1, path + (*path == '/'));
    proto *interned = perfetto_begin(writer, -1, PACKET_INTERNED);
    size_t entry = proto_open(interned, INTERNED_MAPPINGS);
    proto_number(interned, ENTRY_ID, file + 1);
    proto_number(interned, ENTRY_MAPPING_PATH, file + 1);
    proto_close(interned, entry);
    perfetto_send(writer);
}

static void send_frame(struct perfetto *writer, struct sent *sent, uint32_t id)
{
    if (sent->frames[id])
        return;
    sent->frames[id] = true;
    const struct frame_row *frame = &writer->source->trace->frames.items[id];
    if (!sent->files[frame->file])
        send_mapping(writer, frame->file);
    sent->files[frame->file] = true;
    auto_free char *name = id ? source_frame_name(writer->source, frame) : xstrdup("[no stack]");
    perfetto_intern(writer, INTERNED_FUNCTION_NAMES, id + 1, name);
    proto *interned = perfetto_begin(writer, -1, PACKET_INTERNED);
    size_t entry = proto_open(interned, INTERNED_FRAMES);
    proto_number(interned, ENTRY_ID, id + 1);
    proto_number(interned, ENTRY_FRAME_FUNCTION, id + 1);
    proto_number(interned, ENTRY_FRAME_MAPPING, frame->file + 1);
    proto_number(interned, ENTRY_FRAME_ADDRESS, 0);
    proto_close(interned, entry);
    perfetto_send(writer);
}

static void send_stack(struct perfetto *writer, struct sent *sent, uint32_t id)
{
    const struct trace *trace = writer->source->trace;
    sent->path.count = 0;
    for (uint32_t stack = id; stack; stack = trace->stacks.items[stack].parent)
        if (!view_hides_frame(writer->source->view, trace_frame_of(trace, stack)))
            *array_push(&sent->path) = trace->stacks.items[stack].frame;
    if (!sent->path.count)
        array_push(&sent->path);
    array_each (frame, &sent->path)
        send_frame(writer, sent, *frame);
    proto *interned = perfetto_begin(writer, -1, PACKET_INTERNED);
    size_t entry = proto_open(interned, INTERNED_CALLSTACKS);
    proto_number(interned, ENTRY_ID, id + 1);
    while (sent->path.count)
        proto_number(interned, ENTRY_CALLSTACK_FRAME, sent->path.items[--sent->path.count] + 1);
    proto_close(interned, entry);
    perfetto_send(writer);
    sent->stacks[id] = true;
}

int64_t perfetto_write_samples(struct perfetto *writer)
{
    struct source *source = writer->source;
    const struct trace *trace = source->trace;
    struct sent sent = {
        .stacks = xcalloc(trace->stacks.count, sizeof(bool)),
        .frames = xcalloc(trace->frames.count, sizeof(bool)),
        .files = xcalloc(intern_limit(&trace->strings), sizeof(bool)),
    };
    int64_t count = 0;
    uint64_t cpu_time = 0;
    array_each (sample, &trace->samples) {
        if (!(sample->use & SAMPLE_CPU) || !source_shows(source, &sample->event))
            continue;
        perfetto_thread_track(writer, sample->event.thread);
        if (!sent.stacks[sample->stack])
            send_stack(writer, &sent, sample->stack);
        proto *message =
            perfetto_begin(writer, sample->event.start > 0 ? sample->event.start : 0, PACKET_PERF_SAMPLE);
        proto_number(message, PERF_PID, source->pids[source_process(source, &sample->event)]);
        proto_number(message, PERF_TID, source->tids[sample->event.thread]);
        proto_number(message, PERF_CALLSTACK, sample->stack + 1);
        proto_number(message, PERF_CPU_CLOCK, cpu_time += sample->event.duration);
        perfetto_send(writer);
        count++;
    }
    array_free(&sent.path);
    free(sent.stacks);
    free(sent.frames);
    free(sent.files);
    return count;
}
