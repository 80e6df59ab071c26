/* One reconcile: compute the desired state, persist any difference, and only then write pods and the status.
 *
 * Two objects cannot be written atomically. So a stage that needs two writes in order makes the second change only
 * after the first is persisted, and a restart between any two writes is safe. */
#include "model/object_meta.h"
#include "strategy/canary/failure_detection.h"
#include "strategy/nodes/pod_summary.h"
#include "strategy/reasons.h"
#include "strategy/reconcile/commands.h"
#include "strategy/reconcile/persistence.h"
#include "strategy/reconcile/revision_assignment.h"
#include "strategy/revision/history.h"
#include "strategy/update/completion.h"

static const struct {
    const char *reason, *message;
} ROLES_ERRORS[] = {
    [ROLES_TARGET_UNREADABLE] = {WAIT_REVISION_UNREADABLE,
                                 "The " KIND_ERS " of this template cannot be read. Delete it"},
    [ROLES_ACTIVE_MISSING] =
        {WAIT_ACTIVE_REVISION_MISSING,
         "The active " KIND_ERS
         " was deleted, and this template has not passed its canary. Apply the previous template again"},
    [ROLES_ACTIVE_UNREADABLE] = {WAIT_REVISION_UNREADABLE,
                                 "The active " KIND_ERS
                                 " cannot be read, so no canary can run. To roll out this template without one, set "
                                 "the annotation " ANNOTATION_CANARY_VALID " to the name of its " KIND_ERS},
};

static PodSummary summarize_pods(void *data, const Revision *revision)
{
    Rollout *rollout = data;
    node_table_set_canary_nodes(&rollout->nodes, rollout->eds->persisted.canary_nodes);
    return pod_summary_compute(&rollout->nodes, rollout->eds, revision);
}

static void resolve_roles(Rollout *rollout, ReconcileContext *context)
{
    Eds *eds = rollout->eds;
    RoleAssignment *roles = &context->roles;
    PodSummarizer pods = {summarize_pods, rollout};
    eds_for_each_revision (eds, revision)
        revision->owned_pod_count = node_table_count_owned_pods(&rollout->nodes, revision);
    *roles = roles_identify(eds, pods);
    context_report_error(context, ROLES_ERRORS[roles->status].reason, ROLES_ERRORS[roles->status].message);
    /* As with DataDog's controller, every well-formed template has an ERS. That of an unsupported one gets no role. */
    if (roles->status == ROLES_TARGET_MISSING || (eds->has_unsupported_template && !roles_find_target(eds)))
        replica_sets_create(&rollout->replica_set_creation, &rollout->store, context);
    if (roles->status != ROLES_RESOLVED)
        return;
    history_assign_numbers(eds, roles->desired.target);
    commands_clear_failures(context);
    roles_assign(roles, eds, pods, context->now);
    if (roles->canary_was_reset)
        analysis_scheduler_reset_failures(&rollout->analysis);
}

/* Follows the persisted step, so that a step keeps its passed checks until its end is persisted. */
static void track_current_step(Rollout *rollout, const ReconcileContext *context)
{
    const Revision *canary = context->roles.desired.canary;
    Atom revision_uid = canary ? canary->uid : NULL;
    size_t step_index = context_get_step_index(context);
    if (rollout->step_revision_uid == revision_uid && rollout->step_index == step_index)
        return;
    rollout_reset_step_results(rollout);
    atom_assign(&rollout->step_revision_uid, revision_uid);
    rollout->step_index = step_index;
}

static void run_canary(Rollout *rollout, ReconcileContext *context, CanaryWait *wait)
{
    canary_steps_apply_edits(context);
    StageResult selection = node_selection_run(&rollout->selection, context);
    /* Until the ERS has recorded its role, the time in its Canary condition is that of an earlier canary. */
    if (!roles_are_persisted(&context->roles) || !context->roles.desired.canary->persisted.canary.is_true)
        return;
    bool is_ready = readiness_update(&rollout->readiness, context, selection == STAGE_CONTINUE);
    analysis_scheduler_set_canary_ready(&rollout->analysis, is_ready, context->now);
    if (failure_detection_run(&rollout->analysis, context) == STAGE_CONTINUE &&
        canary_steps_advance(&rollout->readiness.quorum, &rollout->analysis, context, is_ready, wait))
        rollout->status_schedule.deadline_started_at = context->now;
}

static NodeSummary summarize_nodes(const NodeTable *nodes)
{
    return (NodeSummary){
        .has_eligible_nodes =
            node_table_count(nodes, COUNTER_ELIGIBLE) || node_table_count(nodes, COUNTER_CANARY_ELIGIBLE),
        .has_pending_pod_writes = node_table_count(nodes, COUNTER_PENDING_WRITE) > 0,
    };
}

/* Returns STAGE_BLOCKED if no revision can be active, so that no pod can be written. */
static StageResult compute_desired_state(Rollout *rollout, ReconcileContext *context, CanaryWait *wait)
{
    const RevisionRoles *roles = &context->roles.desired;
    resolve_roles(rollout, context);
    if (!roles->active)
        return eds_has_unpersisted_changes(rollout->eds) ? STAGE_PERSIST : STAGE_BLOCKED;
    track_current_step(rollout, context);
    revision_assignment_apply(rollout, context);
    if (roles_are_persisted(&context->roles) && commands_apply_resume(context) == STAGE_PERSIST)
        return STAGE_PERSIST;
    if (roles->canary && context->roles.status == ROLES_RESOLVED)
        run_canary(rollout, context, wait);
    else if (roles->canary && context->roles.status != ROLES_AWAITING_WRITE)
        readiness_suspend(context);
    dry_runs_record_admitted_selectors(&rollout->rolling_update.dry_runs, rollout->eds);
    commands_remove_completed(context);
    roles_record(&context->roles, rollout->eds, summarize_nodes(&rollout->nodes), context->now);
    if (eds_has_unpersisted_changes(rollout->eds)) {
        revision_assignment_apply(rollout, context); /* for the status that is written with the changes */
        return STAGE_PERSIST;
    }
    /* The roles and the activation are persisted, so the update's state is the active revision's own. */
    circuit_breaker_run(&rollout->circuit_breaker, context);
    completion_record_progress(context);
    return STAGE_CONTINUE;
}

static StageResult update_pods(Rollout *rollout, ReconcileContext *context)
{
    rolling_update_run(&rollout->rolling_update, &rollout->store, context);
    disrupted_nodes_record(&rollout->rolling_update.disrupted_nodes, context);
    return eds_has_unpersisted_changes(rollout->eds) ? STAGE_PERSIST : STAGE_CONTINUE;
}

static void warn_if_selector_not_applied(Rollout *rollout, const RevisionRoles *roles)
{
    json_int_t generation = object_get_generation(rollout->eds->object);
    if (roles->active != roles->target || rollout->selector_checked_generation == generation)
        return;
    rollout->selector_checked_generation = generation;
    if (!revision_has_selector(roles->active, field_get(rollout->eds->spec, "selector")))
        events_record(rollout_get_event_sink(rollout), EVENT_TYPE_WARNING, EVENT_SELECTOR_NOT_APPLIED,
                      "spec.selector differs from that of %s, and applies with the next template change",
                      roles->active->name);
}

static void run_stages(Rollout *rollout, ReconcileContext *context)
{
    CanaryWait wait = {ROLLOUT_CANARY_STARTING};
    if (context->input->input_error) {
        persistence_write_status(rollout, context, wait);
        return;
    }
    if (replica_sets_adopt_orphans(&rollout->store, context) == STAGE_BLOCKED)
        return;
    StageResult result = compute_desired_state(rollout, context, &wait);
    if (result == STAGE_CONTINUE)
        result = update_pods(rollout, context);
    if (result == STAGE_PERSIST) {
        persistence_write_decisions(rollout, context, wait);
        return;
    }
    /* While the roles are unresolved, the status is written only to report an error. */
    if (context->roles.status == ROLES_RESOLVED || context->error)
        persistence_write_status(rollout, context, wait);
    if (context->roles.status == ROLES_RESOLVED) {
        warn_if_selector_not_applied(rollout, &context->roles.desired);
        replica_sets_delete_expired(&rollout->store, context);
    }
}

ReconcileResult rollout_reconcile(Rollout *rollout, const ReconcileInput *input, GPtrArray *actions)
{
    ReconcileContext context = {
        .config = rollout->config,
        .input = input,
        .now = input->now,
        .eds = rollout->eds,
        .nodes = &rollout->nodes,
        .actions = actions,
        .last_request_id = &rollout->last_request_id,
        .result.requeue_at = NEVER,
    };
    rollout->nodes.started_at = rollout->nodes.started_at ?: input->now;
    if (selector_check_run(&rollout->selector_check, rollout->eds, &rollout->nodes))
        node_table_reset_assignment(&rollout->nodes);
    context_report_error(&context, REASON_INVALID_SPEC, rollout->eds->spec_error);
    context_report_error(&context, WAIT_INPUT_UNREADABLE, input->input_error);
    if (!object_is_deleting(rollout->eds->object) &&
        !object_store_is_persisting_decision(&rollout->store, rollout->eds))
        run_stages(rollout, &context);

    readiness_end_reconcile(&rollout->readiness, input->now);
    eds_discard_changes(rollout->eds);
    if (!context.roles.desired.active)
        rollout_prune_nodes(rollout, input);
    context_has_reached(&context, rollout->status_schedule.due_at);
    context_has_reached(&context, node_table_get_next_expiry(&rollout->nodes));
    return context.result;
}

void rollout_prune_nodes(Rollout *rollout, const ReconcileInput *input)
{
    node_table_refresh(&rollout->nodes, input->now, input->pods_version);
}
