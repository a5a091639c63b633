/* The `threads` table. */
#include "analysis/explain.h"
#include "analysis/table.h"
#include "analysis/thread_time.h"
#include "base/memory.h"

static void fill_threads(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    auto_free struct thread_time *times = thread_times(view);
    array_each (thread, &trace->threads) {
        const struct thread_time *time = &times[thread->id];
        if (!thread->id || view_applies(view, view->thread_marks[thread->id]))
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
