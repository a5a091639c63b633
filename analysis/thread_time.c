#include "analysis/thread_time.h"

#include "analysis/tally.h"
#include "analysis/vocabulary.h"
#include "base/memory.h"

/* Held to a limit, so that no sum of a few of them can overflow. */
static void add(int64_t *sum, int64_t time)
{
    *sum = time >= 64 * TIME_NEVER - *sum ? 64 * TIME_NEVER : *sum + time;
}

static int64_t between(int64_t value, int64_t most)
{
    return value < 0 ? 0 : value > most ? most : value;
}

static void add_state(struct thread_time *to, uint32_t state, int64_t time, const char *source)
{
    if (state == STATE_GONE)
        return;
    add(state == STATE_RUNNING || state == STATE_GPU_WAIT ? &to->running
        : state == STATE_RUNNABLE                         ? &to->runnable
                                                          : &to->blocked,
        time);
    to->source = source;
}

static void from_schedule(const struct view *view, struct thread_time *times)
{
    for (struct tally_cursor at = view_tallies(view, TABLE_SCHEDULE); tally_next(&at);) {
        const struct schedule_row *row = at.row;
        struct thread_time *to = &times[row->event.thread];
        if (!at.tally.total)
            continue;
        /* The kernel's counters move in ticks, so one interval may hold more than its length. Only the sums
         * are held to the time that passed. */
        double share = (double)at.tally.total / row->event.duration;
        add(&to->running, (int64_t)(share * between(row->running, TIME_NEVER)));
        add(&to->runnable, (int64_t)(share * between(row->runnable, TIME_NEVER)));
        add(&to->blocked, at.tally.total);
        to->source = "schedule";
    }
    for (struct thread_time *time = times; time < times + view->trace->threads.count; time++) {
        time->running = between(time->running, time->blocked);
        time->runnable = between(time->runnable, time->blocked - time->running);
        time->blocked -= time->running + time->runnable;
    }
}

/* Also sums the waits for the GIL, which only samples can tell from other waits. */
static void from_samples(const struct view *view, struct thread_time *times)
{
    for (struct tally_cursor at = view_tallies(view, TABLE_SAMPLES); tally_next(&at);) {
        const struct sample_row *row = at.row;
        struct thread_time *to = &times[row->event.thread];
        if (row->use & SAMPLE_CPU || (row->state != STATE_RUNNING && row->state != STATE_GPU_WAIT))
            add_state(to, row->state, at.tally.total, "samples");
        if (row->state == STATE_GIL)
            add(&to->gil, at.tally.total);
    }
}

/* A thread spins in a CUDA call that waits, unless the job asked for blocking waits. */
static void add_gpu_waits(const struct view *view, struct thread_time *times)
{
    const struct trace *trace = view->trace;
    enum {
        UNKNOWN,
        WAITS,
        RETURNS
    };
    auto_free uint8_t *kinds = xcalloc(intern_limit(&trace->strings), 1);
    auto_free int64_t *counted_until = xcalloc(trace->threads.count, sizeof *counted_until);
    for (struct tally_cursor at = view_tallies(view, TABLE_API); tally_next(&at);) {
        const struct event *call = at.row;
        if (!kinds[call->name])
            kinds[call->name] = api_waits(trace_text(trace, call->name)) ? WAITS : RETURNS;
        if (kinds[call->name] != WAITS || (!at.folded && event_end(call) <= counted_until[call->thread]))
            continue;
        counted_until[call->thread] = event_end(call);
        add(&times[call->thread].gpu_wait, at.tally.total);
    }
}

struct thread_time *thread_times(const struct view *view)
{
    size_t count = view->trace->threads.count;
    struct thread_time *times = xcalloc(count, sizeof *times);
    auto_free struct thread_time *sampled = xcalloc(count, sizeof *times);
    from_schedule(view, times);
    from_samples(view, sampled);
    add_gpu_waits(view, sampled);
    for (size_t id = 0; id < count; id++) {
        struct thread_time *time = &times[id];
        if (!time->source)
            *time = sampled[id];
        time->gil = between(sampled[id].gil, time->blocked);
        time->blocked -= time->gil;
        time->gpu_wait = between(sampled[id].gpu_wait, time->running);
        time->running -= time->gpu_wait;
    }
    return times;
}
