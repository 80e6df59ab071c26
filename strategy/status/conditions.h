/* Computes the RolloutPhase, which the Ready, Reconciling and Stalled conditions report, and the progress deadline. */
#pragma once

#include "strategy/canary/steps.h"

/* What the status needs from the stages, in addition to the context. */
typedef struct {
    const ReconcileContext *context;
    CanaryWait canary_wait;
    Time deadline_started_at; /* from the last PhaseResult, or when a step last ended; 0 after a restart */
} StatusInput;

typedef struct {
    RolloutPhase phase;
    const char *wait_reason;  /* of the Waiting condition, or NULL */
    char *message;            /* the caller frees it */
    Time deadline_started_at; /* for the next StatusInput */
    Time deadline;            /* when the phase becomes ROLLOUT_DEADLINE_EXCEEDED, or NEVER */
} PhaseResult;

/* The cause of the ReconcileError condition. Both are NULL if there is none. */
typedef struct {
    const char *reason; /* WAIT_* */
    const char *message;
} StatusError;

/* `pause_reason` is status.reason. */
PhaseResult conditions_compute_phase(const StatusInput *input, StatusError error, const char *pause_reason);

/* Returns true if neither the active nor the canary revision has an eligible node, or a node to wait for. */
bool conditions_has_no_eligible_nodes(const ReconcileContext *context);
