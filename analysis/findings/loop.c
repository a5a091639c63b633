/* Faults of the training loop, which show with or without a GPU. */
#include "analysis/findings/checks.h"
#include "base/clock.h"
#include "base/memory.h"

#define LONGEST_SAMPLE (20 * MILLISECOND)

/* The thread with the most time in one kind of work. */
static uint32_t busiest_at(const struct view *view, enum doing doing, bool main_only, int64_t *time)
{
    const struct trace *trace = view->trace;
    uint32_t busiest = 0;
    *time = 0;
    for (size_t id = 1; id < trace->threads.count; id++) {
        if (main_only && id != host_of(trace)->main_thread &&
            trace->threads.items[id].tid != trace_process_of(trace, id)->pid)
            continue;
        int64_t own = spans_time(&host_of(trace)->threads[id].doing[doing], view_window(view));
        if (own > *time) {
            *time = own;
            busiest = id;
        }
    }
    return busiest;
}

/* The user's line on which a process's children, its loader's workers, spent the most time. */
static struct place busiest_worker_line(const struct view *view, uint32_t thread, size_t *workers)
{
    const struct trace *trace = view->trace;
    const struct host *host = host_of(trace);
    auto_free bool *fetches = xcalloc(trace->stacks.count, sizeof *fetches);
    for (size_t id = 1; id < trace->stacks.count; id++)
        fetches[id] = fetches[trace->stacks.items[id].parent] ||
                      text_ends(trace_text(trace, trace_frame_of(trace, id)->file), "_utils/fetch.py");
    struct map lines = {0}, processes = {0};
    array_each (sample, &trace->samples) {
        if (!fetches[sample->stack] || !view_shows(view, &sample->event))
            continue;
        map_at(&lines, place_key((struct place){.frame = host->own_frame[sample->stack]}))->value +=
            view_time(view, &sample->event);
        if (sample->event.thread != thread)
            map_at(&processes, trace->threads.items[sample->event.thread].process);
    }
    struct place place = place_heaviest(trace, &lines);
    *workers = processes.count;
    map_free(&lines);
    map_free(&processes);
    return place;
}

static const char *loader_advice(const struct trace *trace, uint32_t thread)
{
    array_each (op, &trace->ops)
        if (op->event.thread == thread && text_starts(trace_text(trace, op->event.name), LOADER_SCOPE))
            return strstr(trace_text(trace, op->event.name), "SingleProcess")
                       ? "give the DataLoader num_workers=4 or so; it now makes batches in the training "
                         "process"
                       : "raise the DataLoader's num_workers if CPUs are free, or make each sample cheaper "
                         "(decode once and cache, transform whole batches)";
    return "make batches ahead of time, as a DataLoader does with more num_workers, or make each one cheaper";
}

/* The waits for a first batch from workers that had only just been started, as at each epoch. */
static int64_t wait_for_new_workers(const struct view *view, uint32_t thread)
{
    const struct trace *trace = view->trace;
    const spans *waits = &host_of(trace)->threads[thread].doing[DOING_DATA];
    uint32_t own = trace->threads.items[thread].process;
    spans firsts = {0};
    array_each (worker, &trace->processes) {
        /* A fork server stands between. */
        bool is_ours = worker->parent == own || trace->processes.items[worker->parent].parent == own;
        const struct span *first = is_ours ? spans_after(waits, worker->start) : NULL;
        if (first && (!worker->end || worker->end >= first->end))
            spans_add(&firsts, first->start, first->end);
    }
    spans_tidy(&firsts);
    int64_t time = spans_time(&firsts, view_window(view));
    array_free(&firsts);
    return time;
}

void check_slow_loader(struct findings *findings)
{
    const struct trace *trace = findings->view.trace;
    const struct idle *idle = &findings->idle;
    int64_t waited;
    uint32_t thread = busiest_at(&findings->view, DOING_DATA, true, &waited);
    /* A wait that the GPU's queue outlasts costs nothing. */
    int64_t cost = idle->gpus.count ? idle->by_cause[IDLE_DATA] / (int64_t)idle->gpus.count : waited;
    if (!costs_share(findings, cost, 0.1))
        return;
    if (!thread) {
        const struct idle_sum *worst = idle_worst(idle, IDLE_DATA);
        finding_add(findings, "slow-loader", cost, worst->place, worst->longest,
                    text_format("the GPU stood idle for %s until the next batch was copied to it",
                                say_time_per_step(findings, cost).text),
                    xstrdup(loader_advice(trace, thread)));
        return;
    }
    struct span longest =
        spans_longest(&host_of(trace)->threads[thread].doing[DOING_DATA], view_window(&findings->view));
    size_t workers;
    struct place maker = busiest_worker_line(&findings->view, thread, &workers);
    struct place place =
        maker.frame && !workers ? maker : host_place(host_of(trace), thread, DOING_DATA, longest);
    auto_free char *line = place_text(trace, maker);
    buffer evidence = {0};
    buffer_format(&evidence, "the loop waited %s for its next batch",
                  say_time_per_step(findings, waited).text);
    int64_t starting = wait_for_new_workers(&findings->view, thread);
    bool restarts = starting > waited / 2;
    if (restarts)
        buffer_format(&evidence, ", %s of it for newly started workers",
                      say_share(share_of(starting, waited)).text);
    else if (workers)
        buffer_format(&evidence, ", which the workers made mostly at %s", line);
    finding_add(findings, "slow-loader", cost, place, longest, buffer_take(&evidence),
                xstrdup(restarts
                            ? "give the DataLoader persistent_workers=True and make it only once, so that "
                              "its workers outlive an epoch"
                            : loader_advice(trace, thread)));
}

/* In how many steps after the first a thread compiled. */
static int64_t steps_that_compile(const struct view *view, const spans *compiling)
{
    int64_t count = 0;
    array_each (step, &view->trace->steps) {
        if (step == view->trace->steps.items || step->start < view->from || step->end > view->to)
            continue;
        /* The last sample of the step before stands for time that may reach into this one. */
        int64_t overhang = spans_hold(compiling, step->start - 1) ? LONGEST_SAMPLE : 0;
        count += spans_time(compiling, (struct span){earlier(step->start + overhang, step->end),
                                                     step->end}) >= MILLISECOND;
    }
    return count;
}

/* How often one line of the user's came back to the compiler. Each graph break compiles too, at its own line.
 */
static int64_t returns_to_compiler(const struct view *view, uint32_t thread)
{
    const struct host *host = host_of(view->trace);
    struct map times = {0};
    int64_t most = 0;
    bool was_compiling = false;
    array_each (each, &host->threads[thread].samples) {
        const struct sample_row *sample = *each;
        bool compiling = spans_hold(&host->threads[thread].doing[DOING_COMPILATION], sample->event.start);
        if (compiling && !was_compiling && view_shows(view, &sample->event))
            most = later(most, (int64_t)map_at(&times, host->own_frame[sample->stack])->value++);
        was_compiling = compiling;
    }
    map_free(&times);
    return most;
}

void check_recompilation(struct findings *findings)
{
    /* Steps that compile look like warm-up, so here only the first step is. */
    struct view judged = findings->view, *view = &judged;
    const struct trace *trace = view->trace;
    if (findings->steps.count && findings->steps.first == trace->steps.items + trace->warm_up_steps)
        judged.from = trace->steps.items->end;
    const struct host *host = host_of(trace);
    int64_t time;
    uint32_t thread = busiest_at(view, DOING_COMPILATION, false, &time);
    const spans *compiling = &host->threads[thread].doing[DOING_COMPILATION];
    if (!costs_share(findings, time, 0.02))
        return;
    /* torch.compile compiles a second time by design, to make a shape dynamic. */
    int64_t again =
        findings->steps.count ? steps_that_compile(view, compiling) : returns_to_compiler(view, thread);
    if (again < 2)
        return;
    struct span longest = spans_longest(compiling, view_window(view));
    finding_add(
        findings, "recompilation", findings->steps.count ? time : time / (again + 1) * again,
        host_place(host, thread, DOING_COMPILATION, longest), longest,
        text_format(findings->steps.count
                        ? "the compiler ran again in %s steps after the first, for %s in all"
                        : "one line came back to the compiler %s times, for %s in all",
                    say_count(again).text, say_time(time).text),
        xstrdup("run with TORCH_LOGS=recompiles to see what changes; pad inputs to a few shapes, or pass "
                "dynamic=True to torch.compile"));
}

struct exposure {
    int64_t exposed, total;
    struct span longest;
    uint32_t process;
};

/* Takes over both sets. */
static void weigh_exposure(const struct view *view, uint32_t process, spans *talking, spans *working,
                           struct exposure *worst)
{
    spans_tidy(talking);
    spans_tidy(working);
    struct span window = view_window(view);
    int64_t exposed = spans_time_outside(talking, working, window);
    if (exposed > worst->exposed)
        *worst =
            (struct exposure){exposed, spans_time(talking, window), spans_longest(talking, window), process};
    array_free(talking);
    array_free(working);
}

/* NCCL's kernels, beside the other kernels of the same process. */
static void expose_kernels(const struct view *view, struct exposure *worst)
{
    const struct trace *trace = view->trace;
    auto_free bool *talks = xcalloc(intern_limit(&trace->strings), sizeof *talks);
    bool any = false;
    for (size_t name = 1; name < intern_limit(&trace->strings); name++)
        any |= talks[name] = kernel_communicates(trace_text(trace, name));
    auto_free spans *sets = xcalloc(2 * trace->processes.count, sizeof *sets);
    for (size_t i = 0; any && i < trace->kernels.count; i++) {
        const struct event *kernel = &trace->kernels.items[i].event;
        if (view_shows(view, kernel))
            spans_add(&sets[2 * trace->threads.items[kernel->thread].process + !talks[kernel->name]],
                      kernel->start, event_end(kernel));
    }
    for (size_t process = 0; process < trace->processes.count; process++)
        weigh_exposure(view, process, &sets[2 * process], &sets[2 * process + 1], worst);
}

/* Collectives on any thread of a process, beside the operators that it ran meanwhile. */
static void expose_operators(const struct view *view, struct exposure *worst)
{
    const struct trace *trace = view->trace;
    auto_free spans *sets = xcalloc(2 * trace->processes.count, sizeof *sets);
    for (int working = 0; working < 2; working++) {
        array_each (row, &trace->threads) {
            const struct host_thread *thread = &host_of(trace)->threads[row->id];
            if (working && !sets[2 * row->process].count)
                continue;
            array_each (span, working ? &thread->computing : &thread->doing[DOING_COMMUNICATION])
                spans_add(&sets[2 * row->process + working], span->start, span->end);
        }
    }
    for (size_t process = 0; process < trace->processes.count; process++)
        weigh_exposure(view, process, &sets[2 * process], &sets[2 * process + 1], worst);
}

/* Where a process's main thread mostly was while any of its threads ran a collective. */
static struct place line_beside_collectives(const struct view *view, uint32_t process)
{
    const struct trace *trace = view->trace;
    const struct host *host = host_of(trace);
    spans talking = {0};
    uint32_t main_thread = 0;
    array_each (thread, &trace->threads) {
        if (thread->process != process)
            continue;
        if (thread->tid == trace->processes.items[process].pid)
            main_thread = thread->id;
        array_each (span, &host->threads[thread->id].doing[DOING_COMMUNICATION])
            spans_add(&talking, span->start, span->end);
    }
    spans_tidy(&talking);
    struct map lines = {0};
    array_each (each, &host->threads[main_thread].samples) {
        const struct event *event = &(*each)->event;
        int64_t time = view_covers(view, event)
                           ? spans_time(&talking, (struct span){event->start, event_end(event)})
                           : 0;
        if (time)
            map_at(&lines, place_key((struct place){.frame = host->own_frame[(*each)->stack]}))->value +=
                time;
    }
    struct place place = place_heaviest(trace, &lines);
    map_free(&lines);
    array_free(&talking);
    return place;
}

void check_exposed_communication(struct findings *findings)
{
    const struct idle *idle = &findings->idle;
    struct exposure worst = {0};
    if (idle->gpus.count) {
        expose_kernels(&findings->view, &worst);
        int64_t waited = idle->by_cause[IDLE_COMMUNICATION] / (int64_t)idle->gpus.count;
        if (waited > worst.exposed)
            worst.longest = idle_worst(idle, IDLE_COMMUNICATION)->longest;
        worst.exposed += waited;
        worst.total += waited;
    } else {
        expose_operators(&findings->view, &worst);
    }
    if (!costs_share(findings, worst.exposed, 0.1))
        return;
    /* A thread runs ahead of its GPU, so only without one is it where the collective is. */
    struct place place =
        idle->gpus.count ? (struct place){0} : line_beside_collectives(&findings->view, worst.process);
    finding_add(
        findings, "exposed-communication", worst.exposed, place, worst.longest,
        text_format("collectives took %s, and for %s of that nothing was computed",
                    say_time_per_step(findings, worst.total).text,
                    say_share(share_of(worst.exposed, worst.total)).text),
        xstrdup("rule out a slow rank first, since the others wait for it here; then overlap them with "
                "compute (async_op=True, a smaller bucket_cap_mb) or do fewer (accumulate under no_sync())"));
}
