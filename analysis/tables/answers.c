/* The tables that say where the time went: steps and gpu-idle. */
#include "analysis/captured.h"
#include "analysis/explain.h"
#include "analysis/idle.h"
#include "analysis/per_step.h"
#include "analysis/steps.h"
#include "analysis/table.h"
#include "analysis/words.h"
#include "base/memory.h"

/* When the GPU that the steps' process used most was busy. */
static spans busy_spans(const struct view *view)
{
    const struct trace *trace = view->trace;
    gpu_uses gpus = gpu_uses_find(view);
    const struct gpu_use *chosen = gpus.items;
    array_each (gpu, &gpus)
        if (trace_process_of(trace, gpu->stretches.items->first->event.thread) ==
                trace_process_of(trace, trace->step_thread) &&
            (gpu->busy > chosen->busy ||
             trace_process_of(trace, chosen->stretches.items->first->event.thread) !=
                 trace_process_of(trace, trace->step_thread)))
            chosen = gpu;
    spans busy = {0};
    for (size_t i = 0; chosen && i < chosen->stretches.count; i++)
        spans_add(&busy, chosen->stretches.items[i].start, chosen->stretches.items[i].end);
    gpu_uses_free(&gpus);
    return busy;
}

static void add_time_within(struct table *table, const spans *set, const struct step *step)
{
    if (set->count)
        table_integer(table, spans_time(set, (struct span){step->start, step->end}));
    else
        table_null(table);
}

static void fill_steps(struct table *table, const struct view *view)
{
    const struct trace *trace = view->trace;
    if (!trace->steps.count)
        return;
    const struct host_thread *thread = &host_of(trace)->threads[trace->step_thread];
    struct steady_steps steady = steps_steady(view);
    spans busy = busy_spans(view), uncaptured = uncaptured_spans(trace);
    array_each (step, &trace->steps) {
        if (step->start < view->from || step->end > view->to ||
            spans_time(&uncaptured, (struct span){step->start, step->end}))
            continue;
        size_t index = step - trace->steps.items;
        auto_free char *why = step == steady.slowest ? step_explain(view, step) : NULL;
        table_integer(table, index + 1);
        table_integer(table, step->start);
        table_integer(table, step->end);
        table_integer(table, step_time(step));
        add_time_within(table, &busy, step);
        add_time_within(table, &thread->doing[DOING_DATA], step);
        table_integer(table, index < trace->warm_up_steps);
        table_integer(table, step == steady.slowest);
        table_format(table, "%s%s%s",
                     index < trace->warm_up_steps ? "warm-up"
                     : why                        ? "slowest"
                                                  : "",
                     why && *why ? ": " : "", why ?: "");
    }
    array_free(&busy);
    array_free(&uncaptured);
}

static char *explain_no_steps(const struct view *view)
{
    return xstrdup(view->trace->steps.count
                       ? "no step lies wholly in the range and in what was captured"
                       : "no optimizer or DataLoader ran repeatedly; put the body of your loop in "
                         "torch.profiler.record_function(\"step\") or an NVTX range of that name");
}

const struct table_kind steps_table = {
    "steps",
    "each pass of the main loop",
    (const struct column[]){
        {"step", "step", COLUMN_ID},
        {"start_ns", "start", COLUMN_TIME},
        {"end_ns", NULL, COLUMN_TIME},
        {"duration_ns", "lasted", COLUMN_TIME},
        {"gpu_busy_ns", "GPU busy", COLUMN_TIME},
        {"data_wait_ns", "data wait", COLUMN_TIME},
        {"warm_up", NULL, COLUMN_FLAG},
        {"slowest", NULL, COLUMN_FLAG},
        {"note", "note", COLUMN_TEXT},
        {0},
    },
    fill_steps,
    explain_no_steps,
    .sums = false,
};

static void fill_gpu_idle(struct table *table, const struct view *view)
{
    struct idle idle = idle_find(view);
    array_each (sum, &idle.sums) {
        const struct frame_row *frame = &view->trace->frames.items[sum->place.frame];
        auto_free char *where = place_text(view->trace, sum->place);
        table_integer(table, sum->time);
        table_real(table, share_of(sum->time, idle.total));
        table_integer(table, sum->count);
        table_text(table, idle_cause_names[sum->cause]);
        table_text(table, where);
        table_text(table, trace_text(view->trace, frame->file));
        table_integer_or_null(table, frame->id, frame->line);
        table_integer(table, sum->longest.start);
        table_integer(table, sum->longest.end);
    }
    table_sort(table, "total_ns");
    idle_free(&idle);
}

static char *explain_no_idle(const struct view *view)
{
    gpu_uses gpus = gpu_uses_find(view);
    bool any = gpus.count;
    gpu_uses_free(&gpus);
    return any ? xstrdup("the GPU was never idle") : explain_no_gpu_work(view);
}

const struct table_kind gpu_idle_table = {
    "gpu-idle",
    "why the GPU had nothing to do",
    (const struct column[]){
        {"total_ns", "idle", COLUMN_TIME},
        {"share", "share", COLUMN_SHARE},
        {"count", "times", COLUMN_COUNT},
        {"cause", "cause", COLUMN_TEXT},
        {"where", "where", COLUMN_NAME},
        {"file", NULL, COLUMN_TEXT},
        {"line", NULL, COLUMN_ID},
        {"start_ns", NULL, COLUMN_TIME},
        {"end_ns", NULL, COLUMN_TIME},
        {0},
    },
    fill_gpu_idle,
    explain_no_idle,
    .sums = false,
};
