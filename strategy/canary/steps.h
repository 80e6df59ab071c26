/* Decides when a canary step ends, and promotes the canary after its last step. `canary validate` promotes through
 * roles_assign. Each function requires a canary. */
#pragma once

#include "strategy/analysis/scheduler.h"
#include "strategy/canary/quorum.h"

/* What a running canary is waiting for. */
typedef struct {
    RolloutPhase phase;      /* from ROLLOUT_CANARY_STARTING to ROLLOUT_CANARY_AWAITING_APPROVAL */
    GateStatus pending_gate; /* the first that has not passed */
} CanaryWait;

/* If an edit has changed a completed step, returns the canary to that step. */
void canary_steps_apply_edits(ReconcileContext *context);

/* Returns true if the step has ended: the desired state then has the next step, or the canary has the active role.
 * `is_ready` is the result of readiness_update. */
bool canary_steps_advance(QuorumCache *quorum, AnalysisScheduler *analysis, ReconcileContext *context, bool is_ready,
                          CanaryWait *wait);

/* Returns true if a user has approved that step of the persisted canary. */
bool canary_steps_is_approved(const ReconcileContext *context, int step_index);
