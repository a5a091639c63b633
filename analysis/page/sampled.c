#include "analysis/page/sampled.h"

#include "base/memory.h"

enum {
    DEEPEST = 200,
};

/* viewer/src/colours.ts knows these by name. */
#define RUNNING "Running"
#define RUNNABLE "Waiting for a CPU"
#define GIL "Waiting for the GIL"

/* Adds a sample to the last block if that says the same and ends about where the sample starts. Returns
 * whether it did. */
static bool join(item_list *lane, struct item item, bool may_join)
{
    struct item *last = items_last(lane);
    bool joins = may_join && last && last->name == item.name && last->detail == item.detail &&
                 last->marks == item.marks && item.start - last->end <= item.end - item.start;
    if (!joins) {
        if (last && last->end > item.start)
            last->end = item.start;
        if (last)
            last->busy = last->end - last->start;
        *array_push(lane) = item;
        last = array_last(lane);
    }
    last->end = item.end > last->end ? item.end : last->end;
    last->busy = last->end - last->start;
    return joins;
}

static struct item frame_item(struct builder *builder, struct item item, uint32_t id)
{
    const struct frame_row *frame = &builder->trace->frames.items[id];
    cJSON *fresh;
    item.kind = builder_frame_kind(builder, frame);
    item.name = builder_name(builder, frame->name);
    item.detail = builder_detail(builder, (uint32_t[]){item.kind, frame->file}, 2 * sizeof(uint32_t), &fresh);
    if (fresh)
        detail_add(fresh, item.kind == ITEM_NATIVE ? "Module" : "File", "%s",
                   trace_text(builder->trace, frame->file));
    return item;
}

static void add_python(struct builder *builder, struct sampled *thread, struct item item, uint32_t stack,
                       uint32_t *line_names)
{
    const struct trace *trace = builder->trace;
    uint32_t own = builder->host->own_frame[stack];
    if (builder->own_frames[own]) {
        const struct frame_row *frame = &trace->frames.items[own];
        struct item line = frame_item(builder, item, own);
        if (!line_names[own]) {
            auto_free char *text = text_format("%s:%u in %s", text_basename(trace_text(trace, frame->file)),
                                               frame->line, trace_text(trace, frame->name));
            line_names[own] = builder_text(builder, text);
        }
        line.name = line_names[own];
        join(track_lane(&thread->line, 0), line, true);
    }
    /* A ring, so that of a very deep stack the outermost frames are kept. */
    uint32_t frames[DEEPEST];
    size_t count = 0;
    for (; stack && !frame_begins_child(trace, trace_frame_of(trace, stack));
         stack = trace->stacks.items[stack].parent)
        if (trace_frame_of(trace, stack)->kind == FRAME_PYTHON)
            frames[count++ % DEEPEST] = trace->stacks.items[stack].frame;
    bool same_caller = true;
    size_t depth = 0;
    for (; depth < count && depth < DEEPEST; depth++)
        same_caller = join(track_lane(&thread->stack, depth),
                           frame_item(builder, item, frames[(count - 1 - depth) % DEEPEST]),
                           same_caller && depth < thread->depth);
    for (size_t left = depth; left < thread->depth; left++) {
        struct item *last = array_last(track_lane(&thread->stack, left));
        last->end = last->end < item.start ? last->end : item.start;
        last->busy = last->end - last->start;
    }
    thread->depth = depth;
    thread->reached = item.end;
}

/* A tick may fall inside a wait, and cuts its blocks short. This adds the rest, if any comes before `next`.
 */
static void resume_wait(struct builder *builder, struct sampled *thread, int64_t next, uint32_t *line_names)
{
    if (!thread->wait)
        return;
    struct item rest = builder_item(builder, &thread->wait->event, ITEM_NATIVE);
    rest.start = thread->reached;
    if (rest.start < earlier(rest.end, next))
        add_python(builder, thread, rest, thread->wait->stack, line_names);
}

static struct item state_item(struct builder *builder, const struct event *event, const char *name)
{
    struct item item = builder_item(builder, event, ITEM_STATE);
    item.name = builder_text(builder, name);
    return item;
}

static void add_samples(struct builder *builder, struct sampled *threads)
{
    const struct trace *trace = builder->trace;
    auto_free uint32_t *line_names = xcalloc(trace->frames.count, sizeof *line_names);
    array_each (sample, &trace->samples) {
        struct sampled *thread = &threads[sample->event.thread];
        struct item item = builder_item(builder, &sample->event, ITEM_NATIVE);
        if (builder_is_python_sample(builder, sample)) {
            resume_wait(builder, thread, item.start, line_names);
            add_python(builder, thread, item, sample->stack, line_names);
            if (!(sample->use & SAMPLE_CPU))
                thread->wait = sample;
        } else if (sample->use & SAMPLE_CPU && sample->stack &&
                   !builder->host->threads[sample->event.thread].samples.count) {
            join(track_lane(&thread->native, 0),
                 frame_item(builder, item, trace->stacks.items[sample->stack].frame), true);
        }
        if (sample->state == STATE_GIL)
            join(track_lane(&thread->gil, 0), state_item(builder, &sample->event, GIL), true);
    }
    for (size_t id = 0; id < trace->threads.count; id++)
        resume_wait(builder, &threads[id], TIME_NEVER, line_names);
}

static void add_switches(struct builder *builder, struct sampled *threads)
{
    const struct trace *trace = builder->trace;
    auto_free const struct switch_row **last = xcalloc(trace->threads.count, sizeof *last);
    array_each (row, &trace->switches) {
        const struct switch_row *before = last[row->event.thread];
        last[row->event.thread] = row;
        if (!before || (before->state != STATE_RUNNING && before->state != STATE_RUNNABLE))
            continue;
        struct event event = before->event;
        event.duration = row->event.start - event.start;
        event.flags = row->event.flags;
        threads[event.thread].has_switches = true;
        *array_push(track_lane(&threads[event.thread].state, 0)) =
            state_item(builder, &event, before->state == STATE_RUNNING ? RUNNING : RUNNABLE);
    }
}

/* The counters do not say when in its interval a thread ran, so the block is as strong as the share. */
static void add_intervals(struct builder *builder, struct sampled *threads)
{
    array_each (row, &builder->trace->schedule) {
        if (threads[row->event.thread].has_switches || row->running + row->runnable <= 0)
            continue;
        bool ran = row->running >= row->runnable;
        struct item item = state_item(builder, &row->event, ran ? RUNNING : RUNNABLE);
        int64_t time = ran ? row->running : row->runnable;
        item.busy = time < item.busy ? time : item.busy;
        *array_push(track_lane(&threads[row->event.thread].state, 0)) = item;
    }
}

struct sampled *sampled_threads(struct builder *builder)
{
    struct sampled *threads = xcalloc(builder->trace->threads.count, sizeof *threads);
    add_samples(builder, threads);
    add_switches(builder, threads);
    add_intervals(builder, threads);
    return threads;
}
