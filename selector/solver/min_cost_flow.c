#include "selector/solver/min_cost_flow.h"

#include "selector/solver/shortest_path_contracted.h"
#include "selector/solver/shortest_path_incremental.h"

/* One shortest-path search visits every pair of small-side vertices in the contracted graph, or every vertex in the
 * full graph. The two take about the same time at this ratio. */
enum { BREAK_EVEN_VERTICES_PER_PAIR = 3 };

void min_cost_flow_find_solution(Solution *solution)
{
    g_auto(FlowNetwork) network = flow_network_new(solution);
    int64_t side_sizes[] = {network.left_vertex_count, network.vertex_count - network.left_vertex_count};
    int small_side = side_sizes[1] < side_sizes[0];
    if (BREAK_EVEN_VERTICES_PER_PAIR * side_sizes[small_side] * side_sizes[small_side] <= side_sizes[!small_side])
        augment_flow_contracted(&network, small_side);
    else
        augment_flow_incremental(&network);
}
