#include "strategy/canary/failure_detection.h"

#include "strategy/canary/node_selection.h"
#include "strategy/canary/readiness.h"
#include "strategy/nodes/wait_cause.h"

/* Its strings are borrowed. */
typedef struct {
    int max_restart_count; /* of any one node */
    const char *max_restart_reason;
    Time last_restart_at;
    const char *last_restart_pod, *last_restart_reason;
    const char *blocked_pod, *blocked_reason; /* of a pod that cannot start */
} CanaryObservations;

static void observe_restart_count(CanaryObservations *observed, int restart_count, const char *reason)
{
    if (restart_count > observed->max_restart_count) {
        observed->max_restart_count = restart_count;
        observed->max_restart_reason = reason ?: REASON_UNKNOWN;
    }
}

static void observe_restart_time(CanaryObservations *observed, Time time, const Pod *pod, const char *reason)
{
    if (time > observed->last_restart_at) {
        observed->last_restart_at = time;
        observed->last_restart_pod = pod->name;
        observed->last_restart_reason = reason ?: REASON_UNKNOWN;
    }
}

/* In the order of the node names, so that the reason does not depend on the hash table. */
static void observe_restart_records(CanaryObservations *observed, const CanaryProgress *progress)
{
    if (!progress->restarts)
        return;
    g_autoptr(GList) node_names = g_list_sort(g_hash_table_get_keys(progress->restarts), (GCompareFunc)g_strcmp0);
    for (const GList *link = node_names; link; link = link->next) {
        RestartRecord record = canary_progress_get_restarts(progress, link->data);
        observe_restart_count(observed, record.count, record.reason);
    }
}

/* Restarts belong to the node, so that they outlive the pod. A pod in phase Failed counts as one more. */
static void record_restarts(CanaryObservations *observed, CanaryProgress *progress, const NodeState *state, Time now)
{
    const Pod *pod = state->classification.canary_pod;
    bool has_failed = pod_is_finished(pod);
    int pod_count = pod->restart_count + has_failed;
    Atom reason = has_failed ? pod->reason : pod->restart_reason;
    RestartRecord record = canary_progress_get_restarts(progress, state->name);
    g_auto(Atom) uid = atom_new(pod->uid);
    int new_count = pod_count - (record.pod_uid == uid ? record.pod_count : 0);
    if (new_count <= 0)
        return;
    Time restarted_at = node_state_get_pod(state, pod)->last_restart_at;
    if (record.pod_uid || !progress->restarts || g_hash_table_size(progress->restarts) < MAX_CANARY_RECORD_COUNT) {
        canary_progress_set_restarts(progress, state->name,
                                     (RestartRecord){record.count + new_count, uid, pod_count, reason});
        if (has_failed) {
            restarted_at = now;
            observe_restart_time(observed, now, pod, reason);
        }
    } else {
        observe_restart_count(observed, pod_count, reason);
    }
    progress->first_restart_at = progress->first_restart_at ?: restarted_at;
    progress->last_restart_at = MAX(progress->last_restart_at, restarted_at);
}

/* Returns NULL if the pod can start, or still has time to. */
static const char *get_blocked_reason(const CanarySpec *spec, const TrackedPod *tracked, Time now)
{
    const Pod *pod = tracked->pod;
    bool is_past_deadline = now >= canary_get_slow_start_deadline(spec, tracked->first_seen_at);
    if (pod->cannot_start)
        return is_past_deadline || !spec->max_slow_start_duration ? pod->waiting_reason : NULL;
    bool is_starting = pod->is_initializing || g_strcmp0(pod->waiting_reason, "ContainerCreating") == 0;
    return is_past_deadline && is_starting && spec->auto_pause ? REASON_SLOW_START_TIMEOUT_EXCEEDED : NULL;
}

static CanaryObservations observe_canary_pods(const ReconcileContext *context, Revision *canary)
{
    CanaryObservations observed = {0};
    node_table_for_each_listed (context->nodes, COUNTER_CANARY_FAILING, state) {
        const Pod *pod = state->classification.canary_pod;
        record_restarts(&observed, &canary->desired.progress, state, context->now);
        observe_restart_time(&observed, pod->last_restart_at, pod, pod->restart_reason);
        if (!observed.blocked_reason) {
            observed.blocked_reason =
                get_blocked_reason(context->eds->strategy->canary, node_state_get_pod(state, pod), context->now);
            observed.blocked_pod = pod->name;
        }
    }
    observe_restart_records(&observed, &canary->desired.progress);
    return observed;
}

/* The two messages, and the use of the kubelet's time in PodRestarting, are DataDog's. */
static void record_observations(RevisionState *state, const CanaryObservations *observed, Time now)
{
    if (time_truncate_to_seconds(observed->last_restart_at) > state->pod_restarting.updated_at) {
        g_autofree char *message = g_strdup_printf("Pod %s restarting with reason: %s", observed->last_restart_pod,
                                                   observed->last_restart_reason);
        condition_set(&state->pod_restarting, (ConditionUpdate){true, observed->blocked_reason ?: "", message,
                                                                observed->last_restart_at, .always_update_time = true});
    }
    bool is_blocked = observed->blocked_reason != NULL;
    if (is_blocked == state->pod_cannot_start.is_true)
        return;
    g_autofree char *message = is_blocked ? g_strdup_printf("Pod %s cannot start with reason: %s",
                                                            observed->blocked_pod, observed->blocked_reason)
                                          : NULL;
    condition_set_flag(&state->pod_cannot_start, (ConditionUpdate){is_blocked, observed->blocked_reason, message, now});
}

static bool has_analysis_failed(const AnalysisScheduler *analysis, const CanarySpec *spec)
{
    return spec->gate_count > 0 && analysis->failed_check_count > spec->gate_failure_limit;
}

/* Returns NULL if the canary has not failed. */
static const char *get_failure_reason(const AnalysisScheduler *analysis, ReconcileContext *context,
                                      const CanaryObservations *observed)
{
    const CanarySpec *spec = context->eds->strategy->canary;
    const RevisionState *state = &context->roles.desired.canary->desired;
    if (has_analysis_failed(analysis, spec))
        return REASON_ANALYSIS_FAILED;
    if (!spec->auto_fail)
        return NULL;
    if (observed->max_restart_count > spec->auto_fail_max_restarts)
        return observed->max_restart_reason;
    Duration restarting_for = state->progress.last_restart_at - state->progress.first_restart_at;
    if (spec->max_restarts_duration && restarting_for > spec->max_restarts_duration)
        return REASON_RESTARTS_TIMEOUT_EXCEEDED;
    /* The start time is truncated to seconds, so one more ensures that the whole timeout has passed. */
    if (spec->timeout && context_has_reached(context, state->canary.transitioned_at + spec->timeout + SECOND))
        return REASON_TIMEOUT_EXCEEDED;
    return readiness_has_exceeded_deadline(context) ? REASON_PROGRESS_DEADLINE_EXCEEDED : NULL;
}

/* The rollback deletes the failing pods, so the condition names them. The caller frees the result. */
static char *format_failure_message(const AnalysisScheduler *analysis, const ReconcileContext *context)
{
    const CanarySpec *spec = context->eds->strategy->canary;
    GateStatus failed = analysis_scheduler_find_failed_gate(analysis, spec);
    if (failed.gate && has_analysis_failed(analysis, spec))
        return g_strdup_printf("%s: %s", failed.gate->name, failed.message);
    bool has_failing_pods = node_table_count(context->nodes, COUNTER_CANARY_FAILING) > 0;
    NodeCounter counter = has_failing_pods ? COUNTER_CANARY_FAILING : COUNTER_CANARY_UNREADY;
    g_autofree char *failures = wait_cause_format_nodes(context->nodes, counter);
    return g_strconcat(*failures ? "unhealthy on " : "", failures, NULL);
}

/* Each unpause command resets the node loss count once, and is then removed. */
static void pause_for_lost_nodes(Eds *eds, Revision *canary, Time now)
{
    const ConditionState *paused = &canary->persisted.paused;
    RolloutCommands *commands = &eds->desired.commands;
    if (commands->unpause_canary != FLAG_TRUE) {
        condition_set(&canary->desired.paused, (ConditionUpdate){true, REASON_CANARY_NODES_LOST, .time = now});
    } else if (paused->is_true && g_strcmp0(paused->reason, REASON_CANARY_NODES_LOST) == 0) {
        canary_progress_clear_node_losses(&canary->desired.progress);
    } else {
        commands->unpause_canary = FLAG_ABSENT;
        if (commands->pause_canary != FLAG_TRUE)
            commands->pause_canary = FLAG_ABSENT;
    }
}

/* Returns NULL if the canary is not to be paused. */
static const char *get_pause_reason(const Eds *eds, const Revision *canary, const CanaryObservations *observed)
{
    const CanarySpec *spec = eds->strategy->canary;
    const RolloutCommands *commands = &eds->persisted.commands;
    bool is_requested = commands->pause_canary == FLAG_TRUE;
    if (!is_requested && commands->unpause_canary == FLAG_TRUE)
        return NULL;
    if (canary->persisted.paused.is_true)
        return canary->persisted.paused.reason ?: REASON_UNKNOWN;
    if (is_requested)
        return commands->pause_reason ?: REASON_UNKNOWN;
    if (!spec->auto_pause)
        return NULL;
    if (observed->blocked_reason)
        return observed->blocked_reason;
    return observed->max_restart_count > spec->auto_pause_max_restarts ? observed->max_restart_reason : NULL;
}

StageResult failure_detection_run(AnalysisScheduler *analysis, ReconcileContext *context)
{
    Revision *canary = context->roles.desired.canary;
    analysis_scheduler_record_failures(analysis, canary);
    CanaryObservations observed = observe_canary_pods(context, canary);
    record_observations(&canary->desired, &observed, context->now);

    const char *failure_reason = get_failure_reason(analysis, context, &observed);
    if (failure_reason) {
        g_autofree char *message = format_failure_message(analysis, context);
        condition_set(&canary->desired.failed, (ConditionUpdate){true, failure_reason, message, context->now});
    } else if (node_selection_exceeds_loss_limit(context)) {
        pause_for_lost_nodes(context->eds, canary, context->now);
    } else {
        const char *reason = get_pause_reason(context->eds, canary, &observed);
        condition_set_flag(&canary->desired.paused, (ConditionUpdate){reason != NULL, reason, .time = context->now});
    }
    return eds_has_unpersisted_changes(context->eds) ? STAGE_PERSIST : STAGE_CONTINUE;
}
