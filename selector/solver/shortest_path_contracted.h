/* Successive shortest paths for a network with few vertices on one side, such as zones. Incremental updates would save
 * little there, because each of those vertices is on the shortest path to a large part of the other side. */
#pragma once

#include "selector/solver/flow_network.h"

/* Augments the flow until the solution is optimal. `small_side` is the index of the dimension with fewer values. */
void augment_flow_contracted(FlowNetwork *network, int small_side);
