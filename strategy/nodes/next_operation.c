#include "strategy/nodes/next_operation.h"

#include "model/json_fields.h"
#include "strategy/nodes/expectations.h"
#include "strategy/pod/host_ports.h"

#define MIN_REPEAT_DELAY (10 * SECOND)
#define MAX_REPEAT_DELAY (15 * MINUTE)
#define IMMEDIATE_PATCH_COUNT 4      /* an adoption, and the labels of a canary that starts and ends */
#define NODE_WATCH_LAG (10 * SECOND) /* the node of a recent pod may be one that the watch has not shown yet */

static NodeOperation make_operation(const ClassifyContext *context, NodeOperationType type, const Pod *target_pod)
{
    return (NodeOperation){type, .target_pod = target_pod, .revision = context->assigned};
}

static NodeOperation find_creation(const ClassifyContext *context)
{
    const RevisionAssignment *assignment = context->assignment;
    bool is_new_node = context->node->created_at > assignment->slow_start_began_at;
    NodeOperationType type = is_new_node ? NODE_OP_CREATE_POD_ON_NEW_NODE : NODE_OP_CREATE_POD;
    if (context->budget_class != BUDGET_CANARY || !assignment->canary_paused)
        return make_operation(context, type, NULL);
    /* A paused canary gets no more pods, so an empty canary node gets the stable revision. */
    Revision *stable = assignment->fallback ?: assignment->active;
    bool is_eligible = placement_get_fit(stable->placement, context->node) == FIT_ELIGIBLE;
    return (NodeOperation){is_eligible ? type : NODE_OP_NONE, .revision = stable};
}

/* Returns true if the `count`th repetition of a write is due. The first `immediate_count` have no delay. */
static bool is_repetition_due(ClassifyContext *context, int count, int immediate_count)
{
    if (count < immediate_count)
        return true;
    Duration delay = MIN(MIN_REPEAT_DELAY << MIN(count - immediate_count, 16), MAX_REPEAT_DELAY);
    return classify_has_reached(context, context->state->repeat_backoff.last_write_at + delay);
}

/* For a pod of the assigned revision that has failed, or has been modified. */
static bool is_recreation_due(ClassifyContext *context)
{
    const RepeatBackoff *backoff = &context->state->repeat_backoff;
    return backoff->revision_uid != context->assigned->uid || is_repetition_due(context, backoff->count, 1);
}

static bool can_surge(const ClassifyContext *context)
{
    const Revision *old_revision = assignment_find_pod_revision(context->assignment, context->pods.old_pod);
    return context->strategy->max_surge.value > 0 &&
           !host_ports_conflict(context->assigned->host_ports, old_revision ? old_revision->host_ports : NULL);
}

static NodeOperationType find_unavailable_replacement_type(const ClassifyContext *context)
{
    const Revision *revision = assignment_find_pod_revision(context->assignment, context->pods.old_pod);
    bool has_failed = revision && revision != context->assigned && revision_is_failed(revision);
    return has_failed || context->budget_class == BUDGET_ROLLBACK ? NODE_OP_REPLACE_FAILED_POD
                                                                  : NODE_OP_REPLACE_UNAVAILABLE_POD;
}

static NodeOperationType find_replacement_type(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    /* If the roles have been reversed, an earlier deletion of what is now the new pod may still take effect. */
    if (context->new_pod_available)
        return expectation_deletes_pod(&context->state->unconfirmed_write, pods->new_pod) ? NODE_OP_WAIT
                                                                                          : NODE_OP_DELETE_SURGED_POD;
    if (context->old_pod_modified)
        return is_recreation_due(context) ? NODE_OP_REPLACE_UNAVAILABLE_POD : NODE_OP_WAIT;
    bool is_degraded = context->disruption && context->health > context->disruption->previous_health;
    if (!context->old_pod_available || !context->node->ready || (is_degraded && !pods->new_pod))
        return find_unavailable_replacement_type(context);
    if (pods->new_pod ? !pods->new_pod->bound && pods->new_pod->unschedulable : !can_surge(context))
        return NODE_OP_REPLACE_POD;
    return pods->new_pod || pods->finished || pods->terminating ? NODE_OP_WAIT : NODE_OP_CREATE_SURGE_POD;
}

static NodeOperation find_replacement(ClassifyContext *context)
{
    NodeOperationType type = find_replacement_type(context);
    bool deletes_pod = type > NODE_OP_WAIT && type != NODE_OP_CREATE_SURGE_POD;
    return (NodeOperation){type, !context->pods.new_pod, deletes_pod ? context->pods.old_pod : NULL, context->assigned};
}

/* If the node has changed, the pod is deleted at once. If the template has changed, the rate limit applies. */
static NodeOperation find_removal(const ClassifyContext *context, const Pod *pod)
{
    const Revision *revision = assignment_find_pod_revision(context->assignment, pod);
    bool node_changed = revision && placement_get_fit(revision->placement, context->node) >= FIT_EVICTED;
    if (!node_changed && context->health == NODE_UNREACHABLE)
        return make_operation(context, NODE_OP_NONE, NULL);
    return make_operation(context, node_changed ? NODE_OP_CLEAN_UP_POD : NODE_OP_DELETE_EXCLUDED_POD, pod);
}

static NodeOperation find_update(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    const Pod *live_pod = pods->old_pod ?: pods->new_pod;
    if (context->duplicate_modified && !is_recreation_due(context))
        return make_operation(context, NODE_OP_WAIT, NULL);
    if (pods->duplicate)
        return make_operation(context, NODE_OP_CLEAN_UP_POD, pods->duplicate);
    if (pods->finished && is_recreation_due(context))
        return make_operation(context, NODE_OP_CLEAN_UP_POD, pods->finished);
    if (live_pod && context->fit >= FIT_EVICTED && context->budget_class != BUDGET_CANARY)
        return find_removal(context, live_pod);
    /* Pods that were deleted on unreachable nodes would all stop at once when those nodes reconnect. */
    if (context->fit == FIT_ELIGIBLE && pods->old_pod && context->health != NODE_UNREACHABLE)
        return find_replacement(context);
    if (context->fit == FIT_ELIGIBLE && !live_pod && !pods->finished && !pods->terminating)
        return find_creation(context);
    return make_operation(context, NODE_OP_NONE, NULL);
}

static NodeOperation find_patch(const ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    if (pods->orphan && !context->state->adoption_rejected) {
        Revision *revision = assignment_find_pod_revision(context->assignment, pods->orphan);
        Revision *owner = revision && !revision->deleting ? revision : context->assignment->active;
        return (NodeOperation){NODE_OP_ADOPT_POD, .target_pod = pods->orphan, .revision = owner};
    }
    const Pod *pod = pods->old_pod ? NULL : pods->new_pod;
    if (pod && (pod->has_canary_label != (context->budget_class == BUDGET_CANARY) || !pod->has_drain_label))
        return make_operation(context, NODE_OP_RELABEL_POD, pod);
    return make_operation(context, NODE_OP_NONE, NULL);
}

static bool would_daemonset_recreate_pod(const ClassifyContext *context, const NodeOperation *update)
{
    const RevisionAssignment *assignment = context->assignment;
    const Pod *pod = update->type == NODE_OP_CREATE_SURGE_POD ? context->pods.old_pod : update->target_pod;
    return pod && assignment->old_daemonset && pod->owner_uid == assignment->old_daemonset_uid &&
           placement_get_fit(assignment->old_daemonset, context->node) == FIT_ELIGIBLE;
}

static NodeOperation find_operation_without_node(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    const Pod *pod = pods->new_pod ?: pods->old_pod ?: pods->finished;
    if (pod && (context->state->deleted_node ||
                classify_has_reached(context, classify_get_tracked_pod(context, pod)->first_seen_at + NODE_WATCH_LAG)))
        return make_operation(context, NODE_OP_DELETE_POD_WITHOUT_NODE, pod);
    return make_operation(context, NODE_OP_NONE, NULL);
}

NodeOperation next_operation_find(ClassifyContext *context, NodeClassification *result)
{
    if (!context->node)
        return find_operation_without_node(context);
    NodeOperation update = find_update(context);
    result->is_blocked_by_daemonset = would_daemonset_recreate_pod(context, &update);
    result->has_ineffective_write = context->old_pod_modified || context->duplicate_modified;
    if (update.type == NODE_OP_CLEAN_UP_POD && !result->is_blocked_by_daemonset)
        return update;
    /* A patch goes before an update, because the budget can delay the update for a long time. */
    NodeOperation patch = find_patch(context);
    if (patch.type != NODE_OP_NONE) {
        int patch_count = classify_get_tracked_pod(context, patch.target_pod)->patch_count;
        result->has_ineffective_write |= patch_count > IMMEDIATE_PATCH_COUNT;
        if (is_repetition_due(context, patch_count, IMMEDIATE_PATCH_COUNT))
            return patch;
    }
    return result->is_blocked_by_daemonset ? make_operation(context, NODE_OP_WAIT, NULL) : update;
}
