/* Contracts every large-side vertex into shortcut arcs between small-side vertices. Paths start on the large side. Only
 * the cheapest of a set of parallel shortcuts can be on a shortest path, so a search visits the small side only. */
#include "selector/solver/shortest_path_contracted.h"

#include <string.h>

/* A path of two arcs through large_side_vertex. The first arc is that vertex's terminal arc, or a reverse arc from
 * `tail` that removes an item. The second arc adds an item, and ends at `head`. */
typedef struct {
    int large_side_vertex;
    int tail, head;                 /* small-side vertices; `tail` is NO_INDEX for a terminal arc */
    int removed_group, added_group; /* removed_group is NO_INDEX for a terminal arc */
    int64_t costs[];                /* indexed by level */
} Shortcut;

typedef struct {
    FlowNetwork *network;
    int small_side;                 /* a dimension index */
    int first_vertex, vertex_count; /* of the small side */
    GPtrArray *shortcut_queues;     /* GSequence of Shortcut, sorted by cost; indexed by tail, then by head */
    GSList **shortcut_iterators;    /* indexed by large-side vertex: the GSequenceIter of each of its shortcuts */
    const Shortcut **predecessors;  /* indexed by small-side vertex - first_vertex: the last arc of its path */
} ContractedGraph;

static int compare_shortcuts(const void *left_shortcut, const void *right_shortcut, void *problem)
{
    const Shortcut *left = left_shortcut;
    const Shortcut *right = right_shortcut;
    int level_count = ((const Problem *)problem)->level_count;
    if (score_is_less(left->costs, right->costs, level_count))
        return -1;
    if (score_is_less(right->costs, left->costs, level_count))
        return 1;
    return left->large_side_vertex - right->large_side_vertex;
}

/* Does nothing if the two groups are the same, or if either arc is saturated. */
static void add_shortcut(ContractedGraph *graph, int large_side_vertex, int removed_group, int added_group)
{
    const Problem *problem = graph->network->problem;
    const ArcGroup *added = &graph->network->groups[added_group];
    const ArcGroup *removed = removed_group == NO_INDEX ? NULL : &graph->network->groups[removed_group];
    g_autofree Shortcut *shortcut = g_malloc0(sizeof(Shortcut) + problem->level_count * sizeof(int64_t));
    *shortcut = (Shortcut){large_side_vertex, removed ? removed->endpoints[graph->small_side] : NO_INDEX,
                           added->endpoints[graph->small_side], removed_group, added_group};
    if (added == removed || added->next_item == NO_INDEX ||
        (!removed && !flow_network_add_terminal_cost(graph->network, large_side_vertex, shortcut->costs)))
        return;
    for (int level = 0; level < problem->level_count; level++) {
        int64_t removed_cost = removed ? problem->items[removed->last_item].costs[level] : 0;
        shortcut->costs[level] += problem->items[added->next_item].costs[level] - removed_cost;
    }
    int row = removed ? shortcut->tail - graph->first_vertex + 1 : 0;
    GSequence *queue = graph->shortcut_queues->pdata[row * graph->vertex_count + shortcut->head - graph->first_vertex];
    GSequenceIter *iterator =
        g_sequence_insert_sorted(queue, g_steal_pointer(&shortcut), compare_shortcuts, (void *)problem);
    graph->shortcut_iterators[large_side_vertex] =
        g_slist_prepend(graph->shortcut_iterators[large_side_vertex], iterator);
}

static void rebuild_shortcuts(ContractedGraph *graph, int large_side_vertex)
{
    const Vertex *vertex = &graph->network->vertices[large_side_vertex];
    g_assert(vertex->arcs);
    g_clear_slist(&graph->shortcut_iterators[large_side_vertex], (GDestroyNotify)g_sequence_remove);
    for (size_t i = 0; i < vertex->arcs->len; i++) {
        int added_group = flow_network_get_arc(graph->network, vertex->arcs, i)->group;
        add_shortcut(graph, large_side_vertex, NO_INDEX, added_group);
        for (size_t j = 0; j < vertex->groups_with_flow->len; j++)
            add_shortcut(graph, large_side_vertex, g_array_index(vertex->groups_with_flow, int, j), added_group);
    }
}

/* Returns true if the distance of shortcut->head decreased. */
static bool relax_shortcut(ContractedGraph *graph, const Shortcut *shortcut)
{
    const FlowNetwork *network = graph->network;
    int level_count = network->problem->level_count;
    Score distance = {0};
    for (int level = 0; level < level_count; level++)
        distance.levels[level] =
            shortcut->costs[level] +
            (shortcut->tail == NO_INDEX ? 0 : flow_network_get_distance(network, shortcut->tail)[level]);
    int64_t *head_distance = flow_network_get_distance(network, shortcut->head);
    if (distance.levels[0] == INFINITE_DISTANCE || !score_is_less(distance.levels, head_distance, level_count))
        return false;
    memcpy(head_distance, distance.levels, level_count * sizeof(int64_t));
    graph->predecessors[shortcut->head - graph->first_vertex] = shortcut;
    return true;
}

/* Runs Bellman-Ford on the small side. */
static void compute_distances(ContractedGraph *graph)
{
    for (int i = 0; i < graph->vertex_count; i++)
        flow_network_get_distance(graph->network, graph->first_vertex + i)[0] = INFINITE_DISTANCE;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < graph->shortcut_queues->len; i++) {
            GSequence *queue = graph->shortcut_queues->pdata[i];
            if (!g_sequence_is_empty(queue))
                changed |= relax_shortcut(graph, g_sequence_get(g_sequence_get_begin_iter(queue)));
        }
    }
}

/* Returns false if no augmenting path improves the solution. A path never visits a large-side vertex twice, because the
 * shortcut that bypasses such a cycle is relaxed first. */
static bool augment_shortest_path(ContractedGraph *graph)
{
    FlowNetwork *network = graph->network;
    compute_distances(graph);
    int end_vertex = flow_network_find_path_end(network, &network->problem->dimensions[graph->small_side]);
    for (int vertex = end_vertex; vertex != NO_INDEX;) {
        const Shortcut *shortcut = graph->predecessors[vertex - graph->first_vertex];
        g_assert(shortcut);
        vertex = shortcut->tail;
        flow_network_push_flow(network, shortcut->added_group, true);
        if (vertex != NO_INDEX)
            flow_network_push_flow(network, shortcut->removed_group, false);
        rebuild_shortcuts(graph, shortcut->large_side_vertex);
    }
    return end_vertex != NO_INDEX;
}

void augment_flow_contracted(FlowNetwork *network, int small_side)
{
    const Dimension *small = &network->problem->dimensions[small_side];
    const Dimension *large = &network->problem->dimensions[!small_side];
    int vertex_count = small->end_value - small->first_value;
    g_autoptr(GPtrArray) queues = g_ptr_array_new_with_free_func((GDestroyNotify)g_sequence_free);
    for (int i = 0; i < (vertex_count + 1) * vertex_count; i++)
        g_ptr_array_add(queues, g_sequence_new(g_free));
    g_autofree GSList **iterators = g_new0(GSList *, network->vertex_count);
    g_autofree const Shortcut **predecessors = g_new0(const Shortcut *, vertex_count);
    ContractedGraph graph = {network, small_side, small->first_value, vertex_count, queues, iterators, predecessors};
    for (int vertex = large->first_value; vertex < large->end_value; vertex++)
        rebuild_shortcuts(&graph, vertex);
    while (network->solution->size < network->problem->max_size && augment_shortest_path(&graph))
        continue;
    for (int vertex = large->first_value; vertex < large->end_value; vertex++)
        g_slist_free(iterators[vertex]);
}
