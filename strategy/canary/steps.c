#include "strategy/canary/steps.h"

#include "strategy/canary/completed_steps.h"

static bool has_no_recent_restart(ReconcileContext *context)
{
    const RevisionState *state = &context->roles.desired.canary->persisted;
    Time last_restart_at = state->progress.last_restart_at ?: state->pod_restarting.updated_at; /* format 1 */
    return !last_restart_at ||
           context_has_reached(context, last_restart_at + context->eds->strategy->canary->no_restarts_duration);
}

static bool has_bake_ended(QuorumCache *quorum, ReconcileContext *context, Time bake_ends_at)
{
    switch (context_get_step(context)->end_condition) {
    case STEP_UNTIL_AVAILABLE:
        return quorum_is_met(quorum, context, COUNTER_CANARY_AVAILABLE);
    case STEP_TIMED:
        return context_has_reached(context, bake_ends_at) && has_no_recent_restart(context) &&
               quorum_is_met(quorum, context, COUNTER_CANARY_STABLE);
    default:
        return false;
    }
}

/* For a canary that is Ready. Returns true if only the confirm-promotion webhooks can still delay the step's end. */
static bool evaluate_bake(QuorumCache *quorum, AnalysisScheduler *analysis, ReconcileContext *context, CanaryWait *wait)
{
    const Step *step = context_get_step(context);
    const BakeTimer *bake = &context->roles.desired.canary->persisted.progress.bake;
    Time bake_ends_at = bake->started_at + bake->suspended_duration + step->duration;
    wait->pending_gate = analysis_scheduler_run_gates(analysis, context, bake_ends_at);
    if (!has_bake_ended(quorum, context, bake_ends_at)) {
        wait->phase =
            step->end_condition == STEP_UNTIL_PROMOTED ? ROLLOUT_CANARY_AWAITING_APPROVAL : ROLLOUT_CANARY_BAKING;
        return false;
    }
    if (wait->pending_gate.gate) {
        wait->phase = wait->pending_gate.is_delayed ? ROLLOUT_CANARY_BAKING : ROLLOUT_CANARY_AWAITING_GATES;
        return false;
    }
    wait->phase = ROLLOUT_CANARY_AWAITING_APPROVAL;
    return !context_is_canary_paused(context) && !context->eds->persisted.commands.freeze;
}

static bool is_last_step(const ReconcileContext *context)
{
    return context_get_step_index(context) + 1 == context->eds->strategy->canary->step_count;
}

/* Runs the step's gates, and returns true if the step has passed.
 *
 * Invariant: without a user's approval, a step ends only after its pods have been Ready for its whole duration, and
 * every gate has passed a check that started after that. */
static bool evaluate_step(QuorumCache *quorum, AnalysisScheduler *analysis, ReconcileContext *context, bool is_ready,
                          CanaryWait *wait)
{
    /* A large step can fail its gates before all its pods are Ready. */
    if (!is_ready && node_table_count(context->nodes, COUNTER_CANARY_READY) &&
        (context_get_step_index(context) > 0 || context->roles.desired.canary->persisted.progress.bake.started_at))
        analysis_scheduler_run_gates(analysis, context, NEVER);
    if (!is_ready || !evaluate_bake(quorum, analysis, context, wait)) {
        analysis_scheduler_reset_confirmations(analysis, context->eds->strategy->canary);
        return false;
    }
    if (is_last_step(context))
        wait->pending_gate = analysis_scheduler_run_confirmations(analysis, context);
    return !wait->pending_gate.gate;
}

static void promote_canary(RevisionRoles *roles)
{
    *roles = (RevisionRoles){.active = roles->canary, .target = roles->target};
}

/* Restarts and failed checks count over all steps. The bake time and the lost nodes are reset. */
static void start_step(CanaryProgress *progress, const CanarySpec *spec, size_t step_index)
{
    g_clear_pointer(&progress->completed_steps, g_array_unref);
    progress->completed_steps = completed_steps_summarize(spec, step_index);
    progress->step_index = step_index;
    progress->bake = (BakeTimer){0};
    progress->readiness = (ReadinessHistory){0};
    canary_progress_clear_node_losses(progress);
}

bool canary_steps_is_approved(const ReconcileContext *context, int step_index)
{
    const Revision *canary = context->roles.persisted.canary;
    StepReference approved = context->eds->persisted.commands.promote_step;
    return canary && step_index >= 0 && approved.revision == canary->name && approved.step_index == step_index;
}

bool canary_steps_advance(QuorumCache *quorum, AnalysisScheduler *analysis, ReconcileContext *context, bool is_ready,
                          CanaryWait *wait)
{
    RevisionRoles *roles = &context->roles.desired;
    size_t step_index = context_get_step_index(context);
    if (!canary_steps_is_approved(context, (int)step_index) &&
        !evaluate_step(quorum, analysis, context, is_ready, wait))
        return false;
    if (is_last_step(context)) {
        promote_canary(roles);
    } else {
        CanaryProgress *progress = &roles->canary->desired.progress;
        start_step(progress, context->eds->strategy->canary, step_index + 1);
        selection_key_set(&progress->selection_key, NULL); /* distinguishes a new step from an edit */
    }
    return true;
}

void canary_steps_apply_edits(ReconcileContext *context)
{
    const CanarySpec *spec = context->eds->strategy->canary;
    Revision *canary = context->roles.desired.canary;
    const GArray *completed_steps = canary->persisted.progress.completed_steps;
    size_t step_index = completed_steps_get_next_index(spec, completed_steps);
    if (completed_steps && step_index < completed_steps->len)
        start_step(&canary->desired.progress, spec, step_index);
}
