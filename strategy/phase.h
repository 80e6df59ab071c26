/* The phases of a rollout. docs/architecture.md has the state diagram. */
#pragma once

#include <stdbool.h>

typedef enum {
    ROLLOUT_UNKNOWN, /* the status has no Reconciling condition, as when DataDog's controller wrote it */
    ROLLOUT_CANARY_STARTING,
    ROLLOUT_CANARY_BAKING,
    ROLLOUT_CANARY_AWAITING_GATES,
    ROLLOUT_CANARY_AWAITING_APPROVAL,
    ROLLOUT_CANARY_PAUSED,
    ROLLOUT_ROLLING_UPDATE,
    ROLLOUT_ROLLING_UPDATE_PAUSED,
    ROLLOUT_COMPLETE,
    ROLLOUT_NO_ELIGIBLE_NODES,
    ROLLOUT_NO_AVAILABLE_PODS, /* complete, but no node has an available pod */
    ROLLOUT_DEGRADED,          /* complete, but too many nodes have had no available pod for progressDeadline */
    ROLLOUT_PREPARING,         /* the template has no ERS yet, or its ERS has no role yet */
    ROLLOUT_BLOCKED,
    ROLLOUT_FROZEN,
    ROLLOUT_FAILED, /* the target revision has failed, and its nodes are rolled back */
    ROLLOUT_HALTED, /* the circuit breaker has tripped */
    ROLLOUT_DEADLINE_EXCEEDED,
    ROLLOUT_INVALID_SPEC,
    ROLLOUT_PHASE_COUNT,
} RolloutPhase;

/* The reason of the Ready, Reconciling and Stalled conditions in `phase`. */
const char *rollout_phase_get_reason(RolloutPhase phase);

/* The inverse. ROLLOUT_PREPARING shares its reason with two other phases, and is returned as one of those. */
RolloutPhase rollout_phase_from_reason(const char *reason, bool has_canary);

bool rollout_phase_is_ready(RolloutPhase phase);
bool rollout_phase_is_stalled(RolloutPhase phase);

/* Returns true if time in `phase` counts towards spec.strategy.progressDeadline. */
bool rollout_phase_has_deadline(RolloutPhase phase);

/* Returns the reason if `phase` is an error that status.state cannot express with DataDog's values, or else NULL. */
const char *rollout_phase_get_error_reason(RolloutPhase phase);
