#include "analysis/steps.h"

#include "analysis/captured.h"
#include "analysis/vocabulary.h"
#include "base/memory.h"

/* The events of one thread that could each mark a step. */
struct candidate {
    ARRAY(const struct event *) marks;
    enum step_mark kind;
    uint32_t stem;
    int64_t time;
};

struct search {
    struct trace *trace;
    ARRAY(struct candidate) candidates;
    struct intern stems; /* names without their digits: "ProfilerStep#7" and "ProfilerStep#8" are one */
    struct map by_thread_and_stem;
};

static uint32_t stem_of(struct search *search, const char *name)
{
    auto_free char *stem = xstrdup(name);
    char *out = stem;
    for (const char *in = name; *in; in++)
        if (*in < '0' || *in > '9')
            *out++ = *in;
    return intern_bytes(&search->stems, stem, out - stem);
}

static void gather(struct search *search, enum report_table table)
{
    const struct trace *trace = search->trace;
    auto_free uint8_t *kinds = xcalloc(intern_limit(&trace->strings), 1); /* one more than a step_mark */
    for (size_t i = 0, count = trace_event_count(trace, table); i < count; i++) {
        const struct event *event = trace_event(trace, table, i);
        if (!kinds[event->name])
            kinds[event->name] = 1 + name_marks_steps(trace_text(trace, event->name));
        if (kinds[event->name] == 1 + MARKS_NOTHING || event_is_suspect(event) ||
            event->flags & EVENT_UNFINISHED)
            continue;
        uint32_t stem = stem_of(search, trace_text(trace, event->name));
        struct map_entry *entry =
            map_at(&search->by_thread_and_stem, map_pair(event->thread, stem << 1 | (table == TABLE_OPS)));
        if (!entry->value) {
            *array_push(&search->candidates) =
                (struct candidate){.kind = kinds[event->name] - 1, .stem = stem};
            entry->value = search->candidates.count;
        }
        struct candidate *candidate = &search->candidates.items[entry->value - 1];
        const struct event *last = candidate->marks.count ? *array_last(&candidate->marks) : NULL;
        if (!last || (event->start >= event_end(last) && event_end(event) > event_end(last))) {
            *array_push(&candidate->marks) = event;
            candidate->time += event->duration;
        }
    }
}

/* The surest kind of mark, then the outermost; of a job's ranks, which are alike, the first. */
static const struct candidate *choose(const struct search *search)
{
    const struct candidate *best = NULL;
    array_each (candidate, &search->candidates) {
        if (candidate->marks.count < (candidate->kind == MARKS_BY_LOADER ? 3 : 2))
            continue;
        bool twin = best && best->stem == candidate->stem && best->marks.count == candidate->marks.count;
        if (!best || candidate->kind > best->kind ||
            (twin ? candidate->marks.items[0]->thread < best->marks.items[0]->thread
                  : candidate->kind == best->kind && candidate->time > best->time))
            best = candidate;
    }
    return best;
}

/* A thread's outermost operators before a time. */
static spans outermost_ops(const struct trace *trace, uint32_t thread, int64_t before)
{
    spans outermost = {0};
    array_each (op, &trace->ops) {
        if (op->event.start >= before)
            break;
        if (op->event.thread == thread && event_end(&op->event) <= before &&
            (!outermost.count || op->event.start >= array_last(&outermost)->end))
            *array_push(&outermost) = (struct span){op->event.start, event_end(&op->event)};
    }
    return outermost;
}

/* An optimizer marks only the end of the first step. That step is taken to have had as many operators as the
 * second. */
static int64_t guess_first_start(const struct trace *trace, const struct event *first,
                                 const struct event *second)
{
    spans ops = outermost_ops(trace, first->thread, event_end(second));
    size_t in_first = 0;
    while (in_first < ops.count && ops.items[in_first].start < event_end(first))
        in_first++;
    size_t in_second = ops.count - in_first, from = in_first > in_second ? in_first - in_second : 0;
    int64_t start = from < in_first ? earlier(ops.items[from].start, first->start) : first->start;
    array_free(&ops);
    return start;
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t steps_median(const struct step *steps, size_t count)
{
    auto_free int64_t *times = xcalloc(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[i] = step_time(&steps[i]);
    qsort(times, count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

/* The first step, and those right after it that take over twice the median; never more than a third. */
static size_t count_warm_up(const struct step *steps, size_t count)
{
    int64_t median = steps_median(steps, count);
    size_t warm_up = count > 1;
    while (warm_up < count / 3 && step_time(&steps[warm_up]) > 2 * median)
        warm_up++;
    return warm_up;
}

static void adopt(struct trace *trace, const struct candidate *chosen)
{
    const struct event *const *marks = chosen->marks.items;
    /* A loader, and an instant, mark where a step begins. */
    bool begins = chosen->kind == MARKS_BY_LOADER || !chosen->time;
    int64_t start =
        chosen->kind == MARKS_BY_OPTIMIZER ? guess_first_start(trace, marks[0], marks[1]) : marks[0]->start;
    for (size_t i = begins; i < chosen->marks.count; i++) {
        int64_t end = begins ? marks[i]->start : event_end(marks[i]);
        *array_push(&trace->steps) = (struct step){start, end};
        start = end;
    }
    trace->step_thread = marks[0]->thread;
    trace->step_source = marks[0]->name;
    trace->warm_up_steps = count_warm_up(trace->steps.items, trace->steps.count);
}

void steps_find(struct trace *trace)
{
    struct search search = {.trace = trace};
    gather(&search, TABLE_RANGES);
    gather(&search, TABLE_OPS);
    const struct candidate *chosen = choose(&search);
    if (chosen)
        adopt(trace, chosen);
    array_each (candidate, &search.candidates)
        array_free(&candidate->marks);
    array_free(&search.candidates);
    intern_free(&search.stems);
    map_free(&search.by_thread_and_stem);
}

struct steady_steps steps_steady(const struct view *view)
{
    const struct trace *trace = view->trace;
    struct steady_steps steady = {0};
    struct view captured = view_captured(view);
    for (size_t i = trace->warm_up_steps; i < trace->steps.count; i++) {
        const struct step *step = &trace->steps.items[i];
        if (step->start < captured.from || step->end > captured.to)
            continue;
        if (!steady.count++)
            steady.first = steady.slowest = step;
        if (step_time(step) > step_time(steady.slowest))
            steady.slowest = step;
    }
    if (steady.count)
        steady.median = steps_median(steady.first, steady.count);
    return steady;
}

size_t steps_search(const struct step *steps, size_t count, int64_t time)
{
    return bisect(i, 0, count, steps[i].end <= time);
}

struct view view_steady(const struct view *view)
{
    struct view steady = view_captured(view);
    struct steady_steps steps = steps_steady(view);
    if (steps.count) {
        steady.from = steps.first->start;
        steady.to = steps.first[steps.count - 1].end;
    }
    return steady;
}
