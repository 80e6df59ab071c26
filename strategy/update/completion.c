#include "strategy/update/completion.h"

#include "strategy/update/budget.h"

bool completion_has_remaining_nodes(const NodeTable *nodes)
{
    const int *rollback = nodes->counters[BUDGET_ROLLBACK];
    return nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_OUTDATED] || rollback[COUNTER_OUTDATED] ||
           rollback[COUNTER_UNAVAILABLE];
}

void completion_record_progress(ReconcileContext *context)
{
    const NodeTable *nodes = context->nodes;
    Revision *active = context->roles.desired.active;
    UpdateProgress *update = &active->desired.update;
    if (update->halted_at || revision_is_failed(active))
        return;
    if (!update->finished_at && nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_OLD_REVISION])
        update->replaces_pods = true;
    if (completion_has_remaining_nodes(nodes))
        return;
    /* Format 1 records that a rollout has finished only in the status. */
    bool was_reported = context->eds->persisted.reported.completed && !update->replaces_pods;
    if (!was_reported && budget_get_unavailable_count(nodes) > 0)
        return;
    update->finished_at = update->finished_at ?: context->now;
    active->desired.has_completed |= active->pod_counts.available > 0;
}

static bool is_breaker_armed(const RevisionAssignment *assignment)
{
    return assignment->update_started_at != NEVER && !assignment->disarmed_at;
}

void completion_record_replacement(ReconcileContext *context, bool is_resource_update)
{
    UpdateProgress *update = &context->roles.desired.active->desired.update;
    if (!is_breaker_armed(&context->nodes->assignment) || (is_resource_update && update->finished_at))
        update_progress_restart(update, context->now);
    update->finished_at = 0;
    update->replaces_pods = true;
    update->is_resource_update = is_resource_update;
}

void completion_record_unhealthy_replacement(ReconcileContext *context)
{
    UpdateProgress *update = &context->roles.desired.active->desired.update;
    /* The same second gives the same state, so a record that cannot be written causes no loop of writes. */
    Time finished_at = update->finished_at ? MAX(update->finished_at, time_truncate_to_seconds(context->now)) : 0;
    if (!is_breaker_armed(&context->nodes->assignment))
        update_progress_restart(update, context->now);
    update->finished_at = finished_at;
    update->replaces_pods = true;
}
