#include "analysis/captured.h"

#include "base/memory.h"

static int compare_changes(const void *left, const void *right)
{
    const struct capture_row *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->state, b->state);
}

spans uncaptured_spans(const struct trace *trace)
{
    spans off = {0};
    size_t count = trace->captures.count;
    int64_t kept_from = strtoll(json_text(trace->manifest, "kept_from_ns"), NULL, 10);
    int64_t start = strtoll(json_text(trace->manifest, "start_ns"), NULL, 10);
    if (kept_from > start && start >= 0)
        spans_add(&off, -TIME_NEVER, earlier(kept_from - start, TIME_LIMIT));
    if (!count)
        return off;
    auto_free struct capture_row *changes =
        memcpy(xcalloc(count, sizeof *changes), trace->captures.items, count * sizeof *changes);
    qsort(changes, count, sizeof *changes, compare_changes);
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
    if (off.count) {
        struct span longest = spans_longest(&on, (struct span){view_start(&cut), view_end(&cut)});
        cut.from = longest.start;
        cut.to = longest.end;
    }
    array_free(&off);
    array_free(&on);
    return cut;
}
