#include "strategy/reconcile/commands.h"

#include "strategy/canary/steps.h"
#include "strategy/update/disrupted_nodes.h"

/* The condition is removed, not set to False: DataDog's `canary fail` appends it, and the server rejects a duplicate.
 */
static void clear_failure(Revision *revision)
{
    condition_clear(&revision->desired.failed);
    revision->desired.has_failed_earlier = true;
}

void commands_clear_failures(ReconcileContext *context)
{
    const RolloutCommands *commands = &context->eds->persisted.commands;
    Revision *target = context->roles.desired.target;
    if (revision_is_failed(target) && commands->validate_revision == target->name)
        clear_failure(target);

    /* The failed canary must end before its retry starts. `undo` and `canary retry` can come in either order. */
    Revision *retried = eds_find_revision(context->eds, commands->retry_revision);
    if (!retried || !revision_is_failed(retried) || retried == context->roles.persisted.canary)
        return;
    if (retried != context->roles.persisted.active) {
        /* An earlier promotion must not let it skip its new canary. */
        retried->desired.activated_at = 0;
        condition_clear(&retried->desired.active);
    }
    clear_failure(retried);
}

static void reset_restart_count(void *node_name, void *record, void *data)
{
    ((RestartRecord *)record)->count = 0;
}

static void resume_canary(Revision *canary, const RolloutCommands *commands, Time now)
{
    CanaryProgress *progress = &canary->desired.progress;
    if (!canary->persisted.paused.is_true || commands->pause_canary == FLAG_TRUE)
        return;
    condition_set_flag(&canary->desired.paused, (ConditionUpdate){false, .time = now});
    canary_progress_clear_node_losses(progress);
    progress->readiness = (ReadinessHistory){0};
    progress->first_restart_at = 0;
    if (progress->restarts)
        g_hash_table_foreach(progress->restarts, reset_restart_count, NULL);
}

StageResult commands_apply_resume(ReconcileContext *context)
{
    Eds *eds = context->eds;
    const RevisionRoles *roles = &context->roles.desired;
    if (eds->persisted.commands.resume != FLAG_TRUE)
        return STAGE_CONTINUE;
    if (roles->canary)
        resume_canary(roles->canary, &eds->persisted.commands, context->now);
    const UpdateProgress previous = roles->active->persisted.update;
    if (disrupted_nodes_release_blocked(context) || previous.halted_at) {
        /* The pods and the nodes that have failed so far do not belong to the new update. */
        UpdateProgress *update = &roles->active->desired.update;
        update_progress_restart(update, context->now);
        update->replaces_pods = previous.replaces_pods;
        update->is_resource_update = previous.is_resource_update;
    }
    /* Nothing else runs until the command is removed, so that it cannot lift a pause that follows it. */
    if (!eds_has_unpersisted_changes(eds))
        eds->desired.commands.resume = FLAG_ABSENT;
    return STAGE_PERSIST;
}

/* For pipelines that expect DataDog's behaviour. The failure is persisted first, because check-eds reads its time. A
 * halted revision is not restored to the spec, because the spec would then name a revision that cannot be rolled out.
 */
static void revert_failed_template(Eds *eds, const RevisionRoles *roles)
{
    if (revision_is_failed(roles->target) && roles->target != roles->active && eds->persisted.reported.canary_failed &&
        !revision_is_halted(roles->active))
        eds->revert_target = roles->active;
}

void commands_remove_completed(ReconcileContext *context)
{
    Eds *eds = context->eds;
    RolloutCommands *commands = &eds->desired.commands;
    const RevisionRoles *roles = &context->roles.desired;
    if (context->roles.status != ROLES_RESOLVED || !roles_are_persisted(&context->roles) ||
        revision_is_dirty(roles->target))
        return;

    /* A validation of another revision must not apply when that revision's template returns. */
    if (eds_find_revision(eds, commands->validate_revision))
        atom_assign(&commands->validate_revision, NULL);
    const Revision *retried = eds_find_revision(eds, commands->retry_revision);
    if (!retried || !revision_is_failed(retried))
        atom_assign(&commands->retry_revision, NULL);
    /* An approval stays until the status has the next step too, or the step would appear to await approval again. */
    if (!canary_steps_is_approved(context, (int)context_get_step_index(context)) &&
        !canary_steps_is_approved(context, eds->persisted.reported.canary_step_index)) {
        atom_assign(&commands->promote_step.revision, NULL);
        commands->promote_step.step_index = 0;
    }
    if (!roles->canary) {
        commands->pause_canary = commands->unpause_canary = FLAG_ABSENT;
        atom_assign(&commands->pause_reason, NULL);
    }
    if (context->config->revert_failed_template)
        revert_failed_template(eds, roles);
}
