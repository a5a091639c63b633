/* The first lines of the summary: the job, its steps, its GPUs and its CPUs. */
#include "analysis/captured.h"
#include "analysis/counters.h"
#include "analysis/estimate.h"
#include "analysis/explain.h"
#include "analysis/per_step.h"
#include "analysis/thread_time.h"
#include "analysis/words.h"
#include "base/clock.h"
#include "base/memory.h"
#include "cli/summary/parts.h"

#include <math.h>

enum {
    MOST_GPUS = 4,
    MOST_CAUSES = 3,
};

static void print_capture(const struct summary *summary)
{
    const struct view *view = summary->view;
    int64_t captured = view_captured_time(view);
    if (!captured && view_span(view) == view->trace->duration && view->trace->captures.count)
        summary_line(summary, "Captured", "nothing; %s", EXPLAIN_NEVER_CAPTURED);
    if (captured == view_span(view) || (!captured && view_span(view) == view->trace->duration))
        return;
    summary_line(summary, "Captured", "%s, or %s of that; %s", say_time(captured).text,
                 say_share(share_of(captured, view_span(view))).text,
                 view_is_estimated(view)
                     ? "capture rested between windows, so counts and totals are estimates"
                 : view->trace->captures.count ? "capture was paused for the rest"
                                               : "the flight recorder kept only the end");
}

/* The worst process, since its delay is the job's. */
static void print_own_cost(const struct summary *summary)
{
    const struct trace *trace = summary->view->trace;
    const struct counter_row *worst = NULL;
    array_each (row, &trace->counters)
        if ((!worst || row->value > worst->value) &&
            text_equal(trace_text(trace, row->event.name), "profiler.cost_ns"))
            worst = row;
    if (!worst)
        return;
    const struct process_row *process = trace_process_of(trace, worst->event.thread);
    double share = share_of(worst->value, (process->end ?: trace->duration) - process->start);
    summary_line(summary, "Overhead", "cprof took %s %s of %s%s", share < 0.001 ? "under" : "about",
                 say_share(share < 0.001 ? 0.001 : share).text,
                 trace->processes.count > 2 ? "the busiest process's time" : "the job's time",
                 share >= 0.05 && !view_is_estimated(summary->view) ? "; --overhead=2% would hold it down"
                                                                    : "");
}

static void print_job(const struct summary *summary)
{
    const struct view *view = summary->view;
    const struct trace *trace = view->trace;
    auto_free char *command = text_shorten(json_text(trace->manifest, "command"), summary->width - 10);
    auto_free char *ending = explain_ending(trace, trace_root(trace));
    summary_line(summary, "Job", "%s", command);
    summary_line(summary, "Wall", "%s; it %s", say_time(trace->duration).text, ending);
    if (view_span(view) < trace->duration)
        summary_line(summary, "Shown", "%s, from %s to %s", say_time(view_span(view)).text,
                     say_time(view_start(view)).text, say_time(view_end(view)).text);
    print_capture(summary);
    if (view->to > trace->held_until)
        summary_line(summary, "Large",
                     "the sums below cover all of it, but steps, GPU use and findings only the part "
                     "up to %s; --range picks another",
                     say_time(trace->held_until).text);
}

static void print_steps(const struct summary *summary)
{
    const struct trace *trace = summary->view->trace;
    const struct steady_steps *steady = &summary->findings.steps;
    if (!steady->count)
        return;
    buffer line = {0};
    buffer_format(&line, "%s, median %s", say_count((int64_t)steady->count).text,
                  say_time(steady->median).text);
    if (steady->first == trace->steps.items + trace->warm_up_steps && trace_is_wholly_captured(trace) &&
        trace->warm_up_steps)
        buffer_format(&line, ", after %s of start-up and %zu warm-up step%s of %s",
                      say_time(trace->steps.items->start).text, trace->warm_up_steps,
                      trace->warm_up_steps == 1 ? "" : "s",
                      say_time(steady->first->start - trace->steps.items->start).text);
    summary_line(summary, "Steps", "%s", line.items);
    auto_free char *why = step_explain(summary->view, steady->slowest);
    if (steady->count > 1)
        summary_line(summary, "", "slowest %s (step %td)%s%s", say_time(step_time(steady->slowest)).text,
                     steady->slowest - trace->steps.items + 1, *why ? ": " : "", why);
    array_free(&line);
}

static int64_t busy_within(const struct gpu_use *gpu, struct span window)
{
    int64_t busy = 0;
    array_each (stretch, &gpu->stretches)
        busy += later(0, earlier(stretch->end, window.end) - later(stretch->start, window.start));
    return busy;
}

static void print_idle_causes(const struct summary *summary)
{
    const struct idle *idle = &summary->findings.idle;
    buffer line = {0};
    bool said[IDLE_CAUSE_COUNT] = {0};
    for (int count = 0; count < MOST_CAUSES; count++) {
        int worst = -1;
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            if (!said[cause] && (worst < 0 || idle->by_cause[cause] > idle->by_cause[worst]))
                worst = cause;
        said[worst] = true;
        double share = share_of(idle->by_cause[worst], idle->total);
        if (share >= 0.01)
            buffer_format(&line, "%s%s %s", line.count ? ", " : "", idle_cause_names[worst],
                          say_share(share).text);
    }
    if (line.count)
        summary_line(summary, "", "its idle time%s: %s", summary->findings.steps.count ? " in steps" : "",
                     line.items);
    array_free(&line);
}

static void print_gpus(const struct summary *summary)
{
    struct view held = view_held(summary->view);
    gpu_uses gpus = gpu_uses_find(&held);
    int64_t captured = view_captured_time(&held);
    for (size_t i = 0; i < gpus.count && i < MOST_GPUS; i++) {
        const struct gpu_use *gpu = &gpus.items[i];
        const struct view *steady = &summary->findings.view;
        int64_t busy = busy_within(gpu, view_window(&held));
        auto_free char *label = text_format("GPU %u", gpu->device);
        auto_free char *name = text_shorten(gpu->row ? trace_text(held.trace, gpu->row->name) : "", 40);
        auto_free char *in_steps =
            text_format(", %s of the steps",
                        say_share(share_of(busy_within(gpu, view_window(steady)), view_span(steady))).text);
        summary_line(summary, label, "%s%sbusy %s: %s of the %s time%s", name, *name ? ", " : "",
                     say_time(busy).text, say_share(share_of(busy, captured)).text,
                     captured < view_span(&held) ? "captured" : "wall",
                     summary->findings.steps.count ? in_steps : "");
    }
    if (gpus.count > MOST_GPUS)
        summary_line(summary, "", "and %zu more: see --report devices", gpus.count - MOST_GPUS);
    if (gpus.count) {
        print_idle_causes(summary);
    } else {
        auto_free char *why = explain_no_gpu_work(&held);
        summary_line(summary, "GPU", "%s", why);
    }
    gpu_uses_free(&gpus);
}

/* Whether the job stood in line for CPUs that it was not using itself, with no quota to blame. */
static bool is_crowded_out(const struct summary *summary, const struct thread_time *main, double cpus_used)
{
    const cJSON *host = cJSON_GetObjectItem(summary->view->trace->manifest, "host");
    double cpus = cJSON_GetNumberValue(cJSON_GetObjectItem(host, "cpus"));
    return main->runnable > SECOND && share_of(main->runnable, thread_time_total(main)) > 0.3 &&
           cpus_used < fmin(cpus / 2, 1) && cpus > 0 &&
           counter_course(summary->view, "cpu.throttled_ns").gain <= 0;
}

static void print_cpus(const struct summary *summary)
{
    const struct view *view = summary->view;
    const struct trace *trace = view->trace;
    struct view everyone = *view;
    everyone.filters_on &= ~(1u << FILTER_IDLE_THREADS);
    auto_free struct thread_time *times = thread_times(&everyone);
    double running = 0, gil = 0;
    int64_t contenders = 0;
    for (size_t id = 0; id < trace->threads.count; id++) {
        running += (double)(times[id].running + times[id].gpu_wait);
        if (share_of(times[id].gil, view_span(view)) >= 0.1) {
            gil += (double)times[id].gil;
            contenders++;
        }
    }
    /* Threads are still watched while capture rests, but not while it is paused. */
    int64_t watched = view_is_estimated(view) ? view_span(view) : view_captured_time(view);
    if (running <= 0 || running > (double)INT64_MAX / 2 || !watched)
        return;
    buffer line = {0};
    buffer_format(&line, "%s, or %.2f CPUs on average", say_time((int64_t)running).text,
                  running / (double)watched);
    int64_t quota = counter_course(view, "cpu.quota_millicores").last;
    if (quota > 0)
        buffer_format(&line, " of a quota of %g", (double)quota / 1000);
    if (trace->processes.count > 2)
        buffer_format(&line, ", in %s processes", say_count((int64_t)trace->processes.count - 1).text);
    summary_line(summary, "CPU", "%s", line.items);

    const struct thread_time *main = &times[host_of(trace)->main_thread];
    const struct {
        const char *state;
        int64_t time;
    } parts[] = {{"running", main->running},
                 {"waiting for the GPU", main->gpu_wait},
                 {"waiting for a CPU", main->runnable},
                 {"waiting for the GIL", main->gil},
                 {"blocked", main->blocked}};
    line.count = 0;
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (share_of(parts[i].time, thread_time_total(main)) >= 0.01)
            buffer_format(&line, "%s%s %.0f%%", line.count ? ", " : "", parts[i].state,
                          100 * share_of(parts[i].time, thread_time_total(main)));
    if (line.count && text_equal(main->source, "schedule"))
        summary_line(summary, "", "main thread: %s%s", line.items,
                     is_crowded_out(summary, main, running / (double)watched)
                         ? "; other programs had the CPUs, so times here are too long"
                         : "");
    if (contenders > 1 && gil < (double)INT64_MAX / 2)
        summary_line(summary, "",
                     "%s threads waited %s in all for the GIL; only processes run Python side by side",
                     say_count(contenders).text, say_time((int64_t)gil).text);
    array_free(&line);
}

/* Only what came close to its limit. */
static void print_limit(const struct summary *summary, const char *label, const char *used, const char *limit,
                        const char *remedy)
{
    int64_t peak = counter_course(summary->view, used).peak, most = counter_course(summary->view, limit).last;
    if (share_of(peak, most) >= 0.9)
        summary_line(summary, label, "reached %s of %s; %s", say_bytes(peak).text, say_bytes(most).text,
                     remedy);
}

void summary_print_overview(const struct summary *summary)
{
    print_job(summary);
    print_steps(summary);
    print_gpus(summary);
    summary_print_gpu_notes(summary);
    print_cpus(summary);
    print_own_cost(summary);
    print_limit(summary, "Memory", "memory.used_bytes", "memory.limit_bytes",
                "that is the container's limit, and counts cached files too");
    print_limit(summary, "/dev/shm", "shm.used_bytes", "shm.size_bytes",
                "a DataLoader's workers die when it is full: raise it with docker --shm-size");
    int64_t kills = counter_course(summary->view, "memory.oom_kills").gain;
    if (kills > 0)
        summary_line(summary, "Memory", "the container ran out, and the kernel killed %s process%s",
                     say_count(kills).text, kills == 1 ? "" : "es");
}
