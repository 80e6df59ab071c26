#include "strategy/revision/roles.h"

#include "model/json_fields.h"
#include "strategy/revision/rollback.h"

Revision *roles_find_target(const Eds *eds)
{
    Revision *target = NULL;
    eds_for_each_revision (eds, revision) {
        if (!eds->hash.template || revision->deleting || !revision_has_template(revision, &eds->hash))
            continue;
        if (revision->name == eds->persisted.active_revision && revision_get_if_usable(revision))
            return revision;
        if (!target || (revision->name == eds->persisted.canary_revision && revision_get_if_usable(revision)))
            target = revision;
    }
    return target;
}

bool roles_are_persisted(const RoleAssignment *roles)
{
    return roles->desired.active == roles->persisted.active && roles->desired.canary == roles->persisted.canary;
}

bool roles_is_canary_paused(const Eds *eds, const Revision *canary)
{
    return canary && (eds->persisted.commands.pause_canary == FLAG_TRUE || canary->desired.paused.is_true);
}

/* For a status that names no usable active revision: prefers a promoted revision, then the one that owns most pods. A
 * failed or unpromoted revision qualifies only if the status names no active revision at all. */
static Revision *infer_active_revision(const Eds *eds)
{
    Revision *best = NULL;
    int64_t best_score = 0;
    eds_for_each_revision (eds, revision) {
        bool promoted = !revision_is_failed_or_unpromoted(revision);
        if (!revision_get_if_usable(revision) || !revision->owned_pod_count ||
            (!promoted && eds->persisted.active_revision))
            continue;
        int64_t score = (promoted ? (int64_t)INT32_MAX : 0) + revision->owned_pod_count;
        if (score > best_score) {
            best = revision;
            best_score = score;
        }
    }
    return best;
}

static bool skips_canary(const Eds *eds, const Revision *revision)
{
    return !eds->strategy->canary || eds->persisted.commands.validate_revision == revision->name;
}

/* When the active ERS was deleted, the target becomes active so that nodes have a pod. It does not if it has failed, or
 * if it has not passed a canary and would replace running pods. */
static bool can_replace_missing_active(const Eds *eds, const RoleAssignment *roles, PodSummarizer pods)
{
    const Revision *target = roles->desired.target;
    if (skips_canary(eds, target))
        return true;
    if (revision_is_failed(target))
        return rollback_find_target(eds, target) != NULL;
    PodSummary summary = pods.summarize(pods.data, target);
    if (target == roles->persisted.canary)
        return !roles_is_canary_paused(eds, target) && !summary.has_restarted_pod && !summary.has_unmanaged_pod;
    return summary.has_pod || !summary.has_unmanaged_pod;
}

static RolesStatus get_roles_status(const Eds *eds, const RoleAssignment *roles, bool has_target, PodSummarizer pods)
{
    if (eds->spec_error)
        return ROLES_INVALID_SPEC;
    if (!roles->desired.target)
        return has_target ? ROLES_TARGET_UNREADABLE : ROLES_TARGET_MISSING;
    if (roles->desired.active || !eds->persisted.active_revision || can_replace_missing_active(eds, roles, pods))
        return ROLES_RESOLVED;
    const Revision *active = eds_find_revision(eds, eds->persisted.active_revision);
    return active && !active->deleting ? ROLES_ACTIVE_UNREADABLE : ROLES_ACTIVE_MISSING;
}

RoleAssignment roles_identify(const Eds *eds, PodSummarizer pods)
{
    RoleAssignment roles = {
        .persisted.active = revision_get_if_usable(eds_find_revision(eds, eds->persisted.active_revision)),
        .persisted.canary = revision_get_if_usable(eds_find_revision(eds, eds->persisted.canary_revision)),
    };
    Revision *target = roles_find_target(eds);
    Revision *active = roles.persisted.active ?: infer_active_revision(eds);
    Revision *canary = roles.persisted.canary != active ? roles.persisted.canary : NULL;
    roles.desired = (RevisionRoles){active, canary, revision_get_if_usable(target)};
    roles.status = get_roles_status(eds, &roles, target != NULL, pods);
    return roles;
}

static void update_selector(const Eds *eds, Revision *revision)
{
    const json_t *current = field_get(revision->spec, "selector");
    const json_t *desired = field_get(eds->spec, "selector");
    revision->needs_selector_update = current != desired && !json_equal(current, desired);
}

/* Clears the progress and the conditions of an earlier canary of `revision`. */
static void reset_canary_state(Eds *eds, Revision *revision, Time now)
{
    RevisionState *state = &revision->desired;
    update_selector(eds, revision);
    canary_progress_clear(&state->progress);

    condition_clear(&state->pod_restarting);
    condition_set_flag(&state->canary, (ConditionUpdate){false, .time = now});
    condition_set_flag(&state->paused, (ConditionUpdate){false, .time = now});
    condition_set_flag(&state->pod_cannot_start, (ConditionUpdate){false, .time = now});
    eds->desired.commands.unpause_canary = FLAG_ABSENT;
}

static void assign_canary_role(RoleAssignment *roles, Eds *eds, Time now)
{
    Revision *target = roles->desired.target;
    if (target != roles->persisted.canary) {
        reset_canary_state(eds, target, now);
        roles->canary_was_reset = true;
        if (eds_has_unpersisted_changes(eds)) {
            roles->status = ROLES_AWAITING_WRITE;
            return;
        }
    }
    roles->desired.canary = target;

    /* A canary has no pod outside the canary nodes, so an edit of spec.selector can apply to it at once. */
    if (!revision_has_selector(target, field_get(eds->spec, "selector"))) {
        SelectionKey *key = &target->desired.progress.selection_key;
        update_selector(eds, target);
        key->invalidation_count += key->fingerprint != NULL;
    }
}

static void assign_active_role(RoleAssignment *roles, const Eds *eds)
{
    Revision *target = roles->desired.target;
    /* If it has pods outside a canary, a new selector would delete them outside the budget. */
    if (target == roles->persisted.canary || !target->owned_pod_count)
        update_selector(eds, target);
    if (revision_is_dirty(target))
        roles->status = ROLES_AWAITING_WRITE;
    else
        roles->desired = (RevisionRoles){.active = target, .target = target};
}

/* A promoted revision needs no second canary if it is within the rollback window, or still has a Ready pod. */
static bool is_known_good(const RoleAssignment *roles, const Eds *eds, PodSummarizer pods)
{
    const Revision *target = roles->desired.target;
    if (target == roles->persisted.canary || revision_is_failed_or_unpromoted(target) || revision_is_halted(target))
        return false;
    if (rollback_is_within_window(eds, target, roles->desired.active) &&
        revision_has_selector(target, field_get(eds->spec, "selector")))
        return true;
    return target->owned_pod_count && pods.summarize(pods.data, target).has_ready_pod_outside_canary;
}

void roles_assign(RoleAssignment *roles, Eds *eds, PodSummarizer pods, Time now)
{
    RevisionRoles *desired = &roles->desired;
    Revision *target = desired->target;
    /* Rollback of the active revision. If it is dirty, a command may be about to clear its failure. */
    if (desired->active && revision_is_failed(desired->active) && !revision_is_dirty(desired->active))
        desired->active = rollback_find_target(eds, desired->active) ?: desired->active;

    if (revision_is_failed(target) || target == desired->active) {
        /* Rollback of a failed or abandoned canary: without the role, its nodes get the active revision. */
        desired->active = desired->active ?: rollback_find_target(eds, target) ?: target;
        desired->canary = NULL;
    } else if (!desired->active || skips_canary(eds, target) || is_known_good(roles, eds, pods)) {
        assign_active_role(roles, eds);
    } else {
        assign_canary_role(roles, eds, now);
    }
    if (desired->canary == desired->active)
        desired->canary = NULL;
}

/* `activated_at` orders the activations, so it must be later than that of every other revision. */
static void record_activation(const Eds *eds, Revision *active, Time now)
{
    const Revision *previous = rollback_find_last_active(eds, active);
    Time previous_activation = previous ? revision_get_activation_time(previous) : 0;
    Time activated_at = revision_get_activation_time(active);
    if (activated_at <= previous_activation) {
        /* Pods from an earlier activation say nothing about this one, but those of the canary do. */
        const ConditionState *canary = &active->persisted.canary;
        Time update_started_at = canary->is_true ? canary->transitioned_at : time_truncate_to_seconds(now);
        update_progress_restart(&active->desired.update, activated_at ? update_started_at : 0);
        active->desired.update.replaces_pods = canary->is_true;
        activated_at = MAX(now, previous_activation + 1);
    }
    active->desired.activated_at = activated_at;
}

static void record_revision_roles(const RevisionRoles *roles, const Eds *eds, NodeSummary nodes, Time now)
{
    const RolloutCommands *commands = &eds->persisted.commands;
    bool is_updating = !commands->pause_rolling_update && !commands->freeze;
    eds_for_each_revision (eds, revision) {
        RevisionState *state = &revision->desired;
        if (revision->deleting)
            continue;
        condition_set_flag(&state->active, (ConditionUpdate){revision == roles->active && is_updating, .time = now});
        bool is_canary = revision == roles->canary && (nodes.has_eligible_nodes || state->canary.is_true);
        condition_set_flag(&state->canary, (ConditionUpdate){is_canary, .time = now});
    }
    Revision *active = roles->active;
    record_activation(eds, active, now);
    condition_set_flag(&active->desired.paused, (ConditionUpdate){false, .time = now});
    if (!eds->spec_error && !active->owned_pod_count && !nodes.has_pending_pod_writes)
        update_selector(eds, active);
}

void roles_record(const RoleAssignment *roles, Eds *eds, NodeSummary nodes, Time now)
{
    const Revision *canary = roles->desired.canary;
    /* An ERS records its role only after the EDS names it, so that an ERS alone never indicates a promotion. */
    if (roles_are_persisted(roles))
        record_revision_roles(&roles->desired, eds, nodes, now);
    atom_assign(&eds->desired.active_revision, roles->desired.active->name);
    atom_assign(&eds->desired.canary_revision, canary ? canary->name : NULL);
    if (canary)
        return;
    condition_clear(&eds->desired.nodes_selected);
    if (eds->desired.canary_nodes->len)
        rollout_state_set_canary_nodes(&eds->desired, node_names_new());
}
