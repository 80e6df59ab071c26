/* Successive shortest paths for a network with many vertices on both sides. Distances from the source never decrease,
 * so an augmentation invalidates only the subtree of the shortest-path tree below the source arc that it used. */
#pragma once

#include "selector/solver/flow_network.h"

/* Augments the flow until the solution is optimal. */
void augment_flow_incremental(FlowNetwork *network);
