#include "analysis/counters.h"

#include "analysis/spans.h"
#include "base/text.h"

struct progress {
    int64_t since, began;
};

counter_sums counters_sum(const struct view *view)
{
    counter_sums sums = {0};
    ARRAY(struct progress) progress = {0};
    struct map by_key = {0};
    int64_t start = view_start(view), end = view_end(view);
    array_each (row, &view->trace->counters) {
        if (row->event.start > end || event_is_suspect(&row->event))
            continue;
        int64_t time = later(row->event.start, start);
        struct map_entry *entry = map_at(&by_key, map_pair(row->event.thread, row->event.name));
        bool is_new = !entry->value;
        if (is_new) {
            array_push(&sums);
            array_push(&progress);
            entry->value = sums.count;
        }
        struct counter_sum *sum = &sums.items[entry->value - 1];
        struct progress *at = &progress.items[entry->value - 1];
        if (is_new || (time == start && start > 0)) {
            *sum = (struct counter_sum){row->event.name, row->event.thread, row->value, row->value, row->value, 0};
            *at = (struct progress){time, time};
        }
        sum->mean += (double)sum->last * (double)(time - at->since);
        sum->last = row->value;
        sum->peak = later(sum->peak, row->value);
        at->since = time;
    }
    for (size_t i = 0; i < sums.count; i++) {
        struct counter_sum *sum = &sums.items[i];
        const struct progress *at = &progress.items[i];
        int64_t until = later(at->since, earlier(end, trace_process_of(view->trace, sum->thread)->end ?: end));
        sum->mean += (double)sum->last * (double)(until - at->since);
        sum->mean = until > at->began ? sum->mean / (double)(until - at->began) : (double)sum->last;
    }
    array_free(&progress);
    map_free(&by_key);
    return sums;
}

struct counter_sum counters_find(const struct trace *trace, const counter_sums *sums, const char *name)
{
    array_each (sum, sums)
        if (!sum->thread && text_equal(trace_text(trace, sum->name), name))
            return *sum;
    return (struct counter_sum){0};
}
