#include "analysis/gpu/origins.h"

#include "analysis/estimate.h"
#include "analysis/gpu/launches.h"
#include "analysis/gpu/lineage.h"
#include "base/memory.h"

#include <stddef.h>

_Static_assert(offsetof(struct kernel_row, place) == offsetof(struct gpu_work, place) &&
                   offsetof(struct copy_row, place) == offsetof(struct gpu_work, place) &&
                   offsetof(struct graph_row, place) == offsetof(struct gpu_work, place),
               "every kind of GPU work begins alike");

struct gpu_origins {
    struct nesting ops, ranges;
    struct launches launches;
    struct lineage lineage;
};

size_t gpu_work_count(const struct trace *trace)
{
    return trace->kernels.count + trace->copies.count + trace->graphs.count;
}

const struct gpu_work *gpu_work_at(const struct trace *trace, size_t index)
{
    if (index < trace->kernels.count)
        return (const void *)&trace->kernels.items[index];
    index -= trace->kernels.count;
    if (index < trace->copies.count)
        return (const void *)&trace->copies.items[index];
    return (const void *)&trace->graphs.items[index - trace->copies.count];
}

static const struct gpu_origins *origins_of(const struct trace *trace)
{
    if (trace->origins)
        return trace->origins;
    struct gpu_origins *origins = xcalloc(1, sizeof *origins);
    nesting_build(&origins->ops, trace, TABLE_OPS);
    nesting_build(&origins->ranges, trace, TABLE_RANGES);
    launches_build(&origins->launches, &origins->ops, &origins->ranges);
    lineage_build(&origins->lineage, trace);
    return ((struct trace *)trace)->origins = origins;
}

void gpu_origins_free(struct gpu_origins *origins)
{
    if (!origins)
        return;
    nesting_free(&origins->ops);
    nesting_free(&origins->ranges);
    launches_free(&origins->launches);
    lineage_free(&origins->lineage);
    free(origins);
}

const struct api_row *gpu_launch_of(const struct trace *trace, const struct gpu_work *work)
{
    return launches_find(&origins_of(trace)->launches, &work->event, work->place.correlation);
}

/* Scopes around a capture, such as "warm-up", have no part in a replay. */
static size_t captured_ops(const struct gpu_origins *origins, const struct gpu_work *work,
                           const struct event **spans)
{
    const struct graph_step_row *capture =
        work->place.graph_node ? lineage_origin(&origins->lineage, work->event.thread, work->place.graph_node)
                               : NULL;
    size_t kept = 0;
    size_t count = capture ? nesting_open(&origins->ops, capture->event.thread, capture->event.start, spans,
                                          GPU_MOST_SPANS / 2)
                           : 0;
    for (size_t i = 0; i < count; i++)
        if (((const struct op_row *)spans[i])->kind != OP_SCOPE)
            spans[kept++] = spans[i];
    return kept;
}

static size_t spans_of(const struct trace *trace, const struct gpu_work *work, const struct api_row *launch,
                       enum report_table table, const struct event **spans)
{
    const struct gpu_origins *origins = origins_of(trace);
    const struct nesting *nesting = table == TABLE_OPS ? &origins->ops : &origins->ranges;
    size_t count = table == TABLE_OPS ? captured_ops(origins, work, spans) : 0;
    if (!launch)
        return count;
    uint32_t threads[] = {launch->event.thread, origins->launches.caller[launch - trace->api.items]};
    for (size_t i = 0; i < LENGTH(threads) && threads[i]; i++)
        count +=
            nesting_open(nesting, threads[i], launch->event.start, spans + count, GPU_MOST_SPANS - count);
    return count;
}

size_t gpu_spans_of(const struct trace *trace, const struct gpu_work *work, enum report_table table,
                    const struct event *spans[GPU_MOST_SPANS])
{
    return spans_of(trace, work, gpu_launch_of(trace, work), table, spans);
}

uint32_t gpu_asking_thread(const struct trace *trace, const struct api_row *launch)
{
    return origins_of(trace)->launches.caller[launch - trace->api.items] ?: launch->event.thread;
}

struct gpu_origin gpu_origin_of(const struct trace *trace, const struct gpu_work *work)
{
    const struct event *spans[GPU_MOST_SPANS];
    struct gpu_origin origin = {.launch = gpu_launch_of(trace, work)};
    if (spans_of(trace, work, origin.launch, TABLE_OPS, spans))
        origin.op = (const void *)spans[0];
    if (spans_of(trace, work, origin.launch, TABLE_RANGES, spans))
        origin.range = (const void *)spans[0];
    if (origin.launch)
        origin.thread = gpu_asking_thread(trace, origin.launch);
    return origin;
}

struct gpu_share *gpu_share_by_name(const struct view *view, enum report_table table)
{
    const struct trace *trace = view->trace;
    struct gpu_share *shares = xcalloc(intern_limit(&trace->strings), sizeof *shares);
    auto_free size_t *counted_until = xcalloc(intern_limit(&trace->strings), sizeof *counted_until);
    for (size_t i = 0; trace_event_count(trace, table) && i < gpu_work_count(trace); i++) {
        const struct event *spans[GPU_MOST_SPANS];
        const struct gpu_work *work = gpu_work_at(trace, i);
        size_t count = view_shows(view, &work->event) ? gpu_spans_of(trace, work, table, spans) : 0;
        int64_t weight = event_weight(view, TABLE_KERNELS, &work->event);
        for (size_t depth = 0; depth < count; depth++) {
            string_id name = spans[depth]->name;
            if (counted_until[name] > i)
                continue;
            counted_until[name] = i + 1;
            shares[name].count += weight;
            shares[name].time =
                (int64_t)(shares[name].time + (uint64_t)weight * view_time(view, &work->event));
        }
    }
    return shares;
}
