/* The `sampling` table: for each process, the sample rate asked for and the rate achieved. */
#include "analysis/explain.h"
#include "analysis/table.h"
#include "analysis/tally.h"
#include "analysis/thread_time.h"
#include "base/clock.h"
#include "base/memory.h"

struct coverage {
    struct tally samples;
    int64_t running;
};

static void fill_sampling(struct table *table, const struct view *filtered)
{
    /* A sample that a filter hides was taken all the same. */
    struct view view = *filtered;
    view.filters_on = 0;
    const struct trace *trace = view.trace;
    auto_free struct coverage *coverage = xcalloc(trace->processes.count, sizeof *coverage);
    for (struct tally_cursor at = view_tallies(&view, TABLE_SAMPLES); tally_next(&at);) {
        const struct sample_row *sample = at.row;
        if (sample->use & SAMPLE_CPU)
            tally_add(&coverage[trace_process_of(trace, sample->event.thread)->id].samples, at.tally);
    }
    auto_free struct thread_time *times = thread_times(&view);
    array_each (thread, &trace->threads)
        coverage[thread->process].running += times[thread->id].running + times[thread->id].gpu_wait;

    const cJSON *asked = cJSON_GetObjectItem(trace->manifest, "sample_rate_hz");
    array_each (process, &trace->processes) {
        const struct coverage *own = &coverage[process->id];
        int64_t running = own->running ?: own->samples.total;
        if (!process->id || running <= 0)
            continue;
        table_integer(table, process->pid);
        table_integer(table, cJSON_IsNumber(asked) ? asked->valueint : 0);
        table_real(table, (double)own->samples.count * SECOND / running);
        table_integer(table, own->samples.count);
        table_integer(table, own->samples.total);
        table_integer(table, running);
        table_text(table, trace_text(trace, process->command));
    }
    table_sort(table, "running_ns");
}

const struct table_kind sampling_table = {
    "sampling",
    "samples a second of CPU time, as asked for and as achieved",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"asked_hz", "asked", COLUMN_COUNT},
        {"achieved_hz", "achieved", COLUMN_REAL},
        {"count", "samples", COLUMN_COUNT},
        {"sampled_ns", "standing for", COLUMN_TIME},
        {"running_ns", "CPU time", COLUMN_TIME},
        {"command", "command", COLUMN_NAME},
        {0},
    },
    fill_sampling,
    explain_no_cpu_samples,
    .sums = true,
};
