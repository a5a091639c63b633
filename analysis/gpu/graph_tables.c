/* The tables graphs and graph-nodes. */
#include "analysis/gpu/cells.h"
#include "analysis/gpu/graphs.h"
#include "base/memory.h"
#include "base/text.h"

static void fill_graphs(struct table *table, const struct view *view)
{
    cuda_graphs graphs = cuda_graphs_find(view);
    array_each (graph, &graphs) {
        table_integer(table, trace_process_of(view->trace, graph->thread)->pid);
        table_integer(table, graph->id);
        table_integer(table, graph->total);
        table_integer(table, graph->launches);
        table_integer(table, graph->total / graph->launches);
        table_known_integer(table, graph->nodes.count, (int64_t)graph->nodes.count);
        table_known_integer(table, graph->has_shape, graph->critical_time);
        table_text(table, graph->has_shape     ? ""
                          : graph->nodes.count ? "edges need --cuda-graph-trace=node"
                                               : "traced whole");
    }
    table_sort(table, "total_ns");
    cuda_graphs_free(&graphs);
}

const struct table_kind graphs_table = {
    "graphs",
    "CUDA graphs",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"graph", "graph", COLUMN_ID},
        {"total_ns", "total", COLUMN_TIME},
        {"count", "launches", COLUMN_COUNT},
        {"mean_ns", "mean", COLUMN_TIME},
        {"nodes", "nodes", COLUMN_COUNT},
        {"critical_path_ns", "critical path", COLUMN_TIME},
        {"note", "note", COLUMN_TEXT},
        {0},
    },
    fill_graphs,
    explain_no_graphs,
    .sums = false,
};

static void add_node(struct table *table, const struct trace *trace, const struct cuda_graph *graph,
                     const struct cuda_node *node)
{
    buffer parents = {0};
    array_each (parent, &node->parents)
        buffer_format(&parents, "%s%u", parents.count ? "," : "",
                      cuda_node_number(&graph->nodes.items[*parent]));
    auto_free char *list = buffer_take(&parents);
    table_integer(table, trace_process_of(trace, graph->thread)->pid);
    table_integer(table, graph->id);
    table_integer(table, cuda_node_number(node));
    if (graph->has_shape)
        table_format(table, "[%s]", list);
    else
        table_null(table);
    table_known_integer(table, graph->has_shape, node->critical);
    table_integer(table, node->count);
    table_known_integer(table, node->count, cuda_node_mean(node));
    table_integer(table, node->total);
    table_known_text(table, node->op ? trace_text(trace, node->op) : NULL);
    table_text(table, trace_text(trace, node->name));
}

static void fill_nodes(struct table *table, const struct view *view)
{
    cuda_graphs graphs = cuda_graphs_find(view);
    array_each (graph, &graphs)
        array_each (node, &graph->nodes)
            add_node(table, view->trace, graph, node);
    cuda_graphs_free(&graphs);
}

const struct table_kind graph_nodes_table = {
    "graph-nodes",
    "the nodes of each CUDA graph",
    (const struct column[]){
        {"pid", "pid", COLUMN_ID},
        {"graph", "graph", COLUMN_ID},
        {"node", "node", COLUMN_ID},
        {"parents", "after", COLUMN_JSON},
        {"critical", "critical", COLUMN_FLAG},
        {"count", "count", COLUMN_COUNT},
        {"mean_ns", "mean", COLUMN_TIME},
        {"total_ns", NULL, COLUMN_TIME},
        {"op", "operator", COLUMN_NAME},
        {"name", "name", COLUMN_NAME},
        {0},
    },
    fill_nodes,
    explain_no_graphs,
    .sums = false,
};
