#include "analysis/gpu/launches.h"

#include "analysis/gpu/origins.h"
#include "base/clock.h"
#include "base/memory.h"

enum {
    MOST_CALLS_WHILE_WAITING = 64,
};

struct callers {
    const struct nesting *ops, *ranges;
    struct nesting calls;
    bool *launched; /* for each api row */
    struct launchers {
        uint32_t main, latest, before;
    } * of_process; /* the threads that last launched for themselves */
};

static uint64_t key_of(const struct trace *trace, uint32_t thread, uint32_t correlation)
{
    return map_pair(trace->threads.items[thread].process, correlation);
}

static uint64_t key_of_call(const struct trace *trace, uint32_t index)
{
    return key_of(trace, trace->api.items[index].event.thread, trace->api.items[index].correlation);
}

static int compare_calls(const void *a, const void *b, void *trace)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return COMPARE(key_of_call(trace, first), key_of_call(trace, second)) ?: COMPARE(first, second);
}

/* The first place in by_correlation whose key is not less. Work is mostly asked about in order, so the search
 * widens from the latest answer. */
static size_t first_at_least(const struct launches *launches, uint64_t key)
{
    const struct trace *trace = launches->trace;
    size_t low = *launches->latest, high = low;
    for (size_t step = 1; low && key_of_call(trace, launches->by_correlation[low - 1]) >= key; step *= 4) {
        high = low - 1;
        low = low > step ? low - step : 0;
    }
    for (size_t step = 1; high < trace->api.count && key_of_call(trace, launches->by_correlation[high]) < key;
         step *= 4) {
        low = high + 1;
        high = high + step < trace->api.count ? high + step : trace->api.count;
    }
    return bisect(i, low, high, key_of_call(trace, launches->by_correlation[i]) < key);
}

/* Ids start again after an exec, so the latest call that is not after the event wins. A GPU's times are
 * interpolated, and can lie a little before their launch. */
const struct api_row *launches_find(const struct launches *launches, const struct event *event,
                                    uint32_t correlation)
{
    const struct trace *trace = launches->trace;
    uint64_t key = key_of(trace, event->thread, correlation);
    size_t low = *launches->latest = first_at_least(launches, key);
    const struct api_row *found = NULL;
    for (; correlation && low < trace->api.count && key_of_call(trace, launches->by_correlation[low]) == key;
         low++) {
        const struct api_row *call = &trace->api.items[launches->by_correlation[low]];
        if (found && call->event.start - MILLISECOND > event->start)
            break;
        if (!found || call->event.start > event_end(&found->event))
            found = call;
    }
    return found;
}

/* Whether a thread has a range open, and launches nothing more until that ends. */
static bool waits_in_range(const struct callers *callers, uint32_t thread, int64_t time)
{
    const struct event *range, *next;
    if (!nesting_open(callers->ranges, thread, time, &range, 1))
        return false;
    for (int i = 0; i < MOST_CALLS_WHILE_WAITING; i++, time = next->start) {
        next = nesting_next(&callers->calls, thread, time);
        if (!next || next->start >= event_end(range))
            return true;
        if (callers->launched[(const struct api_row *)next - callers->calls.trace->api.items])
            return false;
    }
    return false;
}

/* backward() launches a kernel for its first gradient and then waits, so its thread is the last other one to
 * have launched. Without operators to show a backward pass, that thread must be seen to wait. */
static uint32_t find_caller(const struct callers *callers, const struct launchers *launchers,
                            const struct event *call)
{
    const struct event *open[GPU_MOST_SPANS];
    uint32_t other =
        (launchers->latest == call->thread ? launchers->before : launchers->latest) ?: launchers->main;
    if (call->thread == launchers->main)
        return 0;
    size_t count = nesting_open(callers->ops, call->thread, call->start, open, GPU_MOST_SPANS);
    for (size_t i = 0; i < count; i++)
        if (((const struct op_row *)open[i])->kind == OP_BACKWARD)
            return other;
    bool on_its_own = count || nesting_open(callers->ranges, call->thread, call->start, open, 1);
    return !on_its_own && waits_in_range(callers, other, call->start) ? other : 0;
}

static void find_callers(struct launches *launches, struct callers *callers)
{
    const struct trace *trace = launches->trace;
    array_each (thread, &trace->threads)
        if (thread->tid == trace->processes.items[thread->process].pid)
            callers->of_process[thread->process].main = thread - trace->threads.items;
    for (size_t i = 0; i < gpu_work_count(trace); i++) {
        const struct gpu_work *work = gpu_work_at(trace, i);
        const struct api_row *call = launches_find(launches, &work->event, work->place.correlation);
        if (call)
            callers->launched[call - trace->api.items] = true;
    }
    for (size_t i = 0; i < trace->api.count; i++) {
        const struct event *call = &trace->api.items[i].event;
        struct launchers *launchers = &callers->of_process[trace->threads.items[call->thread].process];
        launches->caller[i] = find_caller(callers, launchers, call);
        if (callers->launched[i] && !launches->caller[i] && launchers->latest != call->thread) {
            launchers->before = launchers->latest;
            launchers->latest = call->thread;
        }
    }
}

void launches_build(struct launches *launches, const struct nesting *ops, const struct nesting *ranges)
{
    const struct trace *trace = ops->trace;
    size_t count = trace->api.count;
    *launches = (struct launches){trace, xcalloc(count + 1, sizeof(uint32_t)),
                                  xcalloc(count + 1, sizeof(uint32_t)), xcalloc(1, sizeof(size_t))};
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        launches->by_correlation[i] = i;
        sorted &= !i || key_of_call(trace, i - 1) <= key_of_call(trace, i);
    }
    if (!sorted)
        qsort_r(launches->by_correlation, count, sizeof(uint32_t), compare_calls, (void *)trace);

    struct callers callers = {ops, ranges, .launched = xcalloc(count + 1, sizeof(bool)),
                              .of_process = xcalloc(trace->processes.count + 1, sizeof(struct launchers))};
    nesting_build(&callers.calls, trace, TABLE_API);
    find_callers(launches, &callers);
    nesting_free(&callers.calls);
    free(callers.launched);
    free(callers.of_process);
}

void launches_free(struct launches *launches)
{
    free(launches->by_correlation);
    free(launches->caller);
    free(launches->latest);
}
