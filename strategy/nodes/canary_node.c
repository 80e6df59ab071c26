#include "strategy/nodes/canary_node.h"

#include "strategy/nodes/expectations.h"
#include "strategy/spec/canary_rules.h"

/* A node that is not Ready stays selected, because the canary may be the cause, unless that is impossible. */
static bool has_failed_independently(const ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    bool is_untouched = pods->old_pod && !revision_matches_pod(context->assigned, pods->old_pod) && !pods->new_pod &&
                        !context->disruption && context->state->progress_revision_uid != context->assigned->uid;
    return context->node && !context->node->ready && (is_untouched || context->state->is_removed_gracefully);
}

static CanaryPodStatus get_pod_status(ClassifyContext *context)
{
    const CanarySpec *canary = context->strategy->canary;
    const Pod *pod = context->pods.new_pod;
    CanaryNodeStatus node_status = assignment_get_canary_node_status(context->assignment, context->node);
    if (node_status == CANARY_NODE_LOST || has_failed_independently(context))
        return CANARY_POD_NODE_LOST;
    if (!canary_pod_is_ready(node_status, pod) || expectation_deletes_pod(&context->state->unconfirmed_write, pod))
        return CANARY_POD_UNREADY;
    if (!canary || !context->node || !context->new_pod_available)
        return CANARY_POD_READY;
    Duration required = MIN(canary->steps[context->assignment->step_index].duration, canary->no_restarts_duration);
    return !required || classify_has_reached(context, node_state_get_ready_time(context->state, pod) + required)
               ? CANARY_POD_STABLE
               : CANARY_POD_AVAILABLE;
}

void canary_node_classify(ClassifyContext *context, NodeClassification *result)
{
    const CanarySpec *canary = context->strategy->canary;
    const NodePods *pods = &context->pods;
    result->canary_pod_status = get_pod_status(context);
    if (!canary || !context->node)
        return;
    /* A Setting can make a pod of the canary revision an old pod, which a paused canary keeps. */
    const Pod *pod = pods->new_pod ?: revision_matches_pod(context->assigned, pods->old_pod) ? pods->old_pod : NULL;
    bool has_failed = revision_matches_pod(context->assigned, pods->finished) && !pods->finished->ended_by_shutdown;
    bool is_slow = pod && pod->waiting_reason &&
                   classify_has_reached(context, canary_get_slow_start_deadline(
                                                     canary, classify_get_tracked_pod(context, pod)->first_seen_at));
    result->has_canary_failure = has_failed || is_slow || (pod && (pod->restart_count || pod->cannot_start));
    result->canary_pod = has_failed ? pods->finished : pod;

    bool was_rejected = !pods->old_pod && !pods->terminating && context->state->request.last_error;
    bool has_failed_node = context->disruption && !context->node->ready;
    /* A broken old pod that is not replaced is rolled back only if this canary fails. It may be a modified pod of this
     * canary, or belong to an earlier canary or a halted revision. */
    bool has_broken_old_pod =
        pods->old_pod && !pods->old_pod->ready &&
        (context->old_pod_modified || context->assignment->fallback || classify_needs_rollback(context, pods->old_pod));
    result->is_canary_broken =
        result->canary_pod_status == CANARY_POD_UNREADY &&
        (pods->new_pod || has_failed || was_rejected || has_failed_node || has_broken_old_pod || (pod && !pod->ready));
}
