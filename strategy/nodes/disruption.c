#include "strategy/nodes/disruption.h"

#include "strategy/nodes/availability.h"
#include "strategy/nodes/expectations.h"

/* Returns the revision that has persisted the record, or NULL if the record cannot apply to this node any more. */
static const Revision *find_owner(const ClassifyContext *context)
{
    const RevisionAssignment *assignment = context->assignment;
    const NodeDisruption *record = &context->state->disruption;
    if (!record->owner_uid || !context->node || record->node_created_at != context->node->created_at)
        return NULL;
    const Revision *owner = eds_find_revision_by_uid(assignment->eds, record->owner_uid);
    if (owner == assignment->active || owner == assignment->canary)
        return owner == assignment->canary && !context->state->is_canary ? NULL : owner;
    /* The nodes of a failed revision are rolled back, and must not block that or a fix. */
    if (!owner || !owner->placement || revision_is_failed_or_unpromoted(owner))
        return NULL;
    /* Nor must a node that the owner has made NotReady block the return to a revision that is known to work. */
    if (!context->node->ready && assignment->is_active_known_good)
        return NULL;
    /* A later template can exclude the node on purpose. */
    NodeFit owner_fit = placement_get_fit(owner->placement, context->node);
    return context->fit > owner_fit && owner_fit < FIT_EVICTED ? NULL : owner;
}

/* Returns true if the node still has only the pod that `owner` was to replace. */
static bool is_untouched(const ClassifyContext *context, const Revision *owner)
{
    const NodePods *pods = &context->pods;
    const NodeDisruption *record = &context->state->disruption;
    /* Such a record has replaced that of the earlier update, which has degraded the node. */
    bool is_inherited = record->type == DISRUPTION_UNAVAILABLE_POD && context->health > record->previous_health;
    if (is_inherited || context->old_pod_modified ||
        expectation_deletes_pod(&context->state->unconfirmed_write, pods->old_pod))
        return false;
    return pods->old_pod && !pods->new_pod &&
           (owner == context->assigned || context->state->disruption.type == DISRUPTION_ROLLBACK ||
            !revision_matches_pod(owner, pods->old_pod));
}

const NodeDisruption *disruption_find_started(const ClassifyContext *context)
{
    const NodeDisruption *record = &context->state->disruption;
    const Revision *owner = record->is_resolved && record->type != DISRUPTION_NODE_FAILURE ? NULL : find_owner(context);
    if (!owner)
        return NULL;
    if (record->type == DISRUPTION_NODE_FAILURE) {
        bool is_watched = owner == context->assignment->active && context->assignment->update_started_at != NEVER;
        return is_watched && !context->node->ready ? record : NULL;
    }
    return is_untouched(context, owner) ? NULL : record;
}

static bool has_recovered(const ClassifyContext *context, const NodeClassification *result)
{
    if (result->has_pending_write)
        return false;
    bool is_rollback = context->disruption->type == DISRUPTION_ROLLBACK;
    if (is_rollback && (!context->node->ready || context->fit != FIT_ELIGIBLE))
        return true; /* the rollback does not wait for it */
    bool has_available_pod = context->pods.new_pod ? context->new_pod_available : context->old_pod_available;
    return has_available_pod && (is_rollback || context->health <= context->disruption->previous_health);
}

static RecordStatus get_record_status(const ClassifyContext *context, NodeOperationType needed,
                                      const NodeClassification *result)
{
    if (!context->state->disruption.owner_uid)
        return RECORD_NONE;
    if (context->disruption)
        return has_recovered(context, result) ? RECORD_OBSOLETE : RECORD_ACTIVE;
    bool may_start = node_operation_disrupts(needed) || result->has_pending_write;
    return may_start && find_owner(context) ? RECORD_RESERVED : RECORD_OBSOLETE;
}

static LossKind get_loss_kind(const ClassifyContext *context)
{
    const NodeDisruption *record = context->disruption;
    const RevisionAssignment *assignment = context->assignment;
    bool is_disrupted = record && record->owner_uid == assignment->active->uid && record->type != DISRUPTION_ROLLBACK;
    bool was_ready = context->budget_class == BUDGET_ROLLING_UPDATE ||
                     (context->budget_class == BUDGET_UNHEALTHY_NODE &&
                      (context->node->ready || availability_has_failed_since_update(context)));
    if (was_ready && (is_disrupted || context->updated_pod))
        return availability_is_watched(context) ? LOSS_OF_UPDATED_NODE : LOSS_IGNORED;
    /* A node that failed before the update says nothing about the rate of losses during it. */
    Time unhealthy_since = context->state->unhealthy_since;
    bool is_comparable = !record && context->pods.old_pod && !context->pods.new_pod &&
                         (context->node->ready || unhealthy_since >= assignment->activated_at);
    bool is_outdated = context->budget_class == BUDGET_ROLLING_UPDATE || context->budget_class == BUDGET_UNHEALTHY_NODE;
    return is_comparable && is_outdated ? LOSS_OF_OUTDATED_NODE : LOSS_IGNORED;
}

void disruption_classify(ClassifyContext *context, NodeOperationType needed, NodeClassification *result)
{
    result->record_status = get_record_status(context, needed, result);
    if (!context->node)
        return;
    result->loss_kind = get_loss_kind(context);
    result->needs_failure_record = result->loss_kind == LOSS_OF_UPDATED_NODE && !context->node->ready &&
                                   !context->disruption && !context->state->is_removed_gracefully &&
                                   context->budget_class == BUDGET_ROLLING_UPDATE;
    bool is_replacing = result->record_status == RECORD_ACTIVE &&
                        (!context->pods.old_pod || context->old_pod_modified) &&
                        context->disruption->type == DISRUPTION_UNAVAILABLE_POD &&
                        context->disruption->owner_uid == context->assigned->uid;
    result->is_replacing_unavailable_pod =
        is_replacing || (result->is_retry && needed == NODE_OP_REPLACE_UNAVAILABLE_POD);
}
