/* A gap ends with a piece of work, and the thread that launched it is asked what it did during the gap. */
#include "analysis/idle.h"

#include "analysis/captured.h"
#include "analysis/steps.h"
#include "base/clock.h"
#include "base/memory.h"

const char *const idle_cause_names[IDLE_CAUSE_COUNT] = {
    "waiting-for-data", "python-and-launch", "sync",     "communication", "compilation", "cpu-throttling",
    "another-process",  "startup",           "shutdown", "not-captured",  "unknown",
};

/* Work starts this soon after its launch on a GPU that nothing else holds. */
#define LAUNCH_LATENCY (200 * MICROSECOND)
/* With no sample to say what a thread did, a pause up to this long is taken for the code between two
 * launches. */
#define SHORT_PAUSE (2 * MILLISECOND)

struct walk {
    const struct trace *trace;
    const struct host *host;
    void (*visit)(void *context, const struct idle_piece *piece);
    void *context;
    const struct gpu_use *gpu;
    spans taken, uncaptured;
    /* Without the wait that began the present gap, the thread would have had work queued until this time. */
    int64_t drained_until;
    struct span life; /* outside it, the job is starting or stopping */
};

struct gap {
    uint32_t thread;
    struct span span;
    int64_t submitted;          /* when the launch of the work that ends it returned */
    const struct api_row *wait; /* for the GPU, which drained its queue */
    bool feeds_step;
};

static void emit(const struct walk *walk, struct span span, enum idle_cause cause, struct place place)
{
    if (span.end > span.start)
        walk->visit(walk->context,
                    &(struct idle_piece){
                        walk->gpu, span, cause, place,
                        cause == IDLE_SYNC ? span.end - span.start
                                           : later(0, earlier(span.end, walk->drained_until) - span.start)});
}

/* Whether a set holds at the start of a piece. Shortens the piece to where that changes. */
static bool holds(const spans *set, struct span *piece, struct span *whole)
{
    const struct span *span = set->count ? spans_after(set, piece->start) : NULL;
    bool inside = span && span->start <= piece->start;
    if (span)
        piece->end = earlier(piece->end, inside ? span->end : span->start);
    if (inside && whole)
        *whole = *span;
    return inside;
}

static struct place wait_place(const struct walk *walk, const struct event *wait)
{
    return host_place(walk->host, wait->thread, DOING_WAIT_FOR_GPU,
                      (struct span){wait->start, event_end(wait)});
}

/* A long pause is cut at the thread's samples, so that each line gets its own share. */
static struct place sampled_place(const struct walk *walk, uint32_t thread, struct span *piece)
{
    uint32_t frame = host_frame_near(walk->host, thread,
                                     piece->start + earlier(piece->end - piece->start, MILLISECOND) / 2);
    if (walk->host->threads[thread].samples.count)
        piece->end =
            earlier(piece->end, piece->start + later(MILLISECOND, (piece->end - piece->start) / 256));
    const struct op_row *op = frame ? NULL : host_operator_at(walk->host, thread, piece->start);
    return (struct place){frame, op ? op->event.name : 0};
}

/* The thread was in nothing that has a cause of its own. */
static int64_t explain_ordinary(const struct walk *walk, const struct gap *gap, struct span piece)
{
    const struct host_thread *thread = &walk->host->threads[gap->thread];
    if (piece.start < walk->drained_until) {
        piece.end = earlier(piece.end, walk->drained_until);
        emit(walk, piece, IDLE_SYNC, wait_place(walk, &gap->wait->event));
        return piece.end;
    }
    bool is_short = gap->span.end - gap->span.start <= SHORT_PAUSE;
    bool blocked = !is_short && holds(&thread->blocked, &piece, NULL);
    bool in_call = !is_short && (holds(&thread->doing[DOING_OTHER], &piece, NULL) ||
                                 holds(&thread->calling, &piece, NULL));
    bool throttled = holds(&walk->host->throttled, &piece, NULL);
    is_short |= piece.end - piece.start <= SHORT_PAUSE && !thread->samples.count;
    struct place place = sampled_place(walk, gap->thread, &piece);
    enum idle_cause cause = blocked || !(is_short || in_call || place.frame) ? IDLE_UNKNOWN : IDLE_PYTHON;
    if (cause == IDLE_UNKNOWN && gap->feeds_step && !thread->doing[DOING_DATA].count)
        cause = IDLE_DATA;
    int64_t held_back = 0;
    if (throttled && !blocked)
        held_back = (int64_t)((double)(piece.end - piece.start) *
                              host_runnable_share(walk->host, gap->thread, piece.start));
    emit(walk, (struct span){piece.start, piece.start + held_back}, IDLE_THROTTLING, place);
    emit(walk, (struct span){piece.start + held_back, piece.end}, cause, place);
    return piece.end;
}

/* The work had been launched, and did not start. */
static int64_t explain_delay(const struct walk *walk, const struct gap *gap, struct span piece)
{
    if (holds(&walk->taken, &piece, NULL))
        emit(walk, piece, IDLE_OTHER_PROCESS, (struct place){0});
    else
        emit(walk, piece, IDLE_UNKNOWN, sampled_place(walk, gap->thread, &piece));
    return piece.end;
}

/* Explains the beginning of a piece, and returns how far that went. */
static int64_t explain_next(const struct walk *walk, const struct gap *gap, struct span piece)
{
    static const enum idle_cause causes[DOING_COUNT] = {
        [DOING_WAIT_FOR_GPU] = IDLE_SYNC,
        [DOING_COMMUNICATION] = IDLE_COMMUNICATION,
        [DOING_DATA] = IDLE_DATA,
        [DOING_MODULE_LOAD] = IDLE_COMPILATION,
        [DOING_COMPILATION] = IDLE_COMPILATION,
    };
    const struct host_thread *thread = &walk->host->threads[gap->thread];
    if (holds(&walk->uncaptured, &piece, NULL)) {
        emit(walk, piece, IDLE_NOT_CAPTURED, (struct place){0});
        return piece.end;
    }
    if (gap->span.end - later(gap->submitted, gap->span.start) > LAUNCH_LATENCY) {
        if (piece.start >= gap->submitted)
            return explain_delay(walk, gap, piece);
        piece.end = earlier(piece.end, gap->submitted);
    }
    bool starting = piece.start < walk->life.start, stopping = piece.start >= walk->life.end;
    if (!stopping)
        piece.end = earlier(piece.end, starting ? walk->life.start : walk->life.end);
    for (int doing = DOING_COUNT - 1; doing > (starting || stopping ? DOING_MODULE_LOAD : DOING_OTHER);
         doing--) {
        struct span whole;
        /* A GPU with work queued is between two kernels, whatever the thread waits for meanwhile. */
        if (piece.start < gap->submitted && holds(&thread->doing[doing], &piece, &whole)) {
            emit(walk, piece, causes[doing], host_place(walk->host, gap->thread, doing, whole));
            return piece.end;
        }
    }
    if (!starting && !stopping)
        return explain_ordinary(walk, gap, piece);
    struct place place = sampled_place(walk, gap->thread, &piece);
    emit(walk, piece, starting ? IDLE_STARTUP : IDLE_SHUTDOWN, (struct place){.frame = place.frame});
    return piece.end;
}

/* With no loader to see, a step that begins with a copy to the GPU is taken to have waited for its batch. */
static bool feeds_step(const struct trace *trace, const struct gpu_work *work, struct span gap)
{
    const struct copy_row *copy = (const void *)work;
    enum {
        HOST_TO_DEVICE = 1
    };
    if (gap.end - gap.start <= SHORT_PAUSE || !trace->copies.count || copy < trace->copies.items ||
        copy > array_last(&trace->copies) || copy->direction != HOST_TO_DEVICE)
        return false;
    size_t step = steps_search(trace->steps.items, trace->steps.count, gap.end);
    return step < trace->steps.count && trace->steps.items[step].start >= gap.start - SHORT_PAUSE &&
           trace->steps.items[step].start <= gap.end;
}

static void explain_gap(struct walk *walk, struct span span, const struct gpu_work *before,
                        const struct gpu_work *after)
{
    const struct trace *trace = walk->trace;
    const struct gpu_work *work = after ?: before;
    if (!work)
        return;
    const struct api_row *launch = gpu_launch_of(trace, work);
    struct gap gap = {.thread = launch ? launch->event.thread : work->event.thread, .span = span};
    if (trace->threads.items[gap.thread].tid != trace_process_of(trace, gap.thread)->pid)
        gap.thread = gpu_origin_of(trace, work).thread ?: gap.thread;
    gap.submitted = after && launch ? event_end(&launch->event) : TIME_NEVER;
    gap.feeds_step = after && feeds_step(trace, after, span);
    gap.wait = before && gap.submitted > span.start ? host_wait_at(walk->host, gap.thread, span.start) : NULL;
    walk->drained_until =
        gap.wait ? event_end(&gap.wait->event) + span.start - gap.wait->event.start : -TIME_NEVER;
    while (span.start < span.end)
        span.start = explain_next(walk, &gap, span);
}

spans idle_gpu_taken(const struct trace *trace, const struct gpu_use *gpu)
{
    struct map contexts = {0}; /* 1 while the context holds the GPU */
    spans taken = {0};
    if (!trace->gpu_switches.count)
        return taken;
    array_each (stretch, &gpu->stretches)
        map_at(&contexts, map_pair(stretch->first->event.thread, stretch->first->place.context));
    int64_t lost = TIME_NEVER, holders = 0;
    array_each (row, &trace->gpu_switches) {
        struct map_entry *entry = map_find(&contexts, map_pair(row->event.thread, row->context));
        if (!entry || event_is_suspect(&row->event))
            continue;
        if (row->gained && !holders)
            spans_add(&taken, lost, row->event.start);
        holders += !!row->gained - (int64_t)entry->value;
        entry->value = !!row->gained;
        lost = holders ? TIME_NEVER : earlier(lost, row->event.start);
    }
    map_free(&contexts);
    return taken;
}

/* From the first step to the last, or else from the first work on any GPU to the last. */
static struct span find_life(const struct trace *trace)
{
    struct span life = {TIME_NEVER, -TIME_NEVER};
    for (size_t i = 0, count = gpu_work_count(trace); i < count; i++) {
        const struct event *event = &gpu_work_at(trace, i)->event;
        if (!event_is_suspect(event))
            life = (struct span){earlier(life.start, event->start), later(life.end, event_end(event))};
    }
    if (trace->steps.count)
        life = (struct span){trace->steps.items->start, later(life.end, array_last(&trace->steps)->end)};
    /* A job that was cut off, as one that hangs is, never came to stop. */
    if (trace->held_until < TIME_NEVER || !trace->complete || trace_root(trace)->signal)
        life.end = TIME_NEVER;
    return life;
}

void idle_walk(const struct view *view, const gpu_uses *gpus,
               void (*visit)(void *context, const struct idle_piece *piece), void *context)
{
    if (!gpus->count)
        return;
    struct walk walk = {view->trace, host_of(view->trace), visit, context, .life = find_life(view->trace)};
    struct span window = view_window(view);
    walk.uncaptured = uncaptured_spans(view->trace);
    if (spans_time(&walk.uncaptured, (struct span){0, walk.life.start}))
        walk.life.start = -TIME_NEVER;
    array_each (gpu, gpus) {
        walk.gpu = gpu;
        walk.taken = idle_gpu_taken(view->trace, gpu);
        const struct gpu_work *before = NULL;
        int64_t since = window.start;
        array_each (stretch, &gpu->stretches) {
            if (earlier(stretch->start, window.end) > since)
                explain_gap(&walk, (struct span){since, earlier(stretch->start, window.end)}, before,
                            stretch->first);
            since = later(since, stretch->end);
            before = stretch->last;
        }
        if (since < window.end)
            explain_gap(&walk, (struct span){since, window.end}, before, NULL);
        array_free(&walk.taken);
    }
    array_free(&walk.uncaptured);
}
