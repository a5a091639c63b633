/* Faults in how the job drives its GPU. */
#include "analysis/findings/checks.h"
#include "analysis/gpu/ownership.h"
#include "base/clock.h"
#include "base/memory.h"

enum {
    MEMORY_PAGEABLE = 1, /* CUPTI's number */
    /* The driver takes a smaller copy at once, and pinning it gains nothing. */
    SMALL_COPY = 64 << 10,
};

/* Calls of one kind, and where they were made. */
struct calls {
    int64_t count, time;
    struct map places, threads;
    struct span longest;
};

static void add_call(struct calls *calls, const struct trace *trace, const struct event *call, int64_t time)
{
    struct place place = host_place(host_of(trace), call->thread, DOING_WAIT_FOR_GPU, event_span(call));
    place.name = place.name ?: call->name;
    calls->count++;
    calls->time += time;
    map_at(&calls->places, place_key(place))->value += time + 1;
    map_at(&calls->threads, trace->threads.items[call->thread].process);
    if (call->duration > calls->longest.end - calls->longest.start)
        calls->longest = event_span(call);
}

/* Turns the sums into those of one process, since processes lose their time side by side. Returns the place.
 */
static struct place finish_calls(struct calls *calls, const struct trace *trace)
{
    struct place place = place_heaviest(trace, &calls->places);
    calls->count /= later((int64_t)calls->threads.count, 1);
    calls->time /= later((int64_t)calls->threads.count, 1);
    map_free(&calls->places);
    map_free(&calls->threads);
    return place;
}

void check_pageable_copy(struct findings *findings)
{
    const struct view *view = &findings->view;
    struct calls calls = {0};
    double bytes = 0, copies = 0;
    array_each (copy, &view->trace->copies) {
        if ((copy->source_memory == MEMORY_PAGEABLE) == (copy->destination_memory == MEMORY_PAGEABLE) ||
            copy->bytes <= SMALL_COPY || !view_shows(view, &copy->event))
            continue;
        const struct api_row *launch = gpu_launch_of(view->trace, (const struct gpu_work *)copy);
        const struct event *call = launch ? &launch->event : &copy->event;
        /* The call also waits for the work before it, which is not the copy's fault: 1 GB/s bounds its part.
         */
        add_call(&calls, view->trace, call,
                 later(view_time(view, &copy->event), earlier(call->duration, copy->bytes)));
        bytes += (double)copy->bytes;
        copies++;
    }
    struct place place = finish_calls(&calls, view->trace);
    if (calls.count >= 3 && costs_share(findings, calls.time, 0.002))
        finding_add(
            findings, "pageable-copy", calls.time, place, calls.longest,
            text_format("copies of %s each, %s, used pageable memory and held up the thread for %s",
                        say_bytes((int64_t)(bytes / copies / 2) * 2).text,
                        say_count_per_step(findings, calls.count).text,
                        say_time_per_step(findings, calls.time).text),
            xstrdup("give the DataLoader pin_memory=True (or call tensor.pin_memory()), and copy with "
                    ".to(device, non_blocking=True)"));
}

void check_frequent_sync(struct findings *findings)
{
    const struct view *view = &findings->view;
    const struct idle *idle = &findings->idle;
    if (!idle->gpus.count)
        return;
    struct calls calls = {0};
    for (size_t id = 0; id < view->trace->threads.count; id++)
        array_each (wait, &host_of(view->trace)->threads[id].waits)
            if (view_shows(view, &(*wait)->event))
                add_call(&calls, view->trace, &(*wait)->event, view_time(view, &(*wait)->event));
    struct place place = finish_calls(&calls, view->trace);
    int64_t cost = idle->drained / (int64_t)idle->gpus.count, steps = (int64_t)findings->steps.count;
    /* While a greater fault starves the GPU a wait costs little, but it will once that is cured. */
    bool habitual = steps >= 3 && calls.count >= steps && cost > 0 && idle->total > idle->busy;
    if (habitual || (calls.count >= later(steps / 2, steps ? 3 : 20) && costs_share(findings, cost, 0.01)))
        finding_add(
            findings, "frequent-sync", cost, place, calls.longest,
            text_format("waits for the GPU, %s, emptied its queue and left it idle for %s",
                        say_count_per_step(findings, calls.count).text,
                        say_time_per_step(findings, cost).text),
            xstrdup("keep .item(), .cpu(), print(tensor) and 'if tensor' out of the step: sum on the GPU and "
                    "read every 50 steps or so; copy with non_blocking=True"));
}

void check_launch_bound(struct findings *findings)
{
    const struct idle *idle = &findings->idle;
    int64_t launches = 0, gpus = (int64_t)idle->gpus.count, between = idle->by_cause[IDLE_PYTHON];
    array_each (gpu, &idle->gpus)
        launches += gpu->count;
    /* Long pauses between few launches are the job's own Python, which the hottest lines show. */
    if (launches < 100 || between < idle->busy / 2 || between / launches > 500 * MICROSECOND ||
        !costs_share(findings, between / gpus, 0.2))
        return;
    const struct idle_sum *worst = idle_worst(idle, IDLE_PYTHON);
    finding_add(
        findings, "launch-bound", between / gpus, worst->place, worst->longest,
        text_format("launches, %s, gave the GPU %s of work each and then left it idle for %s",
                    say_count_per_step(findings, launches / gpus).text, say_time(idle->busy / launches).text,
                    say_time(between / launches).text),
        xstrdup("launch fewer, larger kernels: a larger batch, torch.compile(mode=\"reduce-overhead\") or "
                "CUDA graphs, and fused=True in the optimizer"));
}

void check_allocator_churn(struct findings *findings)
{
    const struct view *view = &findings->view;
    const struct trace *trace = view->trace;
    enum {
        UNSEEN,
        OTHER,
        TAKES,
        RETURNS
    };
    auto_free uint8_t *kinds = xcalloc(intern_limit(&trace->strings), 1);
    auto_free int64_t *counted_until = xcalloc(trace->threads.count, sizeof *counted_until);
    struct calls calls = {0};
    int64_t taken_again = 0;
    bool returned = false;
    array_each (call, &trace->api) {
        const struct event *event = &call->event;
        const char *name = kinds[event->name] ? NULL : trace_text(trace, event->name);
        if (name)
            kinds[event->name] = !api_allocates(name)                              ? OTHER
                                 : strstr(name, "Free") || strstr(name, "Release") ? RETURNS
                                                                                   : TAKES;
        if (kinds[event->name] == OTHER || !view_shows(view, event) ||
            event->start < counted_until[event->thread])
            continue;
        counted_until[event->thread] = event_end(event);
        add_call(&calls, trace, event, view_time(view, event));
        /* Taking all at the start and returning all at the end is no churn. */
        taken_again += returned && kinds[event->name] == TAKES;
        returned = kinds[event->name] == RETURNS;
    }
    struct place place = finish_calls(&calls, trace);
    if (taken_again >= (findings->steps.count ? 3 : 10) && costs_share(findings, calls.time, 0.02))
        finding_add(
            findings, "allocator-churn", calls.time, place, calls.longest,
            text_format("calls such as cudaMalloc and cudaFree, %s, took %s",
                        say_count_per_step(findings, calls.count).text,
                        say_time_per_step(findings, calls.time).text),
            xstrdup(
                "take torch.cuda.empty_cache() out of the loop and reuse buffers; if memory is nearly full, "
                "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True or shrink the batch"));
}

/* How much more NVML says that a GPU was in use than the job's own work explains, from 0 to 1. */
static double foreign_use(const struct view *view, const struct gpu_use *gpu)
{
    const struct trace *trace = view->trace;
    double sum = 0, count = 0, most_processes = 0;
    array_each (row, &trace->gpu_metrics) {
        if (!gpu->row || row->uuid != gpu->row->uuid || !view_shows(view, &row->event))
            continue;
        const char *name = trace_text(trace, row->event.name);
        if (text_equal(name, "processes") && (double)row->thousandths / 1000 > most_processes)
            most_processes = (double)row->thousandths / 1000;
        if (text_equal(name, "utilisation")) {
            sum += (double)row->thousandths / 1e5;
            count++;
        }
    }
    double own = 0;
    array_each (row, &trace->devices)
        own += gpu->row && row->uuid == gpu->row->uuid;
    return count >= 10 && most_processes > own ? sum / count - share_of(gpu->busy, view_span(view)) : 0;
}

void check_gpu_shared(struct findings *findings)
{
    const struct view *view = &findings->view;
    const struct idle *idle = &findings->idle;
    if (!idle->gpus.count)
        return;
    struct gpu_sharing sharing =
        view->trace->gpu_switches.count ? gpu_sharing_of(view) : (struct gpu_sharing){0};
    int64_t cost =
        (sharing.elapsed - sharing.held + idle->by_cause[IDLE_OTHER_PROCESS]) / (int64_t)idle->gpus.count;
    const char *advice =
        "find it with nvidia-smi on the host, and ask for a GPU or a MIG slice of your own; until "
        "then kernel times here are too long";
    if (costs_share(findings, cost, 0.05)) {
        finding_add(findings, "gpu-shared", cost, (struct place){0},
                    sharing.worst ? event_span(sharing.worst) : (struct span){0},
                    text_format("another process held the GPU for %s while the job had work for it",
                                say_time_per_step(findings, cost).text),
                    xstrdup(advice));
        return;
    }
    array_each (gpu, &idle->gpus) {
        double foreign = sharing.elapsed ? 0 : foreign_use(view, gpu);
        if (foreign < 0.3 || foreign > 1)
            continue;
        /* Two processes take turns, so at worst the job's kernels lasted twice as long. */
        finding_add(
            findings, "gpu-shared", gpu->busy / 2, (struct place){0}, (struct span){0},
            text_format("GPU %u has another process, and was in use for %s more of the time than the job's "
                        "own work explains",
                        gpu->device, say_share(foreign).text),
            xstrdup(advice));
        return;
    }
}
