/* The residual network of a problem's first two dimensions. Each value is a vertex, with the same index.
 *
 *     source --> left vertex (a value of dimension 0) --> right vertex (a value of dimension 1) --> sink
 *
 * A unit of flow from a left vertex to a right vertex selects an item with those two values; the reverse residual arc
 * removes such an item. A terminal arc (from the source or to the sink) has the marginal coverage and pairs cost of its
 * value. That cost is nondecreasing, so after k shortest augmenting paths the solution is optimal for size k. Costs are
 * vectors of levels, because a weighted scalar sum could overflow. */
#pragma once

#include "selector/solver/solution.h"

/* Every arc has cost 0 at level 0, so a distance with this value at level 0 is greater than any finite distance. */
enum { INFINITE_DISTANCE = 1 };

/* The parallel arcs between two vertices: the items with the same two values, selected in order of cost. */
typedef struct {
    int endpoints[2];         /* the left and the right vertex */
    int next_item, last_item; /* the item to add next, and the item added last; NO_INDEX if there is none */
} ArcGroup;

/* An adjacency list entry for an ArcGroup. These fields suffice to skip most groups, and are contiguous in memory. */
typedef struct {
    int group, adjacent_vertex;
    int32_t min_costs[]; /* indexed by level: the cost of the group's cheapest item */
} Arc;

typedef struct {
    GArray *arcs;             /* Arc, sorted by min_costs */
    GArray *groups_with_flow; /* int: the incident groups that have a last_item */
} Vertex;

typedef struct {
    Solution *solution;
    const Problem *problem;
    int vertex_count, left_vertex_count; /* the left vertices precede the right vertices */
    Vertex *vertices;
    int64_t *distances;               /* from the source; indexed by vertex, then by level */
    ArcGroup *groups;                 /* indexed by the group's cheapest item */
    int *next_items, *previous_items; /* indexed by item: a doubly linked list for each group, in order of cost */
} FlowNetwork;

/* Borrows the empty `solution`, which then represents the flow. */
FlowNetwork flow_network_new(Solution *solution);
void flow_network_clear(FlowNetwork *network);

static inline size_t flow_network_get_arc_size(const FlowNetwork *network)
{
    return sizeof(Arc) + network->problem->level_count * sizeof(int32_t);
}

static inline Arc *flow_network_get_arc(const FlowNetwork *network, const GArray *arcs, size_t index)
{
    return (Arc *)(void *)(arcs->data + index * flow_network_get_arc_size(network));
}

static inline int64_t *flow_network_get_distance(const FlowNetwork *network, int vertex)
{
    return &network->distances[(size_t)vertex * network->problem->level_count];
}

/* Adds the cost of the terminal arc of `vertex` to `levels`. Returns false if that arc is saturated. */
static inline bool flow_network_add_terminal_cost(const FlowNetwork *network, int vertex, int64_t *levels)
{
    const Dimension *dimension = &network->problem->dimensions[vertex >= network->left_vertex_count];
    int node_count = network->solution->node_counts[vertex];
    dimension_add_marginal_cost(dimension, vertex, node_count, 1, levels);
    return !(network->problem->anti_affinity_required && dimension->pairs_level && node_count > 0);
}

/* Returns the vertex of `dimension` at which the shortest augmenting path ends, or NO_INDEX if no augmenting path
 * improves the solution. Requires up-to-date distances. */
int flow_network_find_path_end(const FlowNetwork *network, const Dimension *dimension);

/* Adds the group's next_item to the solution if `forward` is true, and otherwise removes its last_item. */
void flow_network_push_flow(FlowNetwork *network, int group_index, bool forward);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowNetwork, flow_network_clear)
