#include "cli/view/rollout_phase.h"

static const struct {
    const char *heading;
    int exit_code;
} PHASES[] = {
    [DISPLAY_PHASE_UNOBSERVED] = {"WAITING", EXIT_IN_PROGRESS},
    [DISPLAY_PHASE_FAILED] = {"FAILED", EXIT_FAILED},
    [DISPLAY_PHASE_REVERTED] = {"FAILED", EXIT_FAILED},
    [DISPLAY_PHASE_STALLED] = {"STALLED", EXIT_FAILED},
    [DISPLAY_PHASE_DEGRADED] = {"DEGRADED", EXIT_FAILED},
    [DISPLAY_PHASE_NO_AVAILABLE_PODS] = {"NO AVAILABLE PODS", EXIT_IN_PROGRESS},
    [DISPLAY_PHASE_NO_ELIGIBLE_NODES] = {"NO ELIGIBLE NODES", EXIT_COMPLETE},
    [DISPLAY_PHASE_COMPLETE] = {"DONE", EXIT_COMPLETE},
    [DISPLAY_PHASE_FROZEN] = {"FROZEN", EXIT_IN_PROGRESS},
    [DISPLAY_PHASE_PAUSED] = {"PAUSED", EXIT_IN_PROGRESS},
    [DISPLAY_PHASE_AWAITING_APPROVAL] = {"AWAITING APPROVAL", EXIT_AWAITING_APPROVAL},
    [DISPLAY_PHASE_BLOCKED] = {"BLOCKED", EXIT_IN_PROGRESS},
    [DISPLAY_PHASE_CANARY] = {"CANARY", EXIT_IN_PROGRESS},
    [DISPLAY_PHASE_ROLLING] = {"ROLLING", EXIT_IN_PROGRESS},
};

/* The controller restarts the update in the ERS, then removes the annotation, and only then writes the status.
 * DataDog's controller never removes the annotation. */
static bool is_resume_pending(const RolloutView *view)
{
    const RolloutState *state = &view->eds->persisted;
    if (state->commands.resume == FLAG_TRUE)
        return state->reported.phase != ROLLOUT_UNKNOWN;
    return state->reported.phase == ROLLOUT_HALTED && view->active && !revision_is_halted(view->active) &&
           view->active->persisted.update.started_at;
}

/* Returns true if the status reflects the current spec and command annotations. Annotations do not increment
 * metadata.generation, so they are checked individually. */
static bool is_status_current(const RolloutView *view)
{
    const Eds *eds = view->eds;
    const RolloutCommands *commands = &eds->persisted.commands;
    bool has_observed_generation = eds->status.observed_generation >= 0;
    bool has_error = eds_is_condition_true(eds, EDS_CONDITION_RECONCILE_ERROR);
    if (eds_is_status_outdated(eds))
        return false;
    if (eds_reports_invalid_spec(eds) && has_observed_generation)
        return true; /* the controller applies no command until the spec is valid */
    if (is_resume_pending(view))
        return false;
    if (!view->target)
        return has_error || (has_observed_generation && eds_is_condition_true(eds, EDS_CONDITION_STALLED));
    if (view->target != view->active && commands->validate_revision == view->target->name)
        return false;
    if (revision_is_failed(view->target))
        return commands->retry_revision != view->target->name;
    if (eds_reports_state(eds, EDS_STATE_CANARY_FAILED))
        return false;
    if (!eds->persisted.canary_revision)
        return view->target == view->active || has_error;
    StepReference step = rollout_view_get_step_reference(view);
    bool is_promotion_pending =
        commands->promote_step.revision == step.revision && commands->promote_step.step_index == step.step_index;
    return view->target == view->canary && !is_promotion_pending;
}

/* DataDog's controller writes neither the Ready nor the Reconciling condition. Without them, this function and
 * is_awaiting_approval use the ERS counters and the spec. */
static bool is_rollout_complete(const RolloutView *view)
{
    const ConditionState *ready = &view->eds->status.conditions[EDS_CONDITION_READY];
    if (view->canary)
        return false;
    if (ready->exists)
        return ready->is_true;
    const StatusCounters *counters = view->active ? &view->active->status.counters : NULL;
    return counters && counters->exist && counters->available >= counters->desired;
}

/* The EDS status can report completion before the ERS status counts the last pod. */
int display_phase_count_updated_pods(const RolloutView *view, DisplayPhase phase)
{
    int ers_count = view->target ? view->target->status.counters.available : 0;
    int eds_count = MIN(view->eds->status.up_to_date_count, view->eds->status.counters.available);
    return phase == DISPLAY_PHASE_COMPLETE ? MAX(ers_count, eds_count) : ers_count;
}

/* Checks the counters, because an earlier release and DataDog's controller can report completion without a pod. */
static DisplayPhase get_phase_after_completion(const RolloutView *view)
{
    const StatusCounters *counters = &view->eds->status.counters;
    if (counters->desired == 0)
        return DISPLAY_PHASE_NO_ELIGIBLE_NODES;
    return counters->available > 0 && display_phase_count_updated_pods(view, DISPLAY_PHASE_COMPLETE) > 0
               ? DISPLAY_PHASE_COMPLETE
               : DISPLAY_PHASE_NO_AVAILABLE_PODS;
}

static bool is_awaiting_approval(const RolloutView *view)
{
    const Eds *eds = view->eds;
    if (eds->status.conditions[EDS_CONDITION_RECONCILING].exists)
        return eds->persisted.reported.phase == ROLLOUT_CANARY_AWAITING_APPROVAL;
    const Step *step = rollout_view_get_step(view);
    if (!view->canary || !step || step->end_condition != STEP_UNTIL_PROMOTED)
        return false;
    CanaryPosition position = rollout_view_get_canary_position(view, eds->strategy->canary);
    int node_count = (int)eds->persisted.canary_nodes->len;
    return canary_policy_get_quorum(&position, node_count, MIN(view->canary->status.counters.ready, node_count)) ==
           QUORUM_MET;
}

/* Returns true if the active ERS was deleted and the controller has not promoted another revision. */
static bool is_active_revision_missing(const RolloutView *view)
{
    return !view->active && view->eds->persisted.active_revision &&
           eds_is_condition_true(view->eds, EDS_CONDITION_RECONCILE_ERROR);
}

DisplayPhase display_phase_compute(const RolloutView *view)
{
    const Eds *eds = view->eds;
    RolloutPhase reported_phase = eds->persisted.reported.phase;
    if (!is_status_current(view))
        return DISPLAY_PHASE_UNOBSERVED;
    if (is_active_revision_missing(view))
        return DISPLAY_PHASE_STALLED;
    if (view->target && revision_is_failed(view->target))
        return DISPLAY_PHASE_FAILED;
    if (eds_is_condition_true(eds, EDS_CONDITION_STALLED))
        return reported_phase == ROLLOUT_DEGRADED ? DISPLAY_PHASE_DEGRADED : DISPLAY_PHASE_STALLED;
    if (!view->target)
        return eds_is_condition_true(eds, EDS_CONDITION_RECONCILING) ? DISPLAY_PHASE_BLOCKED : DISPLAY_PHASE_STALLED;
    if (!view->canary && eds_reports_revert(eds, view->active))
        return DISPLAY_PHASE_REVERTED;
    if (reported_phase == ROLLOUT_NO_AVAILABLE_PODS)
        return DISPLAY_PHASE_NO_AVAILABLE_PODS;
    if (reported_phase == ROLLOUT_NO_ELIGIBLE_NODES || is_rollout_complete(view))
        return get_phase_after_completion(view);
    if (eds->persisted.commands.freeze)
        return DISPLAY_PHASE_FROZEN;
    if (eds_reports_state(eds, EDS_STATE_CANARY_PAUSED) || eds_reports_state(eds, EDS_STATE_ROLLING_UPDATE_PAUSED))
        return DISPLAY_PHASE_PAUSED;
    if (is_awaiting_approval(view))
        return DISPLAY_PHASE_AWAITING_APPROVAL;
    if (reported_phase == ROLLOUT_BLOCKED || reported_phase == ROLLOUT_CANARY_AWAITING_GATES)
        return DISPLAY_PHASE_BLOCKED;
    return view->canary ? DISPLAY_PHASE_CANARY : DISPLAY_PHASE_ROLLING;
}

int display_phase_get_exit_code(DisplayPhase phase)
{
    return PHASES[phase].exit_code;
}

const char *display_phase_get_heading(DisplayPhase phase)
{
    return PHASES[phase].heading;
}
