/* The rows of processes and threads. A main thread's rows stand directly under its process. */
#include "analysis/explain.h"
#include "analysis/page/parts.h"
#include "analysis/page/phases.h"
#include "analysis/page/sampled.h"
#include "analysis/page/work.h"
#include "analysis/words.h"
#include "base/memory.h"

enum {
    MOST_OPEN_PROCESSES = 8,
    MOST_OPEN_THREADS = 4, /* of a process, besides its main one */
};

struct traced {
    struct track phases, ranges, ops, calls, overhead;
    item_list spans;   /* ranges and scopes, until they are placed in `ranges` */
    int64_t outer_end; /* of its latest outermost operator */
};

struct threads {
    struct builder *builder;
    struct traced *traced;
    struct sampled *sampled;
    ARRAY(uint32_t) *of_process;
};

static void add_ops(struct builder *builder, struct traced *threads)
{
    const struct trace *trace = builder->trace;
    bool with_phases = trace->steps.count && phases_are_wanted(trace);
    array_each (op, &trace->ops) {
        struct traced *thread = &threads[op->event.thread];
        struct item item =
            builder_item(builder, &op->event, op->kind == OP_SCOPE ? ITEM_SCOPE : ITEM_OPERATOR);
        if (op->kind == OP_SCOPE)
            *array_push(&thread->spans) = item;
        else
            track_add(&thread->ops, item);
        if (!with_phases || op->event.thread != trace->step_thread || item.start < thread->outer_end ||
            item.marks & (1 << FILTER_STARTUP | 1 << FILTER_SUSPECT_TIMESTAMPS))
            continue;
        const char *phase = phase_of(trace, op);
        if (phase)
            phases_add(builder, &thread->phases, phase, item);
        if (phase || op->kind != OP_SCOPE)
            thread->outer_end = item.end;
    }
}

static uint32_t one_fact(struct builder *builder, enum item_kind kind, uint32_t value)
{
    cJSON *fresh = NULL;
    uint32_t id = value ? builder_detail(builder, (uint32_t[]){kind, value}, 2 * sizeof value, &fresh) : 0;
    if (fresh && kind == ITEM_RANGE)
        detail_add(fresh, "Domain", "%s", trace_text(builder->trace, value));
    else if (fresh)
        detail_add(fresh, "Result", "error %u", value);
    return id;
}

static struct traced *traced_threads(struct builder *builder)
{
    const struct trace *trace = builder->trace;
    struct traced *threads = xcalloc(trace->threads.count, sizeof *threads);
    add_ops(builder, threads);
    array_each (range, &trace->ranges) {
        struct item item = builder_item(builder, &range->event, ITEM_RANGE);
        item.detail = one_fact(builder, ITEM_RANGE, range->domain);
        *array_push(&threads[range->event.thread].spans) = item;
    }
    for (size_t id = 0; id < trace->threads.count; id++)
        track_add_all(&threads[id].ranges, &threads[id].spans);
    array_each (call, &trace->api) {
        struct item item = builder_item(builder, &call->event, ITEM_CALL);
        item.detail = one_fact(builder, ITEM_CALL, call->result);
        item.link = link_of(trace, call);
        track_add(&threads[call->event.thread].calls, item);
    }
    array_each (row, &trace->overhead)
        track_add(&threads[row->event.thread].overhead, builder_item(builder, &row->event, ITEM_OVERHEAD));
    return threads;
}

static bool is_traced(const struct traced *thread)
{
    return thread->ranges.lanes.count || thread->ops.lanes.count || thread->calls.lanes.count;
}

static void add_tracks(struct threads *threads, uint32_t id, cJSON *group, bool leads)
{
    struct traced *traced = &threads->traced[id];
    struct sampled *sampled = &threads->sampled[id];
    const struct {
        struct track *track;
        struct track_look look;
    } tracks[] = {
        {&sampled->state,
         {"Thread state", .style = "thin",
          .meaning = "Dark green: running. Pale red: waiting for a CPU. Empty: blocked"}},
        {&sampled->gil, {"Waiting for the GIL", .style = "thin"}},
        {&traced->phases, phases_look},
        {&traced->ranges, {"Ranges", .meaning = "NVTX ranges, and PyTorch's scopes", .shown = 4}},
        {&traced->ops, {"Operators", .shown = leads ? 3 : 1}},
        {&traced->calls, {"CUDA calls", .shown = 1}},
        {&sampled->line, {"Your Python line", .meaning = "The innermost line outside libraries, sampled"}},
        {&sampled->stack, {"Python stack", .meaning = "Sampled; callers above", .shown = leads ? 4 : 1}},
        {&sampled->native, {"Native function", .meaning = "The innermost function, sampled"}},
        {&traced->overhead, {"Profiler overhead", .style = "thin"}},
    };
    for (size_t i = 0; i < LENGTH(tracks); i++)
        track_finish(threads->builder, tracks[i].track, group, tracks[i].look);
}

/* What this process had to do without, unlike the job as a whole. */
static void note_decisions(const struct trace *trace, uint32_t process, cJSON *group)
{
    array_each (row, &trace->decisions) {
        if (row->process != process || !row->chosen)
            continue;
        const char *mode = trace_text(trace, row->mode), *remedy = trace_text(trace, row->remedy);
        bool fell = row > trace->decisions.items && !row[-1].chosen && row[-1].id == row->id;
        if ((fell && !text_equal(mode, "cupti")) || text_equal(mode, "off"))
            group_add_note(
                group, trace_text(trace, row->id),
                text_format("%s: %s%s%s", mode, trace_text(trace, row->reason), *remedy ? "; " : "", remedy));
    }
}

static void note_missing(const struct builder *builder, cJSON *group)
{
    const struct trace *trace = builder->trace;
    const struct view *view = &builder->view;
    bool has_python = false;
    array_each (frame, &trace->frames)
        has_python |= frame->kind == FRAME_PYTHON;
    if (!trace->schedule.count && !trace->switches.count)
        group_add_note(group, "No thread states", explain_no_thread_time(view));
    if (!trace->ranges.count && !trace->ops.count)
        group_add_note(group, "No ranges", explain_no_ranges(view));
    if (!trace->ops.count)
        group_add_note(group, "No operators", explain_no_ops(view));
    if (!has_python)
        group_add_note(group, "No Python stacks", explain_no_python(view));
    if (!trace->samples.count)
        group_add_note(group, "No samples", explain_no_cpu_samples(view));
    array_each (loss, &trace->losses) {
        auto_free char *title = text_format("Lost: %s", trace_text(trace, loss->source));
        group_add_note(group, title,
                       text_format("%s: %s", say_count(loss->count).text, trace_text(trace, loss->reason)));
    }
}

static void add_other_threads(struct threads *threads, uint32_t process, uint32_t main, bool leads,
                              cJSON *list)
{
    const struct builder *builder = threads->builder;
    size_t opened = 0;
    for (int traced = 1; traced >= 0; traced--) {
        array_each (id, &threads->of_process[process]) {
            const struct thread_row *thread = &builder->trace->threads.items[*id];
            if (*id == main || is_traced(&threads->traced[*id]) != traced)
                continue;
            auto_free char *subtitle = text_format("thread %u", thread->tid);
            cJSON *group =
                group_new("thread", trace_text(builder->trace, thread->name), subtitle,
                          leads && traced && opened++ < MOST_OPEN_THREADS, builder->view.thread_marks[*id]);
            add_tracks(threads, *id, group, false);
            group_keep(list, group);
        }
    }
}

/* A forked process has its parent's command, which would say nothing. */
static char *process_title(const struct trace *trace, const struct process_row *process, uint32_t main)
{
    const struct process_row *parent = &trace->processes.items[process->parent];
    if (process->launcher && (!parent->launcher || parent->command != process->command))
        return text_format("Rank %u", process->rank);
    return xstrdup(main ? trace_text(trace, trace->threads.items[main].name) : "Process");
}

static void add_process(struct threads *threads, uint32_t id, cJSON *groups, bool open, bool first,
                        bool leads)
{
    const struct trace *trace = threads->builder->trace;
    const struct process_row *process = &trace->processes.items[id];
    uint32_t main = 0;
    array_each (thread, &threads->of_process[id])
        main = !main && trace->threads.items[*thread].tid == process->pid ? *thread : main;
    auto_free char *title = process_title(trace, process, main);
    auto_free char *subtitle = text_format("process %u", process->pid);
    cJSON *group = group_new("process", title, subtitle, open, 0);
    cJSON_AddStringToObject(group, "about", trace_text(trace, process->command));
    if (main)
        add_tracks(threads, main, group, leads);
    note_decisions(trace, id, group);
    if (first)
        note_missing(threads->builder, group);
    add_other_threads(threads, id, main ?: UINT32_MAX, leads, cJSON_GetObjectItem(group, "groups"));
    group_keep(groups, group);
}

enum standing {
    STEPPING, /* runs the job's steps, or launches GPU work */
    TRACED,
    OTHER,
};

struct ranked {
    uint32_t id, standing, rank;
};

static struct ranked rank_process(const struct threads *threads, uint32_t id)
{
    const struct trace *trace = threads->builder->trace;
    struct ranked ranked = {id, OTHER, trace->processes.items[id].rank};
    array_each (thread, &threads->of_process[id]) {
        if (threads->traced[*thread].calls.lanes.count ||
            (trace->steps.count && *thread == trace->step_thread))
            ranked.standing = STEPPING;
        else if (ranked.standing == OTHER && is_traced(&threads->traced[*thread]))
            ranked.standing = TRACED;
    }
    return ranked;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return COMPARE(a->standing, b->standing) ?: COMPARE(a->rank, b->rank) ?: COMPARE(a->id, b->id);
}

void page_add_processes(struct builder *builder, cJSON *groups)
{
    const struct trace *trace = builder->trace;
    struct threads threads = {builder, traced_threads(builder), sampled_threads(builder),
                              xcalloc(trace->processes.count, sizeof *threads.of_process)};
    for (uint32_t id = 0; id < trace->threads.count; id++)
        *array_push(&threads.of_process[trace->threads.items[id].process]) = id;
    /* Process 0 holds the events of threads that the report never described, and comes last. */
    auto_free struct ranked *order = xcalloc(trace->processes.count, sizeof *order);
    for (uint32_t id = 1; id < trace->processes.count; id++)
        order[id - 1] = rank_process(&threads, id);
    qsort(order, trace->processes.count - 1, sizeof *order, compare_ranked);
    for (size_t i = 0; i < trace->processes.count; i++) {
        bool open = i < MOST_OPEN_PROCESSES && (order[i].standing != OTHER || order->standing == OTHER);
        add_process(&threads, order[i].id, groups, open, i == 0, i == 0 || order[i].standing == STEPPING);
        array_free(&threads.of_process[order[i].id]);
    }
    free(threads.traced);
    free(threads.sampled);
    free(threads.of_process);
}
