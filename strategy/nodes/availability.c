#include "strategy/nodes/availability.h"

#include "strategy/nodes/expectations.h"
#include "strategy/spec/canary_rules.h"

#define SCHEDULING_TIMEOUT (10 * MINUTE)
#define DEFAULT_GRACE_PERIOD (30 * SECOND) /* a kubelet sets the grace period to 0 just before it removes a pod */
#define MIN_READY_AFTER_FAILURE (30 * SECOND)

/* A crash-looping or flapping pod is Ready between its failures. So such a new pod must outlast its previous run. */
bool availability_is_pod_available(ClassifyContext *context, const Pod *pod)
{
    if (!pod || !pod->ready)
        return false;
    const TrackedPod *tracked = classify_get_tracked_pod(context, pod);
    Duration required = context->strategy->min_ready_duration;
    if ((pod->restart_count || tracked->is_flapping) && pod == context->pods.new_pod) {
        Duration previous_run = pod->restart_count ? pod->last_run_duration : tracked->last_ready_seconds * SECOND;
        Duration limit = strategy_get_no_restarts_duration(context->strategy);
        required = MAX(required, MIN(MAX(2 * previous_run, MIN_READY_AFTER_FAILURE), limit));
    }
    return !required || classify_has_reached(context, tracked->ready_changed_at + required);
}

static bool has_available_pod(const ClassifyContext *context)
{
    return context->new_pod_available || context->old_pod_available;
}

/* NodeState.outage_since is from the previous classification, so it is valid only if the outage continues. */
static Time get_outage_start(const ClassifyContext *context)
{
    bool has_outage = context->active_fit == FIT_ELIGIBLE && context->node->ready && !has_available_pod(context);
    return has_outage ? context->state->outage_since ?: context->now : NEVER;
}

static bool has_joined_during_update(const ClassifyContext *context)
{
    return context->state->first_seen_at > context->assignment->activated_at;
}

bool availability_is_node_joining(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    bool is_first_pod_starting = !context->state->has_had_available_pod && !context->disruption && !pods->old_pod &&
                                 !pods->finished && !(pods->new_pod && pods->new_pod->restart_count);
    return is_first_pod_starting && has_joined_during_update(context) &&
           !classify_has_reached(context, context->state->first_seen_at + context->strategy->progress_deadline);
}

bool availability_was_unhealthy_before_update(ClassifyContext *context)
{
    if (context->disruption)
        return context->disruption->previous_health != NODE_HEALTHY;
    if (context->health == NODE_HEALTHY)
        return false;
    const Pod *pod = context->updated_pod;
    if (!pod || (pod->phase == POD_PENDING && !pod->started_at))
        return true; /* no updated pod has run there */
    if (classify_get_tracked_pod(context, pod)->first_seen_at < context->state->unhealthy_since)
        return false;
    /* A node that joins needs its network agent to become Ready. */
    return !has_joined_during_update(context) || availability_is_node_joining(context);
}

bool availability_has_failed_since_update(const ClassifyContext *context)
{
    if (context->node->ready)
        return false;
    if (context->disruption)
        return context->disruption->previous_health < NODE_NOT_READY;
    return context->updated_pod &&
           classify_get_tracked_pod(context, context->updated_pod)->first_seen_at < context->state->ready_changed_at;
}

bool availability_is_watched(const ClassifyContext *context)
{
    Time outage_since = context->node->ready ? get_outage_start(context) : context->state->unhealthy_since;
    Time disarmed_at = context->assignment->disarmed_at;
    return !disarmed_at || outage_since < disarmed_at;
}

bool availability_is_pod_stuck(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    if (context->fit != FIT_ELIGIBLE || pods->old_pod)
        return false;
    if (pods->new_pod)
        return !pods->new_pod->bound &&
               classify_has_reached(context, classify_get_tracked_pod(context, pods->new_pod)->first_seen_at +
                                                 SCHEDULING_TIMEOUT);
    const Pod *pod = pods->terminating;
    return pod && pod_is_terminating(pod) &&
           classify_has_reached(context, pod->deletion_deadline + (pod->deletion_grace_period ?: DEFAULT_GRACE_PERIOD));
}

/* Returns true if the node's unavailability can count against the budget of its class. */
static bool is_subject_to_budget(ClassifyContext *context)
{
    switch (context->budget_class) {
    case BUDGET_UNHEALTHY_NODE:
        return context->disruption || availability_has_failed_since_update(context);
    case BUDGET_ROLLBACK: /* a node that the failed revision has made NotReady must not block the rollback of others */
        return context->node->ready && context->fit == FIT_ELIGIBLE;
    case BUDGET_CANARY:
        return context->node->ready || !context->pods.old_pod || context->disruption;
    default:
        return !availability_is_node_joining(context);
    }
}

static bool is_degraded(const ClassifyContext *context)
{
    if (context->disruption && context->budget_class != BUDGET_ROLLBACK)
        return context->health > context->disruption->previous_health;
    return !context->node->ready;
}

UnavailableCause availability_get_cause(ClassifyContext *context, bool is_pod_stuck)
{
    if (!is_subject_to_budget(context))
        return UNAVAILABLE_NONE;
    if (is_degraded(context))
        return UNAVAILABLE_NODE_DEGRADED;
    if (context->old_pod_modified)
        return UNAVAILABLE_POD_MODIFIED;
    if (has_available_pod(context))
        return UNAVAILABLE_NONE;
    if (context->fit == FIT_ELIGIBLE || context->budget_class == BUDGET_CANARY)
        return is_pod_stuck ? UNAVAILABLE_POD_STUCK : UNAVAILABLE_NO_AVAILABLE_POD;
    /* A faulty revision can make its node ineligible: the node can lose a label or get a taint. */
    return context->disruption || context->updated_pod ? UNAVAILABLE_DISRUPTED_INELIGIBLE : UNAVAILABLE_NONE;
}

bool availability_may_have_lost_pod(const ClassifyContext *context)
{
    bool deletes_new_pod = expectation_deletes_pod(&context->state->unconfirmed_write, context->pods.new_pod);
    bool deletes_old_pod = expectation_deletes_pod(&context->state->unconfirmed_write, context->pods.old_pod);
    bool keeps_available_pod =
        (context->new_pod_available && !deletes_new_pod) || (context->old_pod_available && !deletes_old_pod);
    bool needs_pod = context->fit == FIT_ELIGIBLE || context->state->disruption.owner_uid;
    return (deletes_new_pod || deletes_old_pod) && !keeps_available_pod && needs_pod;
}

static bool shows_failure(const Pod *pod)
{
    return pod && (pod->restart_count || pod->cannot_start || pod->unschedulable);
}

OutageLevel availability_get_outage(ClassifyContext *context)
{
    const NodePods *pods = &context->pods;
    if (context->active_fit != FIT_ELIGIBLE || !context->node->ready)
        return OUTAGE_NOT_APPLICABLE;
    if (has_available_pod(context))
        return OUTAGE_NONE;
    if (classify_has_reached(context, get_outage_start(context) + context->strategy->progress_deadline))
        return OUTAGE_PROLONGED;
    return pods->finished || shows_failure(pods->new_pod ?: pods->old_pod) ? OUTAGE_POD_BROKEN : OUTAGE_TRANSIENT;
}

/* Returns true if `pod`, or its node, is not Ready, and has been unavailable for progressDeadline since the activation.
 * A period of readiness that is too short to make the pod available does not reset that time. */
static bool has_exceeded_deadline(ClassifyContext *context, const Pod *pod)
{
    const TrackedPod *times = classify_get_tracked_pod(context, pod);
    if (pod->ready && context->node->ready)
        return false;
    Time since =
        pod->ready ? context->state->ready_changed_at : MIN(times->ready_changed_at, get_outage_start(context));
    since = MAX(MAX(since, times->first_seen_at), context->assignment->activated_at);
    return classify_has_reached(context, since + context->strategy->progress_deadline);
}

/* A quota or a webhook can reject the new pod although the dry run has passed. */
static bool is_replacement_rejected(const ClassifyContext *context)
{
    const NodeDisruption *record = context->disruption;
    return record && record->owner_uid == context->assignment->active->uid && !context->state->pods &&
           context->state->request.last_error;
}

UpdatedPodStatus availability_get_updated_pod_status(ClassifyContext *context)
{
    const CanarySpec *canary = context->strategy->canary;
    const Pod *pod = context->updated_pod;
    if (context->budget_class != BUDGET_ROLLING_UPDATE)
        return UPDATED_POD_NONE;
    if (!pod)
        return canary && is_replacement_rejected(context) && availability_get_outage(context) == OUTAGE_PROLONGED
                   ? UPDATED_POD_FAILING
                   : UPDATED_POD_NONE;
    bool may_stay_unscheduled = !pod->bound && context->strategy->max_scheduler_failures.value > 0;
    if (!canary || may_stay_unscheduled || pod->ended_by_shutdown || context->state->is_removed_gracefully ||
        !availability_is_watched(context))
        return UPDATED_POD_EXISTS;
    bool is_crash_looping =
        canary->auto_fail && pod->restart_count > canary->auto_fail_max_restarts && !context->new_pod_available;
    return is_crash_looping || has_exceeded_deadline(context, pod) ? UPDATED_POD_FAILING : UPDATED_POD_EXISTS;
}

bool availability_needs_fallback(ClassifyContext *context)
{
    const Pod *pod = context->pods.new_pod;
    if (!pod) /* a Setting can make a working pod of the active revision an old pod */
        return !(context->old_pod_available && revision_matches_pod(context->assigned, context->pods.old_pod));
    if (context->health == NODE_NOT_READY && !availability_was_unhealthy_before_update(context))
        return true;
    return !context->new_pod_available && (shows_failure(pod) || has_exceeded_deadline(context, pod));
}
