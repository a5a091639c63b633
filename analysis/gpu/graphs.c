#include "analysis/gpu/graphs.h"

#include "analysis/explain.h"
#include "analysis/gpu/cells.h"
#include "analysis/gpu/lineage.h"
#include "base/memory.h"

struct launch_span {
    size_t graph;
    int64_t start, end;
};

struct edge {
    uint32_t from, to;
};

struct finder {
    const struct view *view;
    cuda_graphs graphs;
    struct map graph_index, node_index, launch_index;
    ARRAY(struct launch_span) launches;
    struct lineage lineage;
    struct map joins; /* an array of GRAPH_NODES_JOINED steps, by the key of the original node */
};

typedef ARRAY(const struct graph_step_row *) step_list;

static uint64_t graph_key(const struct trace *trace, uint32_t thread, uint32_t graph)
{
    return map_pair(trace->threads.items[thread].process, graph);
}

static struct cuda_node *node_at(struct finder *finder, struct cuda_graph *graph, int64_t id)
{
    uint64_t key = lineage_key(finder->view->trace, graph->thread, id) * 31 + graph->id;
    struct cuda_node *node = keyed_item(&graph->nodes, &finder->node_index, key);
    node->id = id;
    return node;
}

static void add_work(struct finder *finder, const struct gpu_work *work)
{
    const struct view *view = finder->view;
    struct cuda_graph *graph = keyed_item(&finder->graphs, &finder->graph_index,
                                          graph_key(view->trace, work->event.thread, work->place.graph));
    graph->thread = work->event.thread;
    graph->id = work->place.graph;
    size_t place = graph - finder->graphs.items;
    struct launch_span *span =
        keyed_item(&finder->launches, &finder->launch_index, map_pair(place, work->place.correlation));
    int64_t start = work->event.start > view->from ? work->event.start : view->from,
            time = view_time(view, &work->event);
    if (!span->graph)
        *span = (struct launch_span){place + 1, start, start};
    span->start = start < span->start ? start : span->start;
    span->end = start + time > span->end ? start + time : span->end;
    if (!work->place.graph_node)
        return;
    struct cuda_node *node = node_at(finder, graph, work->place.graph_node);
    node->work = node->work ?: work;
    node->name = work->event.name;
    node->count++;
    node->total += time;
}

static int64_t original_of(const struct finder *finder, uint32_t thread, int64_t node)
{
    const struct graph_step_row *creation = lineage_origin(&finder->lineage, thread, node);
    return creation ? creation->node : node;
}

/* Only clones count, which leaves out the graph and the node that the driver makes for itself. */
static void add_steps(struct finder *finder)
{
    const struct trace *trace = finder->view->trace;
    array_each (step, &trace->graph_steps) {
        uint32_t thread = step->event.thread;
        struct map_entry *entry =
            map_find(&finder->graph_index, graph_key(trace, thread, (uint64_t)step->node >> 32));
        if (step->change == GRAPH_NODE_CLONED && entry && finder->graphs.items[entry->value - 1].nodes.count)
            node_at(finder, &finder->graphs.items[entry->value - 1], step->node);
        if (step->change == GRAPH_NODES_JOINED) {
            entry =
                map_at(&finder->joins, lineage_key(trace, thread, original_of(finder, thread, step->node)));
            entry->pointer = entry->pointer ?: xcalloc(1, sizeof(step_list));
            *array_push((step_list *)entry->pointer) = step;
        }
    }
}

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE(((const struct cuda_node *)a)->id, ((const struct cuda_node *)b)->id);
}

static int compare_edges(const void *a, const void *b)
{
    const struct edge *first = a, *second = b;
    return COMPARE(first->from, second->from) ?: COMPARE(first->to, second->to);
}

/* CUPTI's documentation leaves open which end of a dependency is which, so the measured order decides. */
static void join_nodes(const struct finder *finder, struct cuda_graph *graph)
{
    const struct trace *trace = finder->view->trace;
    struct map places = {0};
    ARRAY(struct edge) edges = {0};
    int64_t backwards = 0;
    array_each (node, &graph->nodes)
        map_at(&places, original_of(finder, graph->thread, node->id))->value = node - graph->nodes.items;
    array_each (node, &graph->nodes) {
        const step_list *steps = map_pointer(
            &finder->joins, lineage_key(trace, graph->thread, original_of(finder, graph->thread, node->id)));
        for (size_t i = 0; steps && i < steps->count; i++) {
            struct map_entry *parent =
                map_find(&places, original_of(finder, graph->thread, steps->items[i]->other));
            const struct gpu_work *earlier = parent ? graph->nodes.items[parent->value].work : NULL;
            if (parent)
                *array_push(&edges) = (struct edge){parent->value, node - graph->nodes.items};
            if (earlier && node->work && earlier->place.correlation == node->work->place.correlation)
                backwards += COMPARE(earlier->event.start, node->work->event.start);
        }
    }
    array_sort(&edges, compare_edges);
    array_each (edge, &edges)
        if (edge == edges.items || compare_edges(edge, edge - 1))
            *array_push(&graph->nodes.items[backwards > 0 ? edge->from : edge->to].parents) =
                backwards > 0 ? edge->to : edge->from;
    array_free(&edges);
    map_free(&places);
}

/* Takes nodes from the sinks backwards, each once all its children are done. */
static void find_critical_path(struct cuda_graph *graph)
{
    size_t count = graph->nodes.count, ready = 0, first = 0;
    auto_free struct {
        int64_t rest; /* the longest time from its start to the graph's end */
        uint32_t waiting, next;
    } *paths = xcalloc(count, sizeof *paths);
    auto_free uint32_t *queue = xcalloc(count, sizeof *queue);
    array_each (node, &graph->nodes)
        array_each (parent, &node->parents)
            paths[*parent].waiting++;
    for (size_t i = 0; i < count; i++)
        if (!paths[i].waiting)
            queue[ready++] = i;
    for (size_t done = 0; done < ready; done++) {
        uint32_t at = queue[done];
        paths[at].rest += cuda_node_mean(&graph->nodes.items[at]);
        if (!first || paths[at].rest >= paths[first - 1].rest)
            first = at + 1;
        array_each (parent, &graph->nodes.items[at].parents) {
            if (paths[at].rest >= paths[*parent].rest) {
                paths[*parent].rest = paths[at].rest;
                paths[*parent].next = at + 1;
            }
            if (!--paths[*parent].waiting)
                queue[ready++] = *parent;
        }
    }
    graph->critical_time = first ? paths[first - 1].rest : 0;
    for (size_t at = first; at; at = paths[at - 1].next) {
        graph->nodes.items[at - 1].critical = true;
        graph->nodes.items[at - 1].next = (paths[at - 1].next ?: at) - 1;
    }
}

static void describe(const struct finder *finder, struct cuda_graph *graph)
{
    array_sort(&graph->nodes, compare_nodes);
    array_each (node, &graph->nodes) {
        const struct graph_step_row *creation = lineage_origin(&finder->lineage, graph->thread, node->id);
        const struct op_row *op =
            creation && node->work ? gpu_origin_of(finder->view->trace, node->work).op : NULL;
        graph->has_shape |= creation != NULL;
        node->op = op && op->kind != OP_SCOPE ? op->event.name : 0;
        if (creation && !node->work)
            node->name = creation->event.name;
    }
    if (graph->has_shape) {
        join_nodes(finder, graph);
        find_critical_path(graph);
    }
}

cuda_graphs cuda_graphs_find(const struct view *view)
{
    struct finder finder = {.view = view};
    for (size_t i = 0; i < gpu_work_count(view->trace); i++) {
        const struct gpu_work *work = gpu_work_at(view->trace, i);
        if (work->place.graph && view_shows(view, &work->event))
            add_work(&finder, work);
    }
    array_each (span, &finder.launches) {
        finder.graphs.items[span->graph - 1].launches++;
        finder.graphs.items[span->graph - 1].total += span->end - span->start;
    }
    lineage_build(&finder.lineage, view->trace);
    add_steps(&finder);
    array_each (graph, &finder.graphs)
        describe(&finder, graph);
    map_each (entry, &finder.joins) {
        array_free((step_list *)entry->pointer);
        free(entry->pointer);
    }
    map_free(&finder.joins);
    map_free(&finder.graph_index);
    map_free(&finder.node_index);
    map_free(&finder.launch_index);
    array_free(&finder.launches);
    lineage_free(&finder.lineage);
    return finder.graphs;
}

void cuda_graphs_free(cuda_graphs *graphs)
{
    array_each (graph, graphs) {
        array_each (node, &graph->nodes)
            array_free(&node->parents);
        array_free(&graph->nodes);
    }
    array_free(graphs);
}

char *explain_no_graphs(const struct view *view)
{
    for (size_t i = 0; i < gpu_work_count(view->trace); i++) {
        const struct gpu_work *work = gpu_work_at(view->trace, i);
        if (work->place.graph && !view_shows(view, &work->event))
            return xstrdup("the filters and the range hide every launch of a CUDA graph");
    }
    if (view->trace->graphs.count)
        return xstrdup(
            "CUDA graphs were traced whole; record with --cuda-graph-trace=node to see inside them");
    return gpu_work_count(view->trace) ? xstrdup("the job launched no CUDA graph")
                                       : explain_no_gpu_work(view);
}
