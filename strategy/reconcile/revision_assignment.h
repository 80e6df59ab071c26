/* Applies the desired roles and canary nodes to the node table, and classifies its dirty rows. */
#pragma once

#include "strategy/reconcile/rollout_internal.h"

/* Requires an active revision. */
void revision_assignment_apply(Rollout *rollout, ReconcileContext *context);
