#include "analysis/ranks/collectives.h"

#include "analysis/vocabulary.h"
#include "base/memory.h"
#include "base/text.h"

static bool is_gloo(const char *name)
{
    return text_starts(name, "gloo:");
}

static bool is_mpi(const char *name)
{
    name += *name == 'P';
    return text_starts(name, "MPI_") && !text_starts(name, "MPI_Init") &&
           !text_starts(name, "MPI_Finalize") && !text_starts(name, "MPI_File");
}

static bool binds_all(const char *name)
{
    static const char *const words[] = {"allreduce",     "all_reduce",     "allgather", "all_gather",
                                        "reducescatter", "reduce_scatter", "barrier"};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasestr(name, words[i]))
            return !text_starts(name, "MPI_I");
    return false;
}

static uint32_t hash_of(const char *name)
{
    uint32_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return hash;
}

static void add(struct collectives *by_process, const struct view *view, enum collective_source source,
                const struct event *event, struct collective collective)
{
    struct collectives *to = &by_process[view->trace->threads.items[event->thread].process];
    bool is_suspect = event->flags >> (EVENT_FILTER_SHIFT + FILTER_SUSPECT_TIMESTAMPS) & 1;
    if (to->source > source || is_suspect)
        return;
    to->source = source;
    collective.start = event->start;
    collective.end = event_end(event);
    collective.is_shown = view_shows(view, event);
    collective.binds_all &= !(event->flags & EVENT_UNFINISHED);
    *array_push(&to->list) = collective;
}

static void add_named(struct collectives *by_process, const struct view *view, enum report_table table,
                      enum collective_source source, bool (*matches)(const char *name))
{
    const struct trace *trace = view->trace;
    /* By name; is_shown stands for a match. */
    auto_free struct collective *kinds = xcalloc(intern_limit(&trace->strings), sizeof *kinds);
    bool any = false;
    for (size_t id = 1; id < intern_limit(&trace->strings); id++) {
        const char *name = trace_text(trace, id);
        if (matches(name))
            kinds[id] = (struct collective){
                .kind = hash_of(name), .binds_all = binds_all(name), .is_shown = any = true};
    }
    for (size_t i = 0, count = any ? trace_event_count(trace, table) : 0; i < count; i++) {
        const struct event *event = trace_event(trace, table, i);
        if (kinds[event->name].is_shown)
            add(by_process, view, source, event, kinds[event->name]);
    }
}

static void add_sampled(struct collectives *by_process, const struct view *view)
{
    const struct trace *trace = view->trace;
    auto_free bool *in_mpi = xcalloc(trace->stacks.count, sizeof *in_mpi);
    for (size_t id = 1; id < trace->stacks.count; id++)
        in_mpi[id] = in_mpi[trace->stacks.items[id].parent] ||
                     is_mpi(trace_text(trace, trace_frame_of(trace, id)->name));
    array_each (sample, &trace->samples)
        if (in_mpi[sample->stack])
            add(by_process, view, COLLECTIVES_SAMPLED, &sample->event, (struct collective){0});
}

struct collectives *collectives_find(const struct view *view)
{
    struct collectives *by_process = xcalloc(view->trace->processes.count, sizeof *by_process);
    add_named(by_process, view, TABLE_KERNELS, COLLECTIVES_NCCL, kernel_communicates);
    add_named(by_process, view, TABLE_OPS, COLLECTIVES_GLOO, is_gloo);
    add_named(by_process, view, TABLE_RANGES, COLLECTIVES_RANGES, is_mpi);
    add_sampled(by_process, view);
    return by_process;
}

void collectives_free(struct collectives *by_process, size_t count)
{
    for (size_t i = 0; i < count; i++)
        array_free(&by_process[i].list);
    free(by_process);
}

const char *collective_source_name(enum collective_source source)
{
    return source == COLLECTIVES_NCCL ? "nccl" : source == COLLECTIVES_GLOO ? "gloo" : "mpi";
}
