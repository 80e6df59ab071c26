/* One classification in progress, shared by the files that compute its parts. */
#pragma once

#include "strategy/nodes/node_pods.h"
#include "strategy/revision/rollback.h"

typedef struct {
    const RevisionAssignment *assignment;
    const Strategy *strategy;
    const NodeState *state;
    const Node *node; /* NULL if it was deleted */
    Time now;

    Revision *assigned; /* the revision that belongs on the node */
    NodePods pods;
    BudgetClass budget_class;

    /* These are set only if the Node exists. */
    NodeFit active_fit, fit; /* for the active revision, and for `assigned` */
    NodeHealth health;
    bool new_pod_available, old_pod_available;
    bool duplicate_modified;          /* a surge pod that no longer matches its revision */
    bool old_pod_modified;            /* the controller created it as a new pod */
    const Pod *updated_pod;           /* the active revision's, running or failed, if its current update created it */
    const NodeDisruption *disruption; /* NULL unless the node has a record, and its disruption has started */

    Time expires_at; /* the earliest future time that the result depends on, or 0 */
} ClassifyContext;

/* Returns true if `time` has been reached. Otherwise the classification expires at `time`. */
static inline bool classify_has_reached(ClassifyContext *context, Time time)
{
    if (context->now < time && time != NEVER && (!context->expires_at || time < context->expires_at))
        context->expires_at = time;
    return context->now >= time;
}

/* Accepts a NULL `pod`. */
static inline bool classify_needs_rollback(const ClassifyContext *context, const Pod *pod)
{
    const RevisionAssignment *assignment = context->assignment;
    const Revision *revision = pod ? assignment_find_pod_revision(assignment, pod) : NULL;
    /* If admission has removed the hash from a pod that the controller created, its owner identifies it. */
    if (pod && !revision && pod->owner_uid && node_state_get_pod(context->state, pod)->creation_key)
        revision = eds_find_revision_by_uid(assignment->eds, pod->owner_uid);
    return revision && (revision == assignment->active ? context->assigned == assignment->fallback
                                                       : rollback_applies(revision, assignment->active));
}

static inline const TrackedPod *classify_get_tracked_pod(const ClassifyContext *context, const Pod *pod)
{
    return node_state_get_pod(context->state, pod);
}
