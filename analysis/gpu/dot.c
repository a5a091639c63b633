#include "analysis/gpu/dot.h"

#include "analysis/gpu/graphs.h"
#include "analysis/words.h"
#include "base/memory.h"

#define CRITICAL "color=\"#c62828\", penwidth=2"

static void write_line(struct output *output, const char *name)
{
    auto_free char *line = text_shorten(name, 60);
    for (const char *at = line; *at; at++) {
        if (*at == '"' || *at == '\\')
            output_text(output, "\\");
        output_write(output, at, 1);
    }
    output_text(output, "\\n");
}

static void write_node(struct output *output, const struct trace *trace, size_t cluster,
                       const struct cuda_graph *graph, const struct cuda_node *node)
{
    output_format(output, "    g%zun%u [label=\"", cluster, cuda_node_number(node));
    if (node->op)
        write_line(output, trace_text(trace, node->op));
    write_line(output, trace_text(trace, node->name));
    output_format(output, "%s\"%s%s];\n", node->count ? say_time(cuda_node_mean(node)).text : "",
                  node->count ? "" : ", style=dashed", node->critical ? ", " CRITICAL : "");
    array_each (place, &node->parents) {
        const struct cuda_node *parent = &graph->nodes.items[*place];
        output_format(output, "    g%zun%u -> g%zun%u%s;\n", cluster, cuda_node_number(parent), cluster,
                      cuda_node_number(node),
                      node->critical && &graph->nodes.items[parent->next] == node && parent->critical
                          ? " [" CRITICAL "]"
                          : "");
    }
}

static void write_graph(struct output *output, const struct trace *trace, size_t cluster,
                        const struct cuda_graph *graph)
{
    output_format(
        output, "  subgraph cluster_%zu {\n    label=\"CUDA graph %u of process %u: %s launch%s of %s\\n",
        cluster, graph->id, trace_process_of(trace, graph->thread)->pid, say_count(graph->launches).text,
        graph->launches == 1 ? "" : "es", say_time(graph->total / graph->launches).text);
    if (graph->has_shape)
        output_format(output, "critical path %s\";\n", say_time(graph->critical_time).text);
    else
        output_text(output, "edges were not recorded; use cprof profile --cuda-graph-trace=node\";\n");
    array_each (node, &graph->nodes)
        write_node(output, trace, cluster, graph, node);
    output_text(output, "  }\n");
}

int dot_write(struct output *output, const struct view *view, struct error *error)
{
    cuda_graphs graphs = cuda_graphs_find(view);
    size_t written = 0;
    array_each (graph, &graphs) {
        if (!graph->nodes.count)
            continue;
        if (!written)
            output_text(
                output,
                "digraph cuda {\n  fontname=\"sans-serif\";\n  node [shape=box, fontname=\"sans-serif\"];\n");
        write_graph(output, view->trace, written++, graph);
    }
    cuda_graphs_free(&graphs);
    if (written) {
        output_text(output, "}\n");
        return 0;
    }
    auto_free char *reason = explain_no_graphs(view);
    return error_set(error, "there is no CUDA graph to draw: %s", reason);
}
