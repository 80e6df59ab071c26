#include "strategy/spec/canary_rules.h"

CanaryNodeStatus canary_get_node_status(const CanarySpec *canary, size_t step_index, const Placement *placement,
                                        const Node *node)
{
    CanaryNodeStatus best = CANARY_NODE_LOST;
    for (size_t i = 0; node && i <= step_index && best != CANARY_NODE_HEALTHY; i++) {
        CanaryNodeStatus status = canary_constraints_get_node_status(canary->steps[i].constraints, placement, node);
        best = MIN(best, status);
    }
    return best;
}

int canary_get_tolerance(const CanarySpec *canary, int node_count)
{
    return MAX(0, MIN(int_or_percent_scale_down(canary->tolerance, node_count), node_count - 1));
}

int strategy_get_tolerance(const Strategy *strategy, int node_count)
{
    return canary_get_tolerance(strategy->canary ?: &(CanarySpec){.tolerance = DEFAULT_TOLERANCE}, node_count);
}

Duration strategy_get_no_restarts_duration(const Strategy *strategy)
{
    return strategy->canary ? strategy->canary->no_restarts_duration : DEFAULT_NO_RESTARTS_DURATION;
}

Time canary_get_slow_start_deadline(const CanarySpec *canary, Time started_at)
{
    return canary->max_slow_start_duration ? started_at + canary->max_slow_start_duration : NEVER;
}
