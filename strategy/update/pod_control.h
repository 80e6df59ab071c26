/* Turns a node's operation into a request, and the response into an expectation or a backoff. */
#pragma once

#include "strategy/context.h"

/* Adds the request for the node's operation, and marks the node dirty. */
void pod_control_start_operation(ReconcileContext *context, NodeState *state);

/* Adds an ACTION_CREATE or ACTION_DRY_RUN for the pod that the node's operation creates. */
Action *pod_control_add_creation(ReconcileContext *context, const NodeState *state, ActionVerb verb);

/* Ends the node's expected write, and extends its backoff. `error` is for the status, and may be NULL. */
void pod_control_requeue_with_backoff(NodeTable *nodes, NodeState *state, const char *error, Time now);

/* Returns true if the server has rejected a pod for a reason other than quota. */
bool pod_control_handle_response(NodeTable *nodes, const Eds *eds, const Action *action, const ActionResponse *response,
                                 Time now);

bool pod_control_is_quota_error(const ActionResponse *response);
