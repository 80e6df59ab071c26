/* The EDS's pods on one node, by role. */
#pragma once

#include "strategy/nodes/assignment.h"
#include "strategy/nodes/node_state.h"

/* Each is NULL if the node has no such pod. */
typedef struct {
    const Pod *new_pod;     /* running or starting, and up to date */
    const Pod *old_pod;     /* running or starting, and outdated */
    const Pod *duplicate;   /* of one of those */
    const Pod *finished;    /* and not yet deleted */
    const Pod *terminating; /* or expected to be deleted; it still occupies the node */
    const Pod *orphan;      /* has no owner, and also has one of the first four roles */
} NodePods;

/* `assigned` is the revision that belongs on the node. */
NodePods node_pods_group_by_role(const RevisionAssignment *assignment, const NodeState *state,
                                 const Revision *assigned);

/* Returns true if `pod` has the template of `revision`, and the resource overrides of its node. */
bool node_pods_is_up_to_date(const RevisionAssignment *assignment, const NodeState *state, const Revision *revision,
                             const Pod *pod);
