/* Classifies one node. The result depends only on the arguments. */
#pragma once

#include "strategy/nodes/assignment.h"
#include "strategy/nodes/node_state.h"

/* Requires an active revision. */
NodeClassification classify_node(const RevisionAssignment *assignment, const NodeState *state, Time now);
