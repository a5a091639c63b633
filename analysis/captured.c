#include "analysis/captured.h"

#include "analysis/steps.h"

spans uncaptured_spans(const struct trace *trace)
{
    spans off = {0};
    size_t count = trace->captures.count;
    int64_t kept_from = strtoll(json_text(trace->manifest, "kept_from_ns"), NULL, 10);
    int64_t start = strtoll(json_text(trace->manifest, "start_ns"), NULL, 10);
    if (kept_from > start && start >= 0)
        spans_add(&off, -TIME_NEVER, earlier(kept_from - start, TIME_LIMIT));
    const struct capture_row *changes = trace->captures.items;
    for (size_t i = 0; i < count; i++)
        if (changes[i].state != CAPTURE_ON)
            spans_add(&off, changes[i].time, i + 1 < count ? changes[i + 1].time : TIME_NEVER);
    spans_tidy(&off);
    return off;
}

bool trace_is_wholly_captured(const struct trace *trace)
{
    spans off = uncaptured_spans(trace);
    bool whole = !off.count;
    array_free(&off);
    return whole;
}

int64_t view_captured_time(const struct view *view)
{
    spans off = uncaptured_spans(view->trace);
    int64_t time = view_span(view) - spans_time(&off, (struct span){view_start(view), view_end(view)});
    array_free(&off);
    return time;
}

static int64_t steady_steps_in(const struct trace *trace, struct span window)
{
    const struct step *steps = trace->steps.items;
    size_t first = later(steps_search(steps, trace->steps.count, window.start), trace->warm_up_steps);
    first += first < trace->steps.count && steps[first].start < window.start;
    return later(0, (int64_t)steps_search(steps, trace->steps.count, window.end) - (int64_t)first);
}

struct view view_captured(const struct view *view)
{
    struct view cut = view_held(view);
    spans off = uncaptured_spans(view->trace), on = {0};
    int64_t since = -TIME_NEVER;
    array_each (span, &off) {
        spans_add(&on, since, span->start);
        since = span->end;
    }
    spans_add(&on, since, TIME_NEVER);
    struct span best = {view_start(&cut), view_start(&cut)};
    for (size_t i = 0; off.count && i < on.count; i++) {
        struct span window = {later(on.items[i].start, view_start(&cut)),
                              earlier(on.items[i].end, view_end(&cut))};
        if (window.end > window.start &&
            (COMPARE(steady_steps_in(view->trace, window), steady_steps_in(view->trace, best))
                 ?: COMPARE(window.end - window.start, best.end - best.start)) > 0)
            best = window;
    }
    if (off.count) {
        cut.from = best.start;
        cut.to = best.end;
    }
    array_free(&off);
    array_free(&on);
    return cut;
}
