/* Decides when the desired state and the status are written. */
#pragma once

#include "strategy/reconcile/rollout_internal.h"

/* Writes each dirty object at once, together with its status, so that no object contradicts itself. */
void persistence_write_decisions(Rollout *rollout, ReconcileContext *context, CanaryWait canary_wait);

/* Writes each status that has changed, or schedules that. Requires that no object is dirty. */
void persistence_write_status(Rollout *rollout, ReconcileContext *context, CanaryWait canary_wait);
