#include "strategy/update/rate_limit.h"

#include "strategy/update/budget.h"

/* A reconcileFrequency of 0 means no rate limit, but a timer needs a delay above 0. */
static Time get_window_end(const RateLimit *limit, const ReconcileContext *context)
{
    return limit->window_started_at + MAX(context->eds->strategy->reconcile_frequency, MILLISECOND);
}

void rate_limit_advance_window(RateLimit *limit, const ReconcileContext *context)
{
    if (context->now < limit->window_started_at || context->now >= get_window_end(limit, context))
        *limit = (RateLimit){0};
}

static bool window_has_capacity(const RateLimit *limit, ReconcileContext *context, int count, int max_count)
{
    if (count >= max_count && limit->window_started_at)
        context_has_reached(context, get_window_end(limit, context));
    return count < max_count;
}

/* The limit grows by slowStartAdditiveIncrease each slowStartIntervalDuration, up to maxParallelPodCreation. */
static bool slow_start_allows(const RateLimit *limit, ReconcileContext *context, int count)
{
    const Strategy *strategy = context->eds->strategy;
    bool is_paused = context->eds->persisted.commands.pause_rolling_update;
    Time began_at = context->roles.desired.active->persisted.active.transitioned_at;
    int64_t interval_count =
        is_paused ? 0 : MIN(MAX(0, context->now - began_at) / strategy->slow_start_interval, INT32_MAX);
    int increase =
        int_or_percent_scale_up(strategy->slow_start_increase, node_table_count(context->nodes, COUNTER_ELIGIBLE));
    int64_t max_count = (1 + interval_count) * MAX(1, increase);
    if (count >= max_count && max_count < strategy->max_parallel_creation && !is_paused)
        context_has_reached(context, began_at + (interval_count + 1) * strategy->slow_start_interval);
    return window_has_capacity(limit, context, count, (int)MIN(max_count, strategy->max_parallel_creation));
}

static bool is_creation(NodeOperationType type)
{
    return type == NODE_OP_CREATE_POD || type == NODE_OP_CREATE_POD_ON_NEW_NODE || type == NODE_OP_CREATE_SURGE_POD;
}

bool rate_limit_allows_operation(const RateLimit *limit, ReconcileContext *context, const NodeOperation *operation)
{
    const NodeTable *nodes = context->nodes;
    if (is_creation(operation->type))
        return window_has_capacity(limit, context, limit->creation_count,
                                   context->eds->strategy->max_parallel_creation) &&
               (operation->type == NODE_OP_CREATE_POD_ON_NEW_NODE ||
                slow_start_allows(limit, context, limit->slow_start_creation_count));

    int max_deletions = MAX(budget_get_max_unavailable(nodes), budget_get_max_surge(nodes));
    if (!window_has_capacity(limit, context, limit->deletion_count, max_deletions))
        return false;
    /* Delete no more available pods than slow start allows to be created again. */
    int empty_node_count = nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_NEEDS_POD];
    return operation->type != NODE_OP_REPLACE_POD || !operation->replaces_pod ||
           slow_start_allows(limit, context, limit->replacement_count + empty_node_count);
}

void rate_limit_record_operation(RateLimit *limit, NodeOperationType type, Time now)
{
    limit->window_started_at = limit->window_started_at ?: now;
    limit->creation_count += is_creation(type);
    limit->slow_start_creation_count += is_creation(type) && type != NODE_OP_CREATE_POD_ON_NEW_NODE;
    limit->deletion_count += !is_creation(type);
    limit->replacement_count += type == NODE_OP_REPLACE_POD;
}
