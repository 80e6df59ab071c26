/* Decides whether a pod is available, and whether a node counts against its budget. Each function requires that the
 * Node exists. */
#pragma once

#include "strategy/nodes/classify_context.h"

/* Accepts a NULL `pod`. */
bool availability_is_pod_available(ClassifyContext *context, const Pod *pod);

/* Returns true if the node joined during the update, and its first pod is still within its time to start. */
bool availability_is_node_joining(ClassifyContext *context);

/* Returns true if the node is unhealthy, and the update cannot be the cause. */
bool availability_was_unhealthy_before_update(ClassifyContext *context);

/* Returns true if the node was Ready when the update reached it, and no longer is. */
bool availability_has_failed_since_update(const ClassifyContext *context);

/* Returns false if the circuit breaker is disarmed, unless the node's outage began before that. */
bool availability_is_watched(const ClassifyContext *context);

/* Returns true if the node's pod has been unscheduled or terminating for too long. */
bool availability_is_pod_stuck(ClassifyContext *context);

UnavailableCause availability_get_cause(ClassifyContext *context, bool is_pod_stuck);

/* Returns true if the node's only available pod is the target of a deletion with an unknown result. */
bool availability_may_have_lost_pod(const ClassifyContext *context);

OutageLevel availability_get_outage(ClassifyContext *context);
UpdatedPodStatus availability_get_updated_pod_status(ClassifyContext *context);

/* Returns true if the node needs the previous revision while the active one is halted. */
bool availability_needs_fallback(ClassifyContext *context);
