#include "strategy/update/budget.h"

static const Strategy *get_strategy(const NodeTable *nodes)
{
    return nodes->assignment.eds->strategy;
}

/* A limit above 0 allows one node even if none is eligible, because pods on excluded nodes must still be deleted. */
static int scale_limit(const NodeTable *nodes, IntOrPercent limit)
{
    return MAX(int_or_percent_scale_up(limit, node_table_count(nodes, COUNTER_ELIGIBLE)), limit.value > 0);
}

int budget_get_max_unavailable(const NodeTable *nodes)
{
    return scale_limit(nodes, get_strategy(nodes)->max_unavailable);
}

int budget_get_max_surge(const NodeTable *nodes)
{
    return scale_limit(nodes, get_strategy(nodes)->max_surge);
}

/* Returns how many stuck nodes maxPodSchedulerFailure exempts from the budget. */
static int get_exempt_stuck_count(const NodeTable *nodes, BudgetClass budget_class)
{
    int eligible_count = node_table_count(nodes, COUNTER_ELIGIBLE);
    int max_count = int_or_percent_scale_up(get_strategy(nodes)->max_scheduler_failures, eligible_count);
    return budget_class == BUDGET_ROLLING_UPDATE ? MIN(nodes->counters[budget_class][COUNTER_STUCK], max_count) : 0;
}

/* Nodes that are being rolled back count too, so that a rollback and a rolling update do not add up. */
int budget_get_unavailable_count(const NodeTable *nodes)
{
    return nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_UNAVAILABLE] +
           nodes->counters[BUDGET_ROLLBACK][COUNTER_UNAVAILABLE] - get_exempt_stuck_count(nodes, BUDGET_ROLLING_UPDATE);
}

int budget_get_concurrency_limit(const NodeTable *nodes, BudgetClass budget_class)
{
    const CanarySpec *canary = get_strategy(nodes)->canary;
    int limit = MAX(budget_get_max_unavailable(nodes), 1);
    if (budget_class == BUDGET_ROLLING_UPDATE)
        return MAX(limit, budget_get_max_surge(nodes));
    if (budget_class == BUDGET_UNHEALTHY_NODE || !canary)
        return limit;
    int eligible_count = node_table_count(nodes, nodes->assignment.canary ? COUNTER_CANARY_ELIGIBLE : COUNTER_ELIGIBLE);
    return MAX(limit, int_or_percent_scale_up(canary->steps[0].replicas, eligible_count));
}

/* Invariant: the rolling update deletes an available pod only while fewer than maxUnavailable nodes are unavailable,
 * and at most maxSurge nodes have two pods. */
static bool allows_rolling_update(const NodeTable *nodes, const NodeClassification *node, int own_count)
{
    int remaining = budget_get_max_unavailable(nodes) - budget_get_unavailable_count(nodes);
    int surging_count = nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_SURGING];
    /* Nodes beyond maxUnavailable reduce maxSurge, or a revision that makes nodes NotReady would surge on all. */
    if (node->operation.type == NODE_OP_CREATE_SURGE_POD)
        return surging_count - own_count < budget_get_max_surge(nodes) + MIN(remaining, 0);
    return node->operation.type != NODE_OP_REPLACE_POD || remaining + own_count > 0;
}

bool budget_allows_operation(const NodeTable *nodes, const NodeClassification *node)
{
    const int *counters = nodes->counters[node->budget_class];
    NodeOperationType type = node->operation.type;
    int limit = budget_get_concurrency_limit(nodes, node->budget_class);
    int own_count = node->is_retry ? 1 : 0; /* the counters already include a node that repeats its operation */

    /* Invariant: an old pod's outage can be transient and the new revision faulty, so the replacements of unavailable
     * pods that are in flight have a limit of their own. The pods of a failed revision have none. */
    if (node->budget_class == BUDGET_ROLLING_UPDATE)
        limit = budget_get_max_unavailable(nodes) ?: limit;
    if (type == NODE_OP_REPLACE_UNAVAILABLE_POD && node->budget_class != BUDGET_UNHEALTHY_NODE)
        return counters[COUNTER_REPLACING_UNAVAILABLE_POD] - get_exempt_stuck_count(nodes, node->budget_class) -
                   (node->is_replacing_unavailable_pod ? 1 : 0) <
               limit;
    if (node->budget_class == BUDGET_ROLLING_UPDATE)
        return allows_rolling_update(nodes, node, own_count);

    /* Unhealthy nodes do not get a revision that has exhausted the budget on healthy nodes. */
    if (node->budget_class == BUDGET_UNHEALTHY_NODE && node_operation_disrupts(type) &&
        nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_UPDATED_POD] && budget_get_unavailable_count(nodes) >= limit)
        return false;

    /* Invariant: a canary, a rollback and the unhealthy nodes each have at most `limit` disrupted nodes. */
    int disrupted_count =
        counters[COUNTER_UNAVAILABLE] + (type == NODE_OP_CREATE_SURGE_POD ? counters[COUNTER_SURGING] : 0);
    if (type == NODE_OP_REPLACE_UNAVAILABLE_POD)
        own_count = node->unavailable_cause != UNAVAILABLE_NONE ? 1 : 0;
    bool is_limited =
        type == NODE_OP_DELETE_EXCLUDED_POD || (node_operation_disrupts(type) && type != NODE_OP_REPLACE_FAILED_POD);
    return !is_limited || disrupted_count - own_count < limit;
}

bool budget_is_exhausted(const NodeTable *nodes)
{
    const int *counters = nodes->counters[BUDGET_ROLLING_UPDATE];
    const NodeState *unavailable = node_table_peek(nodes, BUDGET_ROLLING_UPDATE, NODE_OP_REPLACE_UNAVAILABLE_POD);
    return counters[COUNTER_OUTDATED] &&
           !(unavailable && budget_allows_operation(nodes, &unavailable->classification)) &&
           budget_get_unavailable_count(nodes) + counters[COUNTER_SURGING] >=
               budget_get_max_unavailable(nodes) + budget_get_max_surge(nodes);
}

const NodeState *budget_find_node_that_cannot_surge(const NodeTable *nodes)
{
    return budget_get_max_unavailable(nodes) == 0 ? node_table_peek(nodes, BUDGET_ROLLING_UPDATE, NODE_OP_REPLACE_POD)
                                                  : NULL;
}
