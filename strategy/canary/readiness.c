#include "strategy/canary/readiness.h"

#include "strategy/canary/node_selection.h"

#define MIN_FLAP_COUNT 3

static void update_bake_timer(BakeTimer *bake, bool is_ready, Time now)
{
    if (!bake->started_at) {
        bake->started_at = is_ready ? now : 0;
    } else if (!is_ready) {
        bake->suspended_at = bake->suspended_at ?: now;
    } else if (bake->suspended_at) {
        bake->suspended_duration += MAX(now - bake->suspended_at, 0);
        bake->suspended_at = 0;
        bake->resumed_at = now;
    }
}

/* If a pod became Ready while the timer could not be updated, the canary may have been unready for all of that time. */
static void discount_unobserved_time(BakeTimer *bake, const ReconcileContext *context, Time observed_until)
{
    const NodeTable *nodes = context->nodes;
    Time advancing_since = MAX(MAX(bake->started_at, bake->resumed_at), observed_until);
    if (!bake->started_at || bake->suspended_at || advancing_since >= context->now)
        return;
    Time ready_at = 0;
    int uninterrupted_count = 0;
    for (guint i = 0; i < nodes->canary_nodes->len; i++) {
        const NodeState *state = node_table_find(nodes, nodes->canary_nodes->pdata[i]);
        const Pod *pod = state->classification.canary_pod;
        Time time = pod && state->classification.canary_pod_status >= CANARY_POD_READY
                        ? node_state_get_ready_time(state, pod)
                        : 0;
        ready_at = MAX(ready_at, time);
        uninterrupted_count += time && time <= advancing_since;
    }
    CanaryPosition position = node_selection_get_position(context);
    CanaryQuorum quorum = canary_policy_get_quorum(&position, (int)nodes->canary_nodes->len, uninterrupted_count);
    bool is_tolerated = quorum == QUORUM_MET || quorum == QUORUM_MET_IF_COVERED;
    if (ready_at > advancing_since && !is_tolerated) {
        bake->suspended_duration += ready_at - advancing_since;
        bake->resumed_at = ready_at;
    }
}

/* Returns for how long the canary must be Ready before earlier losses of readiness no longer count as flapping. */
static Duration get_stable_duration(const ReconcileContext *context)
{
    const Step *step = context_get_step(context);
    Duration no_restarts_duration = context->eds->strategy->canary->no_restarts_duration;
    return step->end_condition == STEP_TIMED ? MIN(step->duration, no_restarts_duration) : no_restarts_duration;
}

static void update_history(CanaryProgress *progress, const ReconcileContext *context, bool is_ready)
{
    const RolloutCommands *commands = &context->eds->persisted.commands;
    const BakeTimer *bake = &progress->bake;
    ReadinessHistory *history = &progress->readiness;
    /* Only a user stops the clock. A canary that waits for its nodes or for a dry run has not started it. */
    if (commands->pause_canary == FLAG_TRUE || commands->freeze) {
        *history = (ReadinessHistory){0};
    } else if (is_ready) {
        history->unready_since = 0;
    } else if (!history->unready_since && node_table_count(context->nodes, COUNTER_CANARY_BROKEN)) {
        history->unready_since = context->now;
        if (!bake->started_at || bake->suspended_at)
            return;
        if (!history->flap_count ||
            context->now - MAX(bake->started_at, bake->resumed_at) >= get_stable_duration(context))
            *history = (ReadinessHistory){context->now, context->now};
        history->flap_count++;
    }
}

bool readiness_update(CanaryReadiness *readiness, ReconcileContext *context, bool is_selection_final)
{
    CanaryProgress *progress = &context->roles.desired.canary->desired.progress;
    bool has_quorum = quorum_is_met(&readiness->quorum, context, COUNTER_CANARY_READY);
    if (!readiness->is_current)
        discount_unobserved_time(&progress->bake, context, readiness->observed_until);
    update_history(progress, context, has_quorum);
    /* An outage that is first seen after an unobserved period may have lasted for all of it. */
    Time unobserved_since = MAX(readiness->observed_until, MAX(progress->bake.started_at, progress->bake.resumed_at));
    bool may_be_earlier = !has_quorum && !readiness->is_current && readiness->observed_until;
    update_bake_timer(&progress->bake, has_quorum && is_selection_final,
                      may_be_earlier ? unobserved_since : context->now);
    const BakeTimer *persisted = &context->roles.desired.canary->persisted.progress.bake;
    readiness->was_updated =
        progress->bake.resumed_at == persisted->resumed_at && progress->bake.suspended_at == persisted->suspended_at;
    return has_quorum && is_selection_final;
}

void readiness_end_reconcile(CanaryReadiness *readiness, Time now)
{
    if (readiness->is_current || readiness->was_updated)
        readiness->observed_until = now;
    readiness->is_current = readiness->was_updated;
    readiness->was_updated = false;
}

void readiness_suspend(ReconcileContext *context)
{
    CanaryProgress *progress = &context->roles.desired.canary->desired.progress;
    update_bake_timer(&progress->bake, false, context->now);
}

bool readiness_has_exceeded_deadline(ReconcileContext *context)
{
    const Revision *canary = context->roles.desired.canary;
    const ReadinessHistory *history = &canary->desired.progress.readiness;
    /* An automatic pause can leave the canary without pods, and does not stop the clock. */
    bool is_paused_for_pods =
        canary->persisted.paused.is_true && g_strcmp0(canary->persisted.paused.reason, REASON_CANARY_NODES_LOST) != 0;
    if (!history->unready_since || !(is_paused_for_pods || node_table_count(context->nodes, COUNTER_CANARY_BROKEN)))
        return false;
    /* A large step can take longer than the deadline to start, so each node that becomes available restarts it. */
    Time since = history->flap_count >= MIN_FLAP_COUNT ? history->flapping_since
                                                       : MAX(history->unready_since, context->nodes->last_progress_at);
    return context_has_reached(context, since + context->eds->strategy->progress_deadline);
}
