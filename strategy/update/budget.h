/* The disruption budget: how many nodes a rollout may leave without an available pod, and how many may surge.
 * Each function requires that `nodes` has an assignment. */
#pragma once

#include "strategy/nodes/node_table.h"

/* rollingUpdate.maxUnavailable and maxSurge, as numbers of nodes. */
int budget_get_max_unavailable(const NodeTable *nodes);
int budget_get_max_surge(const NodeTable *nodes);

/* Returns how many nodes count against maxUnavailable. */
int budget_get_unavailable_count(const NodeTable *nodes);

/* Returns how many nodes of `budget_class` can be updated at once: at least 1. */
int budget_get_concurrency_limit(const NodeTable *nodes, BudgetClass budget_class);

/* Returns true if the budget of the node's class allows its operation. */
bool budget_allows_operation(const NodeTable *nodes, const NodeClassification *node);

/* Returns true if outdated pods remain, and the rolling update may replace none of them. */
bool budget_is_exhausted(const NodeTable *nodes);

/* Returns a node that needs a deletion which maxUnavailable=0 does not allow, or NULL. */
const NodeState *budget_find_node_that_cannot_surge(const NodeTable *nodes);
