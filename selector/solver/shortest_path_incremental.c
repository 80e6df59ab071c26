#include "selector/solver/shortest_path_incremental.h"

#include <string.h>

/* A vertex's position in the shortest-path tree. */
typedef struct {
    int root;         /* the first vertex after the source on its path, or NO_INDEX if it is unreachable */
    int parent_group; /* the last ArcGroup on its path, or NO_INDEX */
    bool is_dirty;    /* its distance is being recomputed */
    bool is_queued;
} TreeVertex;

typedef struct {
    FlowNetwork network; /* a shallow copy, which saves an indirection in the inner loops */
    TreeVertex *vertices;
    int varying_levels[MAX_LEVELS]; /* the levels at which two paths to the same vertex can differ */
    int varying_level_count;
    GQueue queue; /* the vertices whose outgoing arcs must be relaxed */
} PathTree;

static void find_varying_levels(PathTree *tree)
{
    const Problem *problem = tree->network.problem;
    for (int level = 0; level < problem->level_count; level++) {
        bool varies = level == 0 || problem->levels[level].dimension == 0;
        for (int row = 1; !varies && row < problem->item_count; row++)
            varies = problem->cost_matrix[(size_t)row * problem->level_count + level] != problem->cost_matrix[level];
        if (varies)
            tree->varying_levels[tree->varying_level_count++] = level;
    }
}

static inline int64_t *get_distance(const PathTree *tree, int vertex)
{
    return flow_network_get_distance(&tree->network, vertex);
}

static void set_parent_and_enqueue(PathTree *tree, int vertex, int root, int parent_group)
{
    TreeVertex *tree_vertex = &tree->vertices[vertex];
    tree_vertex->root = root;
    tree_vertex->parent_group = parent_group;
    if (!tree_vertex->is_queued)
        g_queue_push_tail(&tree->queue, GINT_TO_POINTER(vertex));
    tree_vertex->is_queued = true;
}

/* Returns true if tail_distance + sign * costs is less than head_distance. */
static inline bool is_shorter(const PathTree *tree, const int64_t *tail_distance, int64_t sign, const int32_t *costs,
                              const int64_t *head_distance)
{
    for (int i = 0; i < tree->varying_level_count; i++) {
        int level = tree->varying_levels[i];
        if (tail_distance[level] + sign * costs[level] != head_distance[level])
            return tail_distance[level] + sign * costs[level] < head_distance[level];
    }
    return false;
}

/* Relaxes the forward or the reverse residual arc of a group, if its head is dirty. */
static inline void relax_arc(PathTree *tree, int group_index, bool forward)
{
    const Problem *problem = tree->network.problem;
    const ArcGroup *group = &tree->network.groups[group_index];
    int item = forward ? group->next_item : group->last_item;
    int tail = group->endpoints[!forward];
    int head = group->endpoints[forward];
    if (item == NO_INDEX || tree->vertices[tail].root == NO_INDEX || !tree->vertices[head].is_dirty)
        return;
    int64_t sign = forward ? 1 : -1;
    const int32_t *costs = problem->items[item].costs;
    const int64_t *tail_distance = get_distance(tree, tail);
    int64_t *head_distance = get_distance(tree, head);
    if (!is_shorter(tree, tail_distance, sign, costs, head_distance))
        return;
    for (int level = 0; level < problem->level_count; level++)
        head_distance[level] = tail_distance[level] + sign * costs[level];
    set_parent_and_enqueue(tree, head, tree->vertices[tail].root, group_index);
}

static void relax_reverse_arcs(PathTree *tree, int vertex)
{
    const GArray *groups = tree->network.vertices[vertex].groups_with_flow;
    for (size_t i = 0; i < groups->len; i++)
        relax_arc(tree, g_array_index(groups, int, i), false);
}

/* Relaxes the forward arcs incident to `vertex`. The arcs are sorted by cost, so the loop ends at an arc for which
 * min_tail_distance + cost is not less than max_head_distance. */
static void relax_forward_arcs(PathTree *tree, int vertex, const int64_t *min_tail_distance,
                               const int64_t *max_head_distance)
{
    enum { BOUND_CHECK_INTERVAL = 8 };
    const GArray *arcs = tree->network.vertices[vertex].arcs;
    bool is_left = vertex < tree->network.left_vertex_count;
    for (size_t i = 0; i < arcs->len; i++) {
        const Arc *arc = flow_network_get_arc(&tree->network, arcs, i);
        int tail = is_left ? vertex : arc->adjacent_vertex;
        int head = is_left ? arc->adjacent_vertex : vertex;
        if (i % BOUND_CHECK_INTERVAL == 0 && !is_shorter(tree, min_tail_distance, 1, arc->min_costs, max_head_distance))
            return;
        if (tree->vertices[head].is_dirty &&
            is_shorter(tree, get_distance(tree, tail), 1, arc->min_costs, get_distance(tree, head)))
            relax_arc(tree, arc->group, true);
    }
}

static bool has_unselected_items(const FlowNetwork *network, int vertex)
{
    const Problem *problem = network->problem;
    return network->solution->node_counts[vertex] <
           problem->fixed_counts[vertex] + problem_count_items_with_value(problem, vertex);
}

/* Returns the minimum distance of the left vertices that have unselected items. */
static Score find_min_tail_distance(const PathTree *tree)
{
    int level_count = tree->network.problem->level_count;
    Score min_distance = {{INFINITE_DISTANCE}};
    for (int vertex = 0; vertex < tree->network.left_vertex_count; vertex++)
        if (has_unselected_items(&tree->network, vertex) &&
            !score_is_less(min_distance.levels, get_distance(tree, vertex), level_count))
            memcpy(min_distance.levels, get_distance(tree, vertex), level_count * sizeof(int64_t));
    return min_distance;
}

/* Returns the maximum distance of the dirty right vertices that have unselected items. */
static Score find_max_head_distance(const PathTree *tree)
{
    int level_count = tree->network.problem->level_count;
    Score max_distance = {{-INFINITE_DISTANCE}};
    for (int vertex = tree->network.left_vertex_count; vertex < tree->network.vertex_count; vertex++)
        if (tree->vertices[vertex].is_dirty && has_unselected_items(&tree->network, vertex) &&
            score_is_less(max_distance.levels, get_distance(tree, vertex), level_count))
            memcpy(max_distance.levels, get_distance(tree, vertex), level_count * sizeof(int64_t));
    return max_distance;
}

/* Marks the vertices below `root` dirty, and resets each distance to that of the vertex's source arc, if it has one. */
static void invalidate_subtree(PathTree *tree, int root)
{
    const FlowNetwork *network = &tree->network;
    for (int vertex = 0; vertex < network->vertex_count; vertex++) {
        TreeVertex *tree_vertex = &tree->vertices[vertex];
        tree_vertex->is_dirty = tree_vertex->root == root;
        if (!tree_vertex->is_dirty)
            continue;
        int64_t *distance = memset(get_distance(tree, vertex), 0, network->problem->level_count * sizeof(int64_t));
        tree_vertex->root = NO_INDEX;
        if (vertex < network->left_vertex_count && flow_network_add_terminal_cost(network, vertex, distance))
            set_parent_and_enqueue(tree, vertex, vertex, NO_INDEX);
        else
            distance[0] = INFINITE_DISTANCE;
    }
}

static int get_parent(const PathTree *tree, int vertex)
{
    const ArcGroup *group = &tree->network.groups[tree->vertices[vertex].parent_group];
    return group->endpoints[vertex < tree->network.left_vertex_count];
}

/* If an ancestor is queued, the distance of `vertex` will decrease again, so relaxing its arcs now is redundant. */
static bool has_queued_ancestor(const PathTree *tree, int vertex)
{
    while (tree->vertices[vertex].is_dirty && tree->vertices[vertex].parent_group != NO_INDEX) {
        vertex = get_parent(tree, vertex);
        if (tree->vertices[vertex].is_queued)
            return true;
    }
    return false;
}

/* Recomputes the distances of the vertices below `root` with queue-based Bellman-Ford. */
static void recompute_subtree(PathTree *tree, int root)
{
    const FlowNetwork *network = &tree->network;
    invalidate_subtree(tree, root);
    for (int vertex = 0; vertex < network->left_vertex_count; vertex++)
        if (tree->vertices[vertex].is_dirty)
            relax_reverse_arcs(tree, vertex);
    Score min_tail_distance = find_min_tail_distance(tree);
    for (int vertex = network->left_vertex_count; vertex < network->vertex_count; vertex++)
        if (tree->vertices[vertex].is_dirty)
            relax_forward_arcs(tree, vertex, min_tail_distance.levels, get_distance(tree, vertex));
    while (!g_queue_is_empty(&tree->queue)) {
        Score max_head_distance = find_max_head_distance(tree);
        for (unsigned remaining_count = tree->queue.length; remaining_count > 0; remaining_count--) {
            int vertex = GPOINTER_TO_INT(g_queue_pop_head(&tree->queue));
            tree->vertices[vertex].is_queued = false;
            if (vertex >= network->left_vertex_count)
                relax_reverse_arcs(tree, vertex);
            else if (!has_queued_ancestor(tree, vertex))
                relax_forward_arcs(tree, vertex, get_distance(tree, vertex), max_head_distance.levels);
        }
    }
}

void augment_flow_incremental(FlowNetwork *network)
{
    /* Every vertex starts with root 0, so the first iteration computes all distances. */
    g_autofree TreeVertex *vertices = g_new0(TreeVertex, network->vertex_count);
    PathTree tree = {*network, vertices};
    find_varying_levels(&tree);
    for (int root = 0; network->solution->size < network->problem->max_size;) {
        recompute_subtree(&tree, root);
        int vertex = flow_network_find_path_end(network, &network->problem->dimensions[1]);
        if (vertex == NO_INDEX)
            break;
        for (root = vertices[vertex].root; vertex != root; vertex = get_parent(&tree, vertex))
            flow_network_push_flow(network, vertices[vertex].parent_group, vertex >= network->left_vertex_count);
    }
}
