/* Rules that follow from spec.strategy.canary alone. Node classification, the stages and the CLI share them. */
#pragma once

#include "model/pod.h"
#include "strategy/spec/strategy.h"

/* Returns the status of a selected node, which is NULL if the Node was deleted. Steps are cumulative, so the result is
 * the best under the constraints of any step up to `step_index`. */
CanaryNodeStatus canary_get_node_status(const CanarySpec *canary, size_t step_index, const Placement *placement,
                                        const Node *node);

/* Returns true if `pod`, the canary revision's pod on a selected node or NULL, counts as Ready. */
static inline bool canary_pod_is_ready(CanaryNodeStatus node_status, const Pod *pod)
{
    return node_status == CANARY_NODE_HEALTHY && pod && pod->ready;
}

/* Returns how many of `node_count` nodes canary.tolerance allows to be unhealthy. It is never all of them. */
int canary_get_tolerance(const CanarySpec *canary, int node_count);

/* These apply the defaults of canary.tolerance and canary.noRestartsDuration if `strategy` has no canary. */
int strategy_get_tolerance(const Strategy *strategy, int node_count);
Duration strategy_get_no_restarts_duration(const Strategy *strategy);

/* Returns when a pod that started at `started_at` exceeds autoPause.maxSlowStartDuration, or NEVER if that field is not
 * set. */
Time canary_get_slow_start_deadline(const CanarySpec *canary, Time started_at);
