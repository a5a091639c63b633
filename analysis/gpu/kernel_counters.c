/* The table kernel-counters: what limits each launch that was picked for its hardware counters. */
#include "analysis/explain.h"
#include "analysis/gpu/cells.h"
#include "analysis/words.h"
#include "base/memory.h"

enum {
    /* Below 60% of both peaks, a kernel spends its time waiting. */
    BOUND = 600000,
    MOST_LISTED = 12,
};

static const char *verdict(const struct kernel_counter_row *counters)
{
    if (!counters->measured)
        return NULL;
    if (counters->compute < BOUND && counters->memory < BOUND)
        return "latency-bound";
    return counters->compute >= counters->memory ? "compute-bound" : "memory-bound";
}

static uint64_t launch_key(const struct trace *trace, const struct event *event, uint32_t correlation)
{
    return key_of_three(trace->threads.items[event->thread].process, correlation, event->name);
}

static void add_row(struct table *table, const struct trace *trace, const struct kernel_counter_row *counters,
                    const struct kernel_row *kernel)
{
    bool measured = counters->measured, timed = kernel && !event_is_impossible(&kernel->event);
    table_integer(table, trace_process_of(trace, counters->event.thread)->pid);
    table_integer(table, counters->event.start);
    table_integer(table, event_end(&counters->event));
    table_known_integer(table, measured || timed,
                        measured ? counters->kernel_duration
                        : timed  ? kernel->event.duration
                                 : 0);
    table_known_real(table, measured, counters->compute / 1e6);
    table_known_real(table, measured, counters->memory / 1e6);
    table_known_integer(table, measured, counters->dram_read);
    table_known_integer(table, measured, counters->dram_written);
    table_known_text(table, verdict(counters));
    table_known_real(table, measured, counters->occupancy / 1e6);
    table_shape(table, trace, kernel);
    table_event_name(table, trace, counters);
}

static void fill_counters(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    struct map kernels = {0};
    array_each (counters, &trace->kernel_counters)
        map_at(&kernels, launch_key(trace, &counters->event, counters->correlation));
    for (size_t i = 0; kernels.count && i < trace->kernels.count; i++) {
        struct kernel_row *kernel = &trace->kernels.items[i];
        struct map_entry *entry =
            map_find(&kernels, launch_key(trace, &kernel->event, kernel->place.correlation));
        if (entry && !entry->pointer)
            entry->pointer = kernel;
    }
    array_each (counters, &trace->kernel_counters)
        if (view_shows(view, &counters->event))
            add_row(table, trace, counters,
                    map_pointer(&kernels, launch_key(trace, &counters->event, counters->correlation)));
    map_free(&kernels);
}

static char *list_kernels(const struct view *view, const char *lead)
{
    buffer text = {0};
    struct table kernels = table_build(table_kind_find("kernels"), view);
    size_t count = table_height(&kernels);
    buffer_format(&text, "%s; these ran", lead);
    for (size_t row = 0; row < count && row < MOST_LISTED; row++) {
        auto_free char *name = text_shorten(table_cell(&kernels, row, "name")->text, 60);
        buffer_format(&text, "%s %s (%s)", row ? "," : ":", name,
                      say_count(table_cell(&kernels, row, "count")->integer).text);
    }
    if (count > MOST_LISTED)
        buffer_format(&text, ", and %zu more in --report kernels", count - MOST_LISTED);
    table_free(&kernels);
    return buffer_take(&text);
}

static char *explain_no_counters(const struct view *view)
{
    const struct trace *trace = view->trace;
    const struct decision_row *last = NULL;
    array_each (row, &trace->decisions)
        if (row->chosen && text_equal(trace_text(trace, row->id), "kernel-counters"))
            last = row;
    if (trace->kernel_counters.count)
        return xstrdup("the filters and the range hide every kernel that was measured");
    if (!trace->kernels.count)
        return explain_no_gpu_work(view);
    if (!last)
        return xstrdup("they were not asked for; record with 'cprof profile --kernel-counters'");
    if (text_equal(trace_text(trace, last->mode), "off"))
        return text_format("%s; %s", trace_text(trace, last->reason), trace_text(trace, last->remedy));
    auto_free char *lead = text_format("no kernel matched (%s)", trace_text(trace, last->reason));
    return list_kernels(view, lead);
}

const struct table_kind kernel_counters_table = {
    "kernel-counters",
    "hardware counters of single launches, each replayed alone",
    (const struct column[]){
        {"pid", NULL, COLUMN_ID},
        {"start_ns", NULL, COLUMN_TIME},
        {"end_ns", NULL, COLUMN_TIME},
        {"duration_ns", "time", COLUMN_TIME},
        {"compute", "compute", COLUMN_SHARE},
        {"memory", "memory", COLUMN_SHARE},
        {"dram_read_bytes", "read", COLUMN_BYTES},
        {"dram_written_bytes", "written", COLUMN_BYTES},
        {"verdict", "verdict", COLUMN_TEXT},
        {"occupancy", "occupancy", COLUMN_SHARE},
        SHAPE_COLUMNS("grid", "block", "at most"),
        {"name", "kernel", COLUMN_NAME},
        {0},
    },
    fill_counters,
    explain_no_counters,
    .sums = false,
};
