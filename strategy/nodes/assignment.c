#include "strategy/nodes/assignment.h"

#include "strategy/spec/canary_rules.h"

bool assignment_equal(const RevisionAssignment *a, const RevisionAssignment *b)
{
    return a->active == b->active && a->canary == b->canary && a->step_index == b->step_index &&
           a->activated_at == b->activated_at && a->slow_start_began_at == b->slow_start_began_at &&
           a->fallback == b->fallback && a->update_started_at == b->update_started_at &&
           a->disarmed_at == b->disarmed_at && a->canary_paused == b->canary_paused &&
           a->is_active_known_good == b->is_active_known_good;
}

Revision *assignment_find_pod_revision(const RevisionAssignment *assignment, const Pod *pod)
{
    if (revision_matches_pod(assignment->active, pod))
        return assignment->active;
    if (assignment->canary && revision_matches_pod(assignment->canary, pod))
        return assignment->canary;
    eds_for_each_revision (assignment->eds, revision)
        if (revision->placement && revision_matches_pod(revision, pod))
            return revision;
    return NULL;
}

guint assignment_get_creation_key(const RevisionAssignment *assignment, const Revision *revision, const Node *node)
{
    g_autofree char *overrides_key = resource_overrides_get_key(assignment->overrides, node);
    return (g_str_hash(revision->uid) * 31 + g_str_hash(overrides_key ?: "")) | 1U;
}

CanaryNodeStatus assignment_get_canary_node_status(const RevisionAssignment *assignment, const Node *node)
{
    const CanarySpec *canary = assignment->eds->strategy->canary;
    if (!canary)
        return CANARY_NODE_HEALTHY;
    return canary_get_node_status(canary, assignment->step_index, assignment->canary->placement, node);
}
