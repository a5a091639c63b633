/* The CUDA graphs that ran: their nodes, each node's time, and the path that decides how long a launch takes.
 */
#pragma once

#include "analysis/gpu/origins.h"

struct cuda_node {
    int64_t id;
    const struct gpu_work
        *work;          /* its first run; NULL for a node that CUPTI does not time, such as an empty one */
    string_id name, op; /* the op is the operator that was captured, or 0 */
    int64_t count, total;
    ARRAY(uint32_t) parents; /* places in `nodes` */
    bool critical;
    uint32_t next; /* of a critical node, the place of the one after it; its own at the end */
};

struct cuda_graph {
    uint32_t thread, id;           /* the process's main thread */
    ARRAY(struct cuda_node) nodes; /* by id; none when it was traced whole */
    int64_t launches, total;       /* a launch lasts from its first node's start to its last one's end */
    bool has_shape;                /* its edges were recorded */
    int64_t critical_time;         /* the sum of the mean times on the longest path */
};

typedef ARRAY(struct cuda_graph) cuda_graphs;

cuda_graphs cuda_graphs_find(const struct view *view);
void cuda_graphs_free(cuda_graphs *graphs);
/* Why the view has none, in new memory. */
char *explain_no_graphs(const struct view *view);

static inline int64_t cuda_node_mean(const struct cuda_node *node)
{
    return node->count ? node->total / node->count : 0;
}

/* The number that a node has within its graph. */
static inline uint32_t cuda_node_number(const struct cuda_node *node)
{
    return (uint32_t)node->id;
}
