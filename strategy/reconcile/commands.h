/* Applies the commands that users give through annotations, and removes each after its effect is persisted. */
#pragma once

#include "strategy/context.h"

/* Clears the failure of a revision that is validated or retried. Requires a target revision. */
void commands_clear_failures(ReconcileContext *context);

/* Ends an automatic pause and a halt, resets the counts behind them, and stops waiting for disrupted nodes that are
 * unhealthy or ineligible. Requires that the roles are persisted. */
StageResult commands_apply_resume(ReconcileContext *context);

void commands_remove_completed(ReconcileContext *context);
