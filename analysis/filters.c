#include "analysis/filters.h"

#include "analysis/fold.h"
#include "analysis/gpu/ownership.h"
#include "analysis/thread_time.h"
#include "base/clock.h"
#include "base/guess.h"
#include "base/memory.h"
#include "base/text.h"

static const struct filter definitions[FILTER_COUNT] = {
    [FILTER_CONTEXT_SWITCH] = {"context-switch", "GPU samples taken while the job did not own the GPU",
                               .on_by_default = false},
    [FILTER_IDLE_THREADS] = {"idle-threads", "threads that did next to nothing", .on_by_default = true},
    [FILTER_PROFILER_OVERHEAD] = {"profiler-overhead", "cprof's and CUPTI's own work", .on_by_default = true},
    [FILTER_INTERPRETER_FRAMES] = {"interpreter-frames", "CPython's C frames between Python frames",
                                   .on_by_default = true},
    [FILTER_STARTUP] = {"startup", "everything before the first step", .on_by_default = false},
    [FILTER_SUSPECT_TIMESTAMPS] = {"suspect-timestamps", "events whose times cannot be right",
                                   .on_by_default = true},
};

const char *filter_name(enum filter_id filter)
{
    return definitions[filter].id;
}

static void read_defaults(struct view *view)
{
    for (int id = 0; id < FILTER_COUNT; id++) {
        struct filter *filter = &view->filters[id];
        const char *reason = "the report records no default";
        const cJSON *recorded;
        *filter = definitions[id];
        filter->available = id != FILTER_CONTEXT_SWITCH;
        cJSON_ArrayForEach (recorded, cJSON_GetObjectItem(view->trace->manifest, "filters")) {
            if (text_equal(json_text(recorded, "id"), filter->id)) {
                filter->on_by_default = cJSON_IsTrue(cJSON_GetObjectItem(recorded, "default"));
                reason = json_text(recorded, "reason");
            }
        }
        filter->reason = xstrdup(reason);
    }
}

static void withdraw(struct filter *filter, const char *reason)
{
    filter->available = false;
    free(filter->reason);
    filter->reason = xstrdup(reason);
}

/* A thread is idle when it ran for under 0.5% of its life and under 50 ms, and traced nothing. A main thread
 * never is: where it waits is where the job waits. */
static void mark_threads(struct view *view)
{
    const struct trace *trace = view->trace;
    auto_free struct thread_time *times = thread_times(view);
    auto_free bool *traced = xcalloc(trace->threads.count, sizeof *traced);
    for (int table = TABLE_OPS; table <= TABLE_API; table++)
        for (struct tally_cursor at = view_tallies(view, table); tally_next(&at);)
            traced[((const struct event *)at.row)->thread] = true;
    bool measured = false;
    for (size_t id = 1; id < trace->threads.count; id++) {
        const struct thread_row *thread = &trace->threads.items[id];
        int64_t running = times[id].running + times[id].gpu_wait, life = thread_time_total(&times[id]);
        measured |= life > 0;
        if (thread->flags & THREAD_PROFILER)
            view->thread_marks[id] = 1 << FILTER_PROFILER_OVERHEAD;
        else if (!traced[id] && thread->tid != trace_process_of(trace, id)->pid && life &&
                 running < life / 200 && running < 50 * MILLISECOND)
            view->thread_marks[id] = 1 << FILTER_IDLE_THREADS;
    }
    if (!measured)
        withdraw(&view->filters[FILTER_IDLE_THREADS], "nothing in the report says how long each thread ran");
}

/* Whether each stack ends in the profiler's own code, or in a library that it called. The job's code that
 * runs under one of the agent's wrappers is the job's. */
static bool *find_profiler_stacks(const struct trace *trace)
{
    bool *own = xcalloc(trace->stacks.count, sizeof *own);
    for (size_t id = 1; id < trace->stacks.count; id++) {
        const struct frame_row *frame = trace_frame_of(trace, id);
        own[id] = frame->kind == FRAME_PROFILER ||
                  (own[trace->stacks.items[id].parent] && frame->kind == FRAME_NATIVE &&
                   strstr(trace_text(trace, trace_frame_of(trace, trace->stacks.items[id].parent)->file),
                          "libcupti"));
    }
    return own;
}

static void mark_event(struct view *view, enum report_table table, struct event *event, int64_t count,
                       const bool *profiler_stacks)
{
    const struct trace *trace = view->trace;
    if (!table_is_gpu_work(table) && table != TABLE_COUNTERS)
        event->flags |= (uint32_t)view->thread_marks[event->thread] << EVENT_FILTER_SHIFT;
    if (table == TABLE_OVERHEAD ||
        (table == TABLE_SAMPLES && profiler_stacks[((const struct sample_row *)event)->stack]))
        event_mark(event, FILTER_PROFILER_OVERHEAD);
    if (trace->steps.count && event->start < trace->steps.items->start &&
        event_end(event) <= trace->steps.items->start)
        event_mark(event, FILTER_STARTUP);
    for (uint32_t bits = event->flags >> EVENT_FILTER_SHIFT; bits; bits &= bits - 1)
        view->filters[__builtin_ctz(bits)].hidden += count;
}

static void mark_events(struct view *view, struct trace *trace)
{
    auto_free bool *profiler_stacks = find_profiler_stacks(trace);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        for (size_t i = 0, count = trace_event_count(trace, table); i < count; i++)
            mark_event(view, table, trace_event(trace, table, i), 1, profiler_stacks);
        const struct fold *fold;
        for (size_t i = 0; (fold = folds_get(trace, table, i)); i++)
            mark_event(view, table, fold->row, fold->tally.count, profiler_stacks);
    }
    array_each (frame, &trace->frames)
        view->filters[FILTER_INTERPRETER_FRAMES].hidden += frame->kind == FRAME_INTERPRETER;
}

void view_open(struct view *view, struct trace *trace)
{
    *view = (struct view){.trace = trace, .from = -TIME_NEVER, .to = TIME_NEVER};
    view->thread_marks = xcalloc(trace->threads.count, sizeof *view->thread_marks);
    read_defaults(view);
    ownership_prepare_filter(trace, &view->filters[FILTER_CONTEXT_SWITCH]);
    mark_threads(view);
    mark_events(view, trace);
    if (trace->stacks.count == 1)
        withdraw(&view->filters[FILTER_INTERPRETER_FRAMES], "the report holds no stacks");
    if (!trace->steps.count)
        withdraw(&view->filters[FILTER_STARTUP],
                 "no steps were found: nothing repeats under a name like 'step', and no optimizer ran");
    for (int id = 0; id < FILTER_COUNT; id++) {
        view->filters[id].on_by_default &= view->filters[id].available;
        view->filters_on |= (uint32_t)view->filters[id].on_by_default << id;
    }
}

void view_close(struct view *view)
{
    for (int id = 0; id < FILTER_COUNT; id++)
        free(steal(view->filters[id].reason));
    free(steal(view->thread_marks));
}

int view_set_filter(struct view *view, const char *setting, struct error *error)
{
    size_t length = strcspn(setting, "=");
    bool on = text_equal(setting + length, "=on");
    for (int id = 0; id < FILTER_COUNT; id++) {
        const struct filter *filter = &view->filters[id];
        if (strlen(filter->id) != length || strncmp(filter->id, setting, length) != 0)
            continue;
        if (!on && !text_equal(setting + length, "=off"))
            return error_set(error, "'%s' sets no filter; write %s=on or %s=off", setting, filter->id,
                             filter->id);
        if (on && !filter->available) {
            error_set(error, "the filter %s is not available: %s", filter->id, filter->reason);
            return FILTER_UNAVAILABLE;
        }
        view->filters_on = (view->filters_on & ~(1u << id)) | (uint32_t)on << id;
        return 0;
    }
    buffer ids = {0};
    for (int id = 0; id < FILTER_COUNT; id++)
        buffer_format(&ids, "%s%s", id ? ", " : "", view->filters[id].id);
    auto_free char *known = buffer_take(&ids);
    auto_free char *typed = xstrndup(setting, length);
    struct guess guess = {.typed = typed};
    for (int id = 0; id < FILTER_COUNT; id++)
        guess_offer(&guess, filter_name(id));
    return error_set(error, "there is no filter '%s'%s; there are %s", typed, guess_hint(&guess).text, known);
}

int64_t view_start(const struct view *view)
{
    int64_t start = view_filters(view, FILTER_STARTUP) ? view->trace->steps.items->start : 0;
    return view->from > start ? view->from : start;
}

int64_t view_end(const struct view *view)
{
    int64_t end = view->to < view->trace->duration ? view->to : view->trace->duration;
    return end > view_start(view) ? end : view_start(view);
}

struct view view_held(const struct view *view)
{
    struct view held = *view;
    if (held.to > view->trace->held_until)
        held.to = view->trace->held_until;
    return held;
}
