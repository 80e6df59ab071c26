#include "strategy/status/conditions.h"

#include "strategy/status/messages.h"
#include "strategy/update/budget.h"
#include "strategy/update/completion.h"

bool conditions_has_no_eligible_nodes(const ReconcileContext *context)
{
    const NodeTable *nodes = context->nodes;
    return !node_table_count(nodes, COUNTER_ELIGIBLE) && !node_table_count(nodes, COUNTER_CANARY_ELIGIBLE) &&
           !nodes->canary_nodes->len && !completion_has_remaining_nodes(nodes) && !budget_get_unavailable_count(nodes);
}

/* A node that joins, or a pod that fails, does not reopen a finished update. */
static bool is_complete(const ReconcileContext *context)
{
    const RevisionRoles *roles = &context->roles.desired;
    return !roles->canary && roles_are_persisted(&context->roles) && roles->active->desired.update.finished_at &&
           !completion_has_remaining_nodes(context->nodes);
}

/* Once degraded, the rollout stays so until the nodes recover, even if a restart has reset the time of their outage. */
static RolloutPhase get_phase_after_completion(const ReconcileContext *context)
{
    const NodeTable *nodes = context->nodes;
    bool was_degraded = context->eds->persisted.reported.phase == ROLLOUT_DEGRADED;
    int outage_count = node_table_count(nodes, was_degraded ? COUNTER_OUTAGE : COUNTER_PROLONGED_OUTAGE);
    if (outage_count > budget_get_max_unavailable(nodes) ||
        (outage_count && outage_count == node_table_count(nodes, COUNTER_READY_NODE)))
        return ROLLOUT_DEGRADED;
    return context->roles.desired.active->pod_counts.available ? ROLLOUT_COMPLETE : ROLLOUT_NO_AVAILABLE_PODS;
}

static bool has_resolved_roles(const ReconcileContext *context)
{
    return context->roles.status == ROLES_RESOLVED && context->roles.desired.active && !context->input->input_error;
}

static bool is_rolling_update_paused(const ReconcileContext *context)
{
    return context->eds->persisted.commands.pause_rolling_update &&
           node_table_count(context->nodes, COUNTER_OUTDATED) > 0;
}

static BlockedReason get_blocked_reason(const StatusInput *input, const char *error)
{
    const ReconcileContext *context = input->context;
    if (!has_resolved_roles(context))
        return error ? BLOCKED_BY_ERROR : BLOCKED_BY_NOTHING;
    if (error && !context_is_canary_paused(context))
        return BLOCKED_BY_ERROR;
    if (node_table_count(context->nodes, COUNTER_BLOCKED_BY_DAEMONSET) &&
        input->canary_wait.phase == ROLLOUT_CANARY_STARTING)
        return BLOCKED_BY_DAEMONSET;
    bool is_rolling = !context->roles.desired.canary && !is_rolling_update_paused(context);
    return is_rolling && budget_find_node_that_cannot_surge(context->nodes) ? BLOCKED_BY_SURGE : BLOCKED_BY_NOTHING;
}

/* The first condition that holds gives the phase. */
static RolloutPhase get_phase(const StatusInput *input, BlockedReason blocked_reason)
{
    const ReconcileContext *context = input->context;
    const RevisionRoles *roles = &context->roles.desired;
    if (context->eds->spec_error)
        return ROLLOUT_INVALID_SPEC;
    if (!has_resolved_roles(context))
        return blocked_reason ? ROLLOUT_BLOCKED : ROLLOUT_PREPARING;
    if (revision_is_failed(roles->target))
        return ROLLOUT_FAILED;
    if (!roles->canary && roles_are_persisted(&context->roles) && roles->active->desired.update.halted_at)
        return ROLLOUT_HALTED;
    if ((roles->canary || is_complete(context)) && conditions_has_no_eligible_nodes(context))
        return ROLLOUT_NO_ELIGIBLE_NODES;
    if (is_complete(context))
        return get_phase_after_completion(context);
    if (context->eds->persisted.commands.freeze)
        return ROLLOUT_FROZEN;
    if (blocked_reason)
        return ROLLOUT_BLOCKED;
    if (roles->canary)
        return context_is_canary_paused(context) ? ROLLOUT_CANARY_PAUSED : input->canary_wait.phase;
    return is_rolling_update_paused(context) ? ROLLOUT_ROLLING_UPDATE_PAUSED : ROLLOUT_ROLLING_UPDATE;
}

/* The deadline restarts on entering a phase that has one, and on each spec edit. */
static Time get_deadline_start(const StatusInput *input)
{
    const Eds *eds = input->context->eds;
    if (!rollout_phase_has_deadline(eds->persisted.reported.phase) || eds_is_status_outdated(eds))
        return input->context->now;
    return input->deadline_started_at ?: eds->persisted.reported.last_progress_at;
}

static Time get_last_progress_time(const ReconcileContext *context, Time deadline_started_at)
{
    const Revision *newest = context->roles.desired.canary ?: context->roles.desired.active;
    Time role_changed_at =
        newest ? MAX(newest->persisted.canary.transitioned_at, revision_get_activation_time(newest)) : 0;
    return MAX(MAX(deadline_started_at, role_changed_at), context->nodes->last_progress_at);
}

/* Returns the nodes that the rollout waits for in `phase`, or else those whose pods are broken. */
static NodeCounter get_awaited_nodes(const NodeTable *nodes, RolloutPhase phase)
{
    if ((phase == ROLLOUT_CANARY_STARTING || phase == ROLLOUT_CANARY_PAUSED) &&
        node_table_count(nodes, COUNTER_CANARY_UNREADY))
        return COUNTER_CANARY_UNREADY;
    if (phase == ROLLOUT_ROLLING_UPDATE)
        return node_table_count(nodes, COUNTER_UNAVAILABLE) ? COUNTER_UNAVAILABLE : COUNTER_SURGING;
    return COUNTER_BROKEN_POD;
}

PhaseResult conditions_compute_phase(const StatusInput *input, StatusError error, const char *pause_reason)
{
    const ReconcileContext *context = input->context;
    BlockedReason blocked_reason = get_blocked_reason(input, error.message);
    PhaseResult result = {get_phase(input, blocked_reason), .deadline_started_at = input->deadline_started_at,
                          .deadline = NEVER};
    NodeCounter awaited = get_awaited_nodes(context->nodes, result.phase);
    g_auto(WaitCause) cause = has_resolved_roles(context) ? wait_cause_find(context->nodes, awaited) : (WaitCause){0};
    const char *const blocked_reasons[] = {
        [BLOCKED_BY_DAEMONSET] = WAIT_OLD_DAEMONSET, [BLOCKED_BY_SURGE] = WAIT_SURGE_CONFLICT};
    result.wait_reason = error.reason ?: blocked_reasons[blocked_reason] ?: cause.reason;
    g_autoptr(GString) message =
        messages_format_phase(context, &(PhaseDetails){result.phase, blocked_reason, error.message, pause_reason,
                                                       input->canary_wait.pending_gate, awaited, &cause});
    if (rollout_phase_has_deadline(result.phase)) {
        Duration limit = context->eds->strategy->progress_deadline;
        result.deadline_started_at = get_deadline_start(input);
        result.deadline = get_last_progress_time(context, result.deadline_started_at) + limit;
        if (context->now >= result.deadline) {
            g_autofree char *duration = duration_format(limit);
            result.phase = ROLLOUT_DEADLINE_EXCEEDED;
            result.deadline = NEVER;
            result.message = g_strdup_printf("No progress for progressDeadline=%s. %s", duration, message->str);
            return result;
        }
    }
    result.message = g_strdup(message->str);
    return result;
}
