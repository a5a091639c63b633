/* Where each node of a CUDA graph came from. Instantiating a graph clones its nodes, and kernels carry the
 * clones' ids. */
#pragma once

#include "analysis/trace.h"

struct lineage {
    const struct trace *trace;
    struct map created, cloned; /* graph_step rows, by lineage_key */
};

void lineage_build(struct lineage *lineage, const struct trace *trace);
void lineage_free(struct lineage *lineage);

/* Tells apart the nodes of different processes. */
uint64_t lineage_key(const struct trace *trace, uint32_t thread, int64_t node);
/* The step that created the node of which this is a clone, or a clone's clone; NULL when unknown. */
const struct graph_step_row *lineage_origin(const struct lineage *lineage, uint32_t thread, int64_t node);
