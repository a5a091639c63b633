/* The tables of what the kernel counted: threads and counters. */
#include "analysis/counters.h"
#include "analysis/explain.h"
#include "analysis/table.h"
#include "analysis/thread_time.h"
#include "analysis/words.h"
#include "base/memory.h"

static void fill_threads(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    auto_free struct thread_time *times = thread_times(view);
    array_each (thread, &trace->threads) {
        const struct thread_time *time = &times[thread->id];
        if (!thread->id || view->thread_marks[thread->id] & view->filters_on)
            continue;
        table_integer(table, trace->processes.items[thread->process].pid);
        table_integer(table, thread->tid);
        table_integer(table, time->running + time->gpu_wait);
        table_integer(table, time->gpu_wait);
        table_integer(table, time->runnable);
        table_integer(table, time->blocked + time->gil);
        table_integer(table, time->gil);
        table_text(table, time->source ?: "none");
        table_text(table, trace_text(trace, thread->name));
    }
    table_sort(table, "running_ns");
}

const struct table_kind threads_table = {
    "threads",
    "how each thread spent its time",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"tid", "tid", COLUMN_ID},
        {"running_ns", "running", COLUMN_TIME},
        {"gpu_wait_ns", "(GPU wait)", COLUMN_TIME},
        {"runnable_ns", "CPU wait", COLUMN_TIME},
        {"blocked_ns", "blocked", COLUMN_TIME},
        {"gil_ns", "(GIL wait)", COLUMN_TIME},
        {"source", NULL, COLUMN_TEXT},
        {"name", "thread", COLUMN_NAME},
        {0},
    },
    fill_threads,
    explain_no_thread_time,
    .sums = true,
};

static struct words say_value(const char *name, int64_t value)
{
    return text_ends(name, "_bytes") ? say_bytes(value) : text_ends(name, "_ns") ? say_time(value) : say_count(value);
}

static void fill_counters(struct table *table, const struct view *view)
{
    counter_sums sums = counters_sum(view);
    array_each (sum, &sums) {
        const char *name = trace_text(view->trace, sum->name);
        table_text(table, name);
        table_integer_or_null(table, sum->thread, trace_process_of(view->trace, sum->thread)->pid);
        table_integer(table, sum->first);
        table_integer(table, sum->last);
        table_integer(table, sum->peak);
        table_real(table, sum->mean);
        if (sum->first == sum->last && sum->last == sum->peak)
            table_text(table, say_value(name, sum->last).text);
        else
            table_format(table, "%s to %s%s%s", say_value(name, sum->first).text, say_value(name, sum->last).text,
                         sum->peak > sum->last ? ", at most " : "",
                         sum->peak > sum->last ? say_value(name, sum->peak).text : "");
    }
    table_sort(table, NULL);
    array_free(&sums);
}

static char *explain_no_counters(const struct view *view)
{
    return xstrdup(view->trace->counters.count ? "none had been read yet in this range"
                                               : "the job ended before they were first read");
}

const struct table_kind counters_table = {
    "counters",
    "the container's limits and use, and each process's memory and I/O",
    (const struct column[]){
        {"name", "counter", COLUMN_NAME},
        {"pid", "pid", COLUMN_ID},
        {"first", NULL, COLUMN_COUNT},
        {"last", NULL, COLUMN_COUNT},
        {"max", NULL, COLUMN_COUNT},
        {"mean", NULL, COLUMN_REAL},
        {"course", "from first to last", COLUMN_TEXT},
        {0},
    },
    fill_counters,
    explain_no_counters,
    .sums = false,
};
