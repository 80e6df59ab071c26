/* The exact solver for two dimensions: min-cost flow by successive shortest paths. flow_network.h defines the graph. */
#pragma once

#include "selector/solver/solution.h"

/* Fills the empty `solution` with the optimum of the relaxation that ignores all but the first two dimensions. */
void min_cost_flow_find_solution(Solution *solution);
