#include "strategy/reconcile/revision_assignment.h"

#include "strategy/revision/rollback.h"

void revision_assignment_apply(Rollout *rollout, ReconcileContext *context)
{
    Revision *active = context->roles.desired.active;
    const Strategy *strategy = rollout->eds->strategy;
    Time disarm_time = circuit_breaker_get_disarm_time(strategy, active);
    bool is_disarmed = context_has_reached(context, disarm_time);
    /* An outage that began while the breaker was armed needs up to progressDeadline to trip it. */
    bool is_watched =
        !is_disarmed ||
        (disarm_time && !context_has_reached(context, disarm_time + strategy->progress_deadline + SECOND));
    RevisionAssignment assignment = {
        .eds = rollout->eds,
        .active = active,
        .canary = context->roles.desired.canary,
        .fallback = rollback_find_fallback(rollout->eds, active),
        .step_index = context_get_step_index(context),
        .overrides = rollout->overrides,
        .old_daemonset_uid = rollout->old_daemonset_uid,
        .old_daemonset = rollout->old_daemonset,
        .activated_at = revision_get_activation_time(active),
        .slow_start_began_at = active->persisted.active.transitioned_at ?: active->persisted.activated_at,
        .update_started_at = is_watched ? active->persisted.update.started_at : NEVER,
        .disarmed_at = is_disarmed && is_watched ? disarm_time : 0,
        .canary_paused = context_is_canary_paused(context) || context->roles.status != ROLES_RESOLVED,
        .is_active_known_good = revision_is_known_good(active),
    };
    if (node_table_set_assignment(&rollout->nodes, &assignment))
        dry_runs_invalidate_all(&rollout->rolling_update.dry_runs);
    node_table_set_canary_nodes(&rollout->nodes, rollout->eds->desired.canary_nodes);
    disrupted_nodes_restore(&rollout->rolling_update.disrupted_nodes, context);
    node_table_refresh(&rollout->nodes, context->now, context->input->pods_version);
}
