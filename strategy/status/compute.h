/* Computes the status of the EDS and of its ERSs. It changes no state. */
#pragma once

#include "strategy/status/conditions.h"

typedef struct {
    RolloutStatus status; /* the caller clears it */

    Time deadline_started_at, deadline; /* as in PhaseResult */
} StatusResult;

StatusResult status_compute_rollout(const StatusInput *input);

/* The caller clears the result. */
RevisionStatus status_compute_revision(const ReconcileContext *context, const Revision *revision);
