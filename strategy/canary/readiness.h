/* Tracks when the canary is Ready: for its bake time, and for the deadline of a canary that is not Ready or flaps. */
#pragma once

#include "strategy/canary/quorum.h"

typedef struct {
    QuorumCache quorum;
    Time observed_until; /* the persisted BakeTimer is exact up to this time; 0 after the controller's start */
    bool is_current;     /* the previous reconcile has found the persisted BakeTimer to be up to date */
    bool was_updated;    /* the same, for the reconcile in progress */
} CanaryReadiness;

/* Updates the canary's BakeTimer and ReadinessHistory. Returns true if the canary is Ready. `is_selection_final` is
 * true if node_selection_run returned STAGE_CONTINUE. */
bool readiness_update(CanaryReadiness *readiness, ReconcileContext *context, bool is_selection_final);

/* Call at the end of every reconcile, including one that has not called readiness_update. */
void readiness_end_reconcile(CanaryReadiness *readiness, Time now);

/* Stops the bake time. Call instead of readiness_update while the canary cannot be evaluated. */
void readiness_suspend(ReconcileContext *context);

/* Returns true if the canary has not been Ready, or has flapped, for progressDeadline. Call after readiness_update. */
bool readiness_has_exceeded_deadline(ReconcileContext *context);
