#include "strategy/nodes/node_pods.h"

#include "strategy/nodes/expectations.h"

#include <string.h>

static bool is_managed(const RevisionAssignment *assignment, const Pod *pod)
{
    return !pod->owner_uid || pod->owner_uid == assignment->old_daemonset_uid ||
           eds_find_revision_by_uid(assignment->eds, pod->owner_uid);
}

bool node_pods_is_up_to_date(const RevisionAssignment *assignment, const NodeState *state, const Revision *revision,
                             const Pod *pod)
{
    return revision_matches_pod(revision, pod) &&
           (!state->node || resource_overrides_match_pod(assignment->overrides, state->node, pod));
}

/* Returns true if `a` is to be kept in preference to `b`. */
static bool is_preferred(const RevisionAssignment *assignment, const NodeState *state, const Pod *a, const Pod *b)
{
    if (a->ready != b->ready)
        return a->ready;
    bool b_may_be_deleted = expectation_deletes_pod(&state->unconfirmed_write, b);
    if (expectation_deletes_pod(&state->unconfirmed_write, a) != b_may_be_deleted)
        return b_may_be_deleted;
    Time a_ready_at = node_state_get_pod(state, a)->ready_changed_at;
    Time b_ready_at = node_state_get_pod(state, b)->ready_changed_at;
    if (a->ready && assignment->eds->strategy->min_ready_duration && a_ready_at != b_ready_at)
        return a_ready_at < b_ready_at; /* it is available whenever the other is */
    if (a->bound != b->bound)
        return a->bound;
    return a->created_at != b->created_at ? a->created_at < b->created_at : strcmp(a->name, b->name) < 0;
}

/* Stores the preferred of `pod` and `*role` in `*role`, and returns the other, which may be NULL. */
static const Pod *assign_role(const RevisionAssignment *assignment, const NodeState *state, const Pod **role,
                              const Pod *pod)
{
    if (*role && !is_preferred(assignment, state, pod, *role))
        return pod;
    const Pod *displaced = *role;
    *role = pod;
    return displaced;
}

NodePods node_pods_group_by_role(const RevisionAssignment *assignment, const NodeState *state, const Revision *assigned)
{
    NodePods pods = {0};
    for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next) {
        const Pod *pod = tracked->pod;
        if (pod->phase == POD_UNKNOWN || !is_managed(assignment, pod))
            continue;
        if (pod_is_terminating(pod) || expectation_deletes_pod(&state->expected_write, pod)) {
            if (!pod_is_finished(pod))
                assign_role(assignment, state, &pods.terminating, pod);
            continue;
        }
        if (!pod->owner_uid)
            assign_role(assignment, state, &pods.orphan, pod);
        if (pod_is_finished(pod)) {
            assign_role(assignment, state, &pods.finished, pod);
            continue;
        }
        bool is_new = node_pods_is_up_to_date(assignment, state, assigned, pod);
        const Pod *displaced = assign_role(assignment, state, is_new ? &pods.new_pod : &pods.old_pod, pod);
        if (displaced)
            assign_role(assignment, state, &pods.duplicate, displaced);
    }

    /* If the spec is invalid, the pods may have been created under a maxSurge that `strategy` does not have. */
    bool allows_surge = assignment->eds->strategy->max_surge.value > 0 || assignment->eds->spec_error;
    if (pods.new_pod && pods.old_pod && !allows_surge) {
        const Pod **role = is_preferred(assignment, state, pods.new_pod, pods.old_pod) ? &pods.old_pod : &pods.new_pod;
        assign_role(assignment, state, &pods.duplicate, *role);
        *role = NULL;
    }
    return pods;
}
