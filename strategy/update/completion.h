/* Records when the active revision's update starts to replace pods, and when it finishes. */
#pragma once

#include "strategy/context.h"

/* Requires that the roles and the activation are persisted. */
void completion_record_progress(ReconcileContext *context);

/* Call when the rolling update is about to replace pods. A finished update then starts again. */
void completion_record_replacement(ReconcileContext *context, bool is_resource_update);

/* Returns true if a pod is still to be replaced or rolled back. Unhealthy nodes do not count. */
bool completion_has_remaining_nodes(const NodeTable *nodes);

/* Arms the circuit breaker for the replacement on an unhealthy node, which does not reopen a finished update. */
void completion_record_unhealthy_replacement(ReconcileContext *context);
