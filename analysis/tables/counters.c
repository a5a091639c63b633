/* The `counters` table: the container's limits, each process's memory and I/O, and the network. */
#include "analysis/table.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <sys/param.h>

/* A rate over less time than this is mostly noise. */
#define SHORTEST_INTERVAL (20 * MILLISECOND)

enum counter_kind {
    COUNTER_OTHER, /* a GPU's, which has a table of its own */
    COUNTER_LEVEL,
    COUNTER_TOTAL,
};

static enum counter_kind kind_of(const char *name)
{
    static const struct {
        const char *prefix;
        enum counter_kind kind;
    } kinds[] = {
        {"cpu.quota", COUNTER_LEVEL}, {"cpu.", COUNTER_TOTAL}, {"memory.oom", COUNTER_TOTAL},
        {"memory.", COUNTER_LEVEL},   {"shm.", COUNTER_LEVEL}, {"process.resident", COUNTER_LEVEL},
        {"process.", COUNTER_TOTAL},  {"nic.", COUNTER_TOTAL},
    };
    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (text_starts(name, kinds[i].prefix))
            return kinds[i].kind;
    return COUNTER_OTHER;
}

struct series {
    const char *name;
    const struct process_row *process;
    const struct counter_row *last;
    int64_t before, peak; /* the value as the view begins, and the highest in it */
    double peak_rate;
};

static void add_row(struct series *series, const struct counter_row *row, int64_t from)
{
    const struct counter_row *last = series->last;
    series->last = row;
    if (row->event.start < from) {
        series->before = series->peak = row->value;
        return;
    }
    series->peak = MAX(series->peak, row->value);
    int64_t interval = last ? row->event.start - last->event.start : 0;
    if (interval >= SHORTEST_INTERVAL)
        series->peak_rate = MAX(series->peak_rate, ((double)row->value - last->value) * SECOND / interval);
}

static int compare_series(const void *a, const void *b)
{
    const struct series *first = a, *second = b;
    return COMPARE(first->process->pid, second->process->pid) ?: strcmp(first->name, second->name);
}

static void print_series(struct table *table, const struct series *series, const struct view *view)
{
    const struct process_row *process = series->process;
    int64_t span =
        process->id ? MIN(process->end ?: TIME_NEVER, view_end(view)) - MAX(process->start, view_start(view))
                    : view_span(view);
    table_text(table, series->name);
    if (process->pid)
        table_integer(table, process->pid);
    else
        table_null(table);
    if (kind_of(series->name) == COUNTER_LEVEL) {
        table_integer(table, series->last->value);
        table_integer(table, series->peak);
        table_null(table);
        table_null(table);
        return;
    }
    int64_t gain = (int64_t)((uint64_t)series->last->value - series->before);
    double rate = (double)gain * SECOND / MAX(span, SHORTEST_INTERVAL);
    table_integer(table, gain);
    table_null(table);
    table_real(table, rate);
    table_real(table, MAX(rate, series->peak_rate));
}

static void fill_counters(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    ARRAY(struct series) all = {0};
    array_reserve(&all, 1);
    struct map numbers = {0}; /* places in `all`, plus 1 */
    int64_t from = view_start(view) > 0 ? view_start(view) : -TIME_NEVER;
    array_each (row, &trace->counters) {
        const char *name = trace_text(trace, row->event.name);
        if (row->event.start >= view->to || kind_of(name) == COUNTER_OTHER)
            continue;
        struct map_entry *entry = map_at(&numbers, map_pair(row->event.thread, row->event.name));
        if (!entry->value) {
            *array_push(&all) =
                (struct series){.name = name, .process = trace_process_of(trace, row->event.thread)};
            entry->value = all.count;
        }
        add_row(&all.items[entry->value - 1], row, from);
    }
    array_sort(&all, compare_series);
    array_each (series, &all)
        print_series(table, series, view);
    array_free(&all);
    map_free(&numbers);
}

static char *explain_no_counters(const struct view *view)
{
    return xstrdup(view->trace->counters.count ? "none had been read by the end of the range"
                                               : "neither /proc, the cgroup nor /dev/shm could be read");
}

const struct table_kind counters_table = {
    "counters",
    "the container's limits, memory and I/O; the network with --nic-metrics",
    (const struct column[]){
        {"name", "counter", COLUMN_TEXT},
        {"pid", "pid", COLUMN_ID},
        {"value", "value", COLUMN_COUNT},
        {"peak", "peak", COLUMN_COUNT},
        {"per_second", "a second", COLUMN_REAL},
        {"peak_per_second", "at peak", COLUMN_REAL},
        {0},
    },
    fill_counters,
    explain_no_counters,
    .sums = false,
};
