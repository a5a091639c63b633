#include "analysis/spans.h"

void spans_add(spans *set, int64_t start, int64_t end)
{
    struct span *last = set->count ? array_last(set) : NULL;
    if (last && start >= last->start && start <= last->end)
        last->end = later(last->end, end);
    else if (end > start)
        *array_push(set) = (struct span){start, end};
}

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

void spans_tidy(spans *set)
{
    size_t count = set->count, sorted = 1;
    while (sorted < count && set->items[sorted].start > set->items[sorted - 1].end)
        sorted++;
    if (sorted >= count)
        return;
    array_sort(set, compare_spans);
    set->count = 0;
    for (size_t i = 0; i < count; i++)
        spans_add(set, set->items[i].start, set->items[i].end);
}

const struct span *spans_after(const spans *set, int64_t time)
{
    size_t next = bisect(i, 0, set->count, set->items[i].end <= time);
    return next < set->count ? &set->items[next] : NULL;
}

bool spans_hold(const spans *set, int64_t time)
{
    const struct span *span = spans_after(set, time);
    return span && span->start <= time;
}

#define each_within(span, set, window)                                 \
    for (const struct span *(span) = spans_after(set, (window).start); \
         (span) && (span) <= array_last(set) && (span)->start < (window).end; (span)++)

static struct span clip(struct span span, struct span window)
{
    int64_t start = later(span.start, window.start);
    return (struct span){start, later(start, earlier(span.end, window.end))};
}

int64_t spans_time(const spans *set, struct span window)
{
    return spans_time_outside(set, NULL, window);
}

int64_t spans_time_outside(const spans *set, const spans *cover, struct span window)
{
    int64_t time = 0;
    each_within(span, set, window)
    {
        struct span part = clip(*span, window);
        time += part.end - part.start - (cover ? spans_time(cover, part) : 0);
    }
    return time;
}

struct span spans_longest(const spans *set, struct span window)
{
    struct span longest = {window.start, window.start};
    each_within(span, set, window)
    {
        struct span part = clip(*span, window);
        if (part.end - part.start > longest.end - longest.start)
            longest = part;
    }
    return longest;
}
