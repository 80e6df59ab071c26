#include "selector/solver/flow_network.h"

#include <string.h>

static void add_arc(FlowNetwork *network, int vertex, int adjacent_vertex, int item)
{
    GArray *arcs = network->vertices[vertex].arcs;
    g_assert(arcs);
    g_array_set_size(arcs, arcs->len + 1);
    Arc *arc = flow_network_get_arc(network, arcs, arcs->len - 1);
    *arc = (Arc){item, adjacent_vertex};
    memcpy(arc->min_costs, network->problem->items[item].costs, network->problem->level_count * sizeof(int32_t));
}

static void build_arc_groups(FlowNetwork *network)
{
    const Problem *problem = network->problem;
    g_autofree int *last_items = g_new(int, network->vertex_count); /* indexed by right vertex */
    for (int vertex = 0; vertex < network->vertex_count; vertex++)
        last_items[vertex] = NO_INDEX;
    /* The first item_count entries of items_by_value list every item once, ordered by left vertex and then by cost. */
    for (int i = 0; i < problem->item_count; i++) {
        int item = problem->items_by_value[i];
        const int *values = problem->items[item].values;
        int previous_item = last_items[values[1]];
        bool is_same_group = previous_item != NO_INDEX && problem->items[previous_item].values[0] == values[0];
        network->previous_items[item] = is_same_group ? previous_item : NO_INDEX;
        network->next_items[item] = NO_INDEX;
        if (is_same_group)
            network->next_items[previous_item] = item;
        last_items[values[1]] = item;
    }
    for (int item = 0; item < problem->item_count; item++) {
        const int *values = problem->items[item].values;
        if (network->previous_items[item] != NO_INDEX)
            continue;
        network->groups[item] = (ArcGroup){{values[0], values[1]}, item, NO_INDEX};
        add_arc(network, values[0], values[1], item);
        add_arc(network, values[1], values[0], item);
    }
}

FlowNetwork flow_network_new(Solution *solution)
{
    const Problem *problem = solution->problem;
    FlowNetwork network = {solution, problem, problem->dimensions[1].end_value, problem->dimensions[1].first_value};
    network.vertices = g_new0(Vertex, network.vertex_count);
    network.distances = g_new0(int64_t, (size_t)network.vertex_count * problem->level_count);
    network.groups = g_new(ArcGroup, problem->item_count);
    network.next_items = g_new(int, problem->item_count);
    network.previous_items = g_new(int, problem->item_count);
    for (int vertex = 0; vertex < network.vertex_count; vertex++)
        network.vertices[vertex] = (Vertex){g_array_new(false, false, flow_network_get_arc_size(&network)),
                                            g_array_new(false, false, sizeof(int))};
    build_arc_groups(&network);
    return network;
}

void flow_network_clear(FlowNetwork *network)
{
    for (int vertex = 0; vertex < network->vertex_count; vertex++) {
        g_array_unref(network->vertices[vertex].arcs);
        g_array_unref(network->vertices[vertex].groups_with_flow);
    }
    g_free(network->vertices);
    g_free(network->distances);
    g_free(network->groups);
    g_free(network->next_items);
    g_free(network->previous_items);
}

int flow_network_find_path_end(const FlowNetwork *network, const Dimension *dimension)
{
    static const Score zero_cost;
    const Problem *problem = network->problem;
    int level_count = problem->level_count;
    int best_vertex = NO_INDEX;
    Score min_cost = zero_cost;
    for (int vertex = dimension->first_value; vertex < dimension->end_value; vertex++) {
        Score cost;
        memcpy(cost.levels, flow_network_get_distance(network, vertex), level_count * sizeof(int64_t));
        if (cost.levels[0] != INFINITE_DISTANCE && flow_network_add_terminal_cost(network, vertex, cost.levels) &&
            (best_vertex == NO_INDEX || score_is_less(cost.levels, min_cost.levels, level_count))) {
            memcpy(min_cost.levels, cost.levels, level_count * sizeof(int64_t));
            best_vertex = vertex;
        }
    }
    /* Beyond desired_size, a path is an improvement only if it increases coverage. */
    bool is_improvement = network->solution->size < problem->desired_size ||
                          score_is_less(min_cost.levels, zero_cost.levels, problem->size_level);
    return is_improvement ? best_vertex : NO_INDEX;
}

static void update_groups_with_flow(FlowNetwork *network, int group_index, bool has_flow)
{
    for (int side = 0; side < 2; side++) {
        GArray *groups = network->vertices[network->groups[group_index].endpoints[side]].groups_with_flow;
        if (has_flow)
            g_array_append_val(groups, group_index);
        for (size_t i = 0; !has_flow && i < groups->len; i++)
            if (g_array_index(groups, int, i) == group_index)
                g_array_remove_index_fast(groups, i);
    }
}

void flow_network_push_flow(FlowNetwork *network, int group_index, bool forward)
{
    ArcGroup *group = &network->groups[group_index];
    int item = forward ? group->next_item : group->last_item;
    if (forward) {
        solution_add_item(network->solution, item);
        group->last_item = item;
        group->next_item = network->next_items[item];
    } else {
        solution_remove_item(network->solution, item);
        group->next_item = item;
        group->last_item = network->previous_items[item];
    }
    if (item == group_index) /* the cheapest item: the group's flow changed from 0 to 1, or from 1 to 0 */
        update_groups_with_flow(network, group_index, forward);
}
