#include "strategy/nodes/classify.h"

#include "strategy/nodes/availability.h"
#include "strategy/nodes/canary_node.h"
#include "strategy/nodes/disruption.h"
#include "strategy/nodes/expectations.h"
#include "strategy/nodes/next_operation.h"

#define EXPECTATION_RECHECK_INTERVAL (5 * SECOND)

static BudgetClass get_budget_class(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    /* The canary revision can also be the fallback, and then runs on other nodes too. */
    if (context->state->is_canary && context->assignment->canary)
        return BUDGET_CANARY;
    bool has_rollback_record = context->disruption && context->disruption->type == DISRUPTION_ROLLBACK;
    if (pods->old_pod && !context->old_pod_modified
            ? classify_needs_rollback(context, pods->old_pod)
            : has_rollback_record || classify_needs_rollback(context, pods->terminating))
        return BUDGET_ROLLBACK;
    return context->node && availability_was_unhealthy_before_update(context) ? BUDGET_UNHEALTHY_NODE
                                                                              : BUDGET_ROLLING_UPDATE;
}

/* Accepts a NULL `pod`. A pod from before the controller started has only the second of its creation. */
static bool is_from_current_update(const ClassifyContext *context, const Pod *pod)
{
    if (!revision_matches_pod(context->assignment->active, pod))
        return false;
    Time seen_at = classify_get_tracked_pod(context, pod)->first_seen_at;
    Time started_at = context->assignment->update_started_at;
    return seen_at >= started_at || seen_at == time_truncate_to_seconds(started_at);
}

static bool is_modified(const ClassifyContext *context, const Pod *old_pod)
{
    if (!old_pod || (old_pod->owner_uid && old_pod->owner_uid != context->assigned->uid))
        return false;
    guint creation_key = classify_get_tracked_pod(context, old_pod)->creation_key;
    return creation_key &&
           creation_key == assignment_get_creation_key(context->assignment, context->assigned, context->node);
}

/* Fills in the fields of `context` that depend on which revision belongs on the node. */
static void assign_revision(ClassifyContext *context, Revision *revision)
{
    const NodePods *pods = &context->pods;
    context->assigned = revision;
    context->pods = node_pods_group_by_role(context->assignment, context->state, revision);
    if (context->node) {
        bool is_active = revision == context->assignment->active;
        const Pod *pod = pods->new_pod ?: pods->finished;
        context->fit = is_active ? context->active_fit : placement_get_fit(revision->placement, context->node);
        context->new_pod_available = availability_is_pod_available(context, pods->new_pod);
        context->old_pod_available = availability_is_pod_available(context, pods->old_pod);
        context->old_pod_modified = is_modified(context, pods->old_pod);
        context->duplicate_modified = !pods->new_pod && is_modified(context, pods->duplicate);
        context->updated_pod = is_active && is_from_current_update(context, pod) ? pod : NULL;
        if (is_active && context->old_pod_modified)
            context->updated_pod = pods->old_pod;
        context->disruption = disruption_find_started(context);
    }
    context->budget_class = get_budget_class(context);
}

static PodReadiness get_readiness(ClassifyContext *context, const Pod *pod)
{
    if (!pod)
        return READINESS_NO_POD;
    if (availability_is_pod_available(context, pod))
        return READINESS_AVAILABLE;
    return pod->ready ? READINESS_READY : READINESS_CREATED;
}

static void classify_for_status(ClassifyContext *context, NodeClassification *result)
{
    const NodePods *pods = &context->pods;
    const Pod *pod = pods->new_pod ?: pods->old_pod ?: pods->finished;
    if (!pod)
        return;
    PodReadiness new_readiness = get_readiness(context, pods->new_pod);
    PodReadiness old_readiness = get_readiness(context, pods->old_pod);
    result->readiness = MAX(READINESS_CREATED, MAX(new_readiness, old_readiness));
    result->is_unschedulable = !pod->bound && pod->unschedulable;

    Revision *revision = assignment_find_pod_revision(context->assignment, pod);
    bool is_canary_node = context->budget_class == BUDGET_CANARY;
    if (revision && is_canary_node == (revision == context->assignment->canary) &&
        node_pods_is_up_to_date(context->assignment, context->state, revision, pod)) {
        result->counted_revision = revision;
        result->revision_readiness = get_readiness(context, pod);
    }
}

static void classify_existing_node(ClassifyContext *context, NodeClassification *result)
{
    const RevisionAssignment *assignment = context->assignment;
    const NodePods *pods = &context->pods;
    const Node *node = context->node;
    bool is_eligible = context->fit == FIT_ELIGIBLE;
    bool is_pod_stuck = availability_is_pod_stuck(context);
    result->is_eligible = context->active_fit == FIT_ELIGIBLE;
    result->is_canary_eligible =
        assignment->canary && placement_get_fit(assignment->canary->placement, node) == FIT_ELIGIBLE;
    if (context->strategy->topology_key && context->budget_class == BUDGET_ROLLING_UPDATE)
        result->topology_domain = labels_get(&node->labels, context->strategy->topology_key);

    result->unavailable_cause = availability_get_cause(context, is_pod_stuck);
    result->outage = availability_get_outage(context);
    result->updated_pod = availability_get_updated_pod_status(context);
    result->is_ignored =
        is_eligible && (is_pod_stuck || (!node->ready && result->unavailable_cause == UNAVAILABLE_NONE));
    if ((is_eligible || context->budget_class == BUDGET_CANARY) && !is_pod_stuck)
        classify_for_status(context, result);

    if (pods->old_pod && context->fit != FIT_KEEP_ONLY && context->health != NODE_UNREACHABLE) {
        result->has_old_revision_pod = !revision_matches_pod(context->assigned, pods->old_pod);
        result->has_superseded_overrides = !result->has_old_revision_pod && !context->old_pod_modified &&
                                           is_from_current_update(context, pods->old_pod);
    }
    result->has_newest_pod =
        context->new_pod_available && context->assigned == (assignment->canary ?: assignment->active);
}

static bool is_creation(NodeOperationType type)
{
    return type == NODE_OP_CREATE_POD || type == NODE_OP_CREATE_POD_ON_NEW_NODE;
}

static NodeUpdatePhase get_phase(const ClassifyContext *context, NodeOperationType operation, bool may_have_surged)
{
    const NodePods *pods = &context->pods;
    ExpectationType expected_write = context->state->expected_write.type;
    /* A node uses its share of maxSurge until the watch shows the deletion of one of its two pods. */
    bool may_run_two_pods = may_have_surged || (context->node && (pods->new_pod || pods->old_pod) &&
                                                pods->terminating && !pod_is_terminating(pods->terminating));
    if (pods->old_pod && context->node && context->health != NODE_UNREACHABLE && context->fit != FIT_KEEP_ONLY) {
        bool has_surge_pod =
            pods->new_pod || pods->finished || context->duplicate_modified || expected_write == EXPECT_CREATION;
        return has_surge_pod || may_run_two_pods ? NODE_PHASE_SURGING : NODE_PHASE_OUTDATED;
    }
    if (may_run_two_pods)
        return NODE_PHASE_ENDING_SURGE;
    if (is_creation(operation))
        return expected_write == EXPECT_NOTHING ? NODE_PHASE_NEEDS_POD : NODE_PHASE_AWAITING_POD;
    if (context->node && pods->old_pod)
        return NODE_PHASE_SKIPPED;
    if (context->fit >= FIT_EVICTED)
        return NODE_PHASE_NO_POD_NEEDED;
    if (pods->new_pod)
        return context->new_pod_available ? NODE_PHASE_UPDATED : NODE_PHASE_STARTING;
    bool is_occupied = pods->finished || pods->terminating;
    return is_occupied && context->fit == FIT_ELIGIBLE ? NODE_PHASE_AWAITING_POD : NODE_PHASE_NO_POD_NEEDED;
}

/* A node has at most one write in flight, and none during its backoff. */
static NodeOperation get_runnable_operation(ClassifyContext *context, const NodeClassification *result,
                                            NodeOperation needed)
{
    const NodeState *state = context->state;
    if (needed.type > NODE_OP_WAIT && state->expected_write.type == EXPECT_NOTHING &&
        classify_has_reached(context, state->request.backoff.retry_at))
        return needed;
    bool blocks_topology_domain = result->phase == NODE_PHASE_OUTDATED || result->phase == NODE_PHASE_SURGING ||
                                  (result->unavailable_cause != UNAVAILABLE_NONE && !result->is_ignored);
    return (NodeOperation){blocks_topology_domain ? NODE_OP_WAIT : NODE_OP_NONE, .revision = needed.revision};
}

static void classify_phase_and_operation(ClassifyContext *context, NodeClassification *result)
{
    const NodeState *state = context->state;
    const NodePods *pods = &context->pods;
    NodeOperation needed = next_operation_find(context, result);
    result->has_rejected_write = needed.type > NODE_OP_WAIT && state->request.last_error;

    bool has_unconfirmed_write = state->unconfirmed_write.type != EXPECT_NOTHING &&
                                 !classify_has_reached(context, state->unconfirmed_write.expires_at);
    bool may_have_lost_pod = has_unconfirmed_write && context->node && availability_may_have_lost_pod(context);
    bool may_have_surged =
        has_unconfirmed_write && state->unconfirmed_write.type == EXPECT_CREATION && pods->old_pod && !pods->new_pod;
    if (may_have_lost_pod && result->unavailable_cause == UNAVAILABLE_NONE)
        result->unavailable_cause = UNAVAILABLE_DELETION_UNCONFIRMED;
    result->is_retry =
        (may_have_surged && needed.type == NODE_OP_CREATE_SURGE_POD) ||
        (may_have_lost_pod && (needed.type == NODE_OP_REPLACE_POD || needed.type == NODE_OP_REPLACE_UNAVAILABLE_POD));

    /* An adoption that got no response may have given the orphan to a revision that appears to own no pod. */
    result->has_pending_write = state->expected_write.type != EXPECT_NOTHING || has_unconfirmed_write ||
                                (pods->orphan && !state->adoption_rejected);
    if (state->expected_write.resource_version)
        classify_has_reached(context, context->now + EXPECTATION_RECHECK_INTERVAL);

    if (state->expected_write.expires_at)
        classify_has_reached(context, state->expected_write.expires_at);

    disruption_classify(context, needed.type, result);
    result->phase = get_phase(context, needed.type, may_have_surged);
    result->operation = get_runnable_operation(context, result, needed);
}

NodeClassification classify_node(const RevisionAssignment *assignment, const NodeState *state, Time now)
{
    ClassifyContext context = {
        .assignment = assignment,
        .strategy = assignment->eds->strategy,
        .state = state,
        .node = state->node,
        .now = now,
        .active_fit = state->node ? placement_get_fit(assignment->active->placement, state->node) : FIT_EXCLUDED,
        .fit = FIT_EXCLUDED,
        .health = state->node ? node_get_health(state->node) : NODE_HEALTHY,
    };
    bool is_canary = state->is_canary && assignment->canary;
    assign_revision(&context, is_canary ? assignment->canary : assignment->active);
    if (assignment->fallback && !is_canary && context.active_fit == FIT_ELIGIBLE &&
        availability_needs_fallback(&context))
        assign_revision(&context, assignment->fallback);

    NodeClassification result = {.budget_class = context.budget_class};
    if (state->node)
        classify_existing_node(&context, &result);
    if (context.budget_class == BUDGET_CANARY)
        canary_node_classify(&context, &result);
    classify_phase_and_operation(&context, &result);
    result.expires_at = context.expires_at;
    return result;
}
