#include "analysis/gpu/lineage.h"

enum {
    MOST_GENERATIONS = 16,
};

uint64_t lineage_key(const struct trace *trace, uint32_t thread, int64_t node)
{
    return (uint64_t)node + trace->threads.items[thread].process * UINT64_C(0x9e3779b97f4a7c15);
}

void lineage_build(struct lineage *lineage, const struct trace *trace)
{
    *lineage = (struct lineage){.trace = trace};
    array_each (step, &trace->graph_steps)
        if (step->change != GRAPH_NODES_JOINED)
            map_at(step->change == GRAPH_NODE_CLONED ? &lineage->cloned : &lineage->created,
                   lineage_key(trace, step->event.thread, step->node))
                ->pointer = step;
}

void lineage_free(struct lineage *lineage)
{
    map_free(&lineage->created);
    map_free(&lineage->cloned);
}

const struct graph_step_row *lineage_origin(const struct lineage *lineage, uint32_t thread, int64_t node)
{
    for (int i = 0; i < MOST_GENERATIONS; i++) {
        const struct graph_step_row *clone =
            map_pointer(&lineage->cloned, lineage_key(lineage->trace, thread, node));
        if (!clone)
            break;
        node = clone->other;
    }
    return map_pointer(&lineage->created, lineage_key(lineage->trace, thread, node));
}
