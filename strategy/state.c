#include "strategy/state.h"

#include <string.h>

static guint get_table_size(GHashTable *table)
{
    return table ? g_hash_table_size(table) : 0;
}

static void *get_table_value(GHashTable *table, Atom key)
{
    return table ? g_hash_table_lookup(table, key) : NULL;
}

static void set_table_value(GHashTable **table, Atom key, void *value, GDestroyNotify free_value)
{
    if (!*table)
        *table = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, free_value);
    g_hash_table_insert(*table, (void *)atom_ref(key), value);
}

static bool tables_equal(GHashTable *a, GHashTable *b, GEqualFunc values_equal)
{
    if (get_table_size(a) != get_table_size(b))
        return false;
    if (!a)
        return true;
    GHashTableIter iter;
    void *key, *value;
    for (g_hash_table_iter_init(&iter, a); g_hash_table_iter_next(&iter, &key, &value);)
        if (!get_table_value(b, key) || !values_equal(value, get_table_value(b, key)))
            return false;
    return true;
}

NodeLossCause canary_progress_get_node_loss(const CanaryProgress *progress, Atom node_name)
{
    return GPOINTER_TO_INT(get_table_value(progress->lost_nodes, node_name));
}

int canary_progress_count_node_losses(const CanaryProgress *progress, NodeLossCause min_cause)
{
    if (!progress->lost_nodes)
        return 0;
    int count = 0;
    GHashTableIter iter;
    void *cause;
    for (g_hash_table_iter_init(&iter, progress->lost_nodes); g_hash_table_iter_next(&iter, NULL, &cause);)
        count += GPOINTER_TO_UINT(cause) >= min_cause;
    return count;
}

void canary_progress_record_node_loss(CanaryProgress *progress, Atom node_name, NodeLossCause cause)
{
    if (cause > canary_progress_get_node_loss(progress, node_name))
        set_table_value(&progress->lost_nodes, node_name, GINT_TO_POINTER(cause), NULL);
}

void canary_progress_clear_node_losses(CanaryProgress *progress)
{
    g_clear_pointer(&progress->lost_nodes, g_hash_table_unref);
}

static void free_restart_record(void *data)
{
    RestartRecord *record = data;
    atom_unref(record->pod_uid);
    atom_unref(record->reason);
    g_free(record);
}

static gboolean restart_records_equal(const void *left, const void *right)
{
    const RestartRecord *a = left, *b = right;
    return a->count == b->count && a->pod_uid == b->pod_uid && a->pod_count == b->pod_count && a->reason == b->reason;
}

RestartRecord canary_progress_get_restarts(const CanaryProgress *progress, Atom node_name)
{
    const RestartRecord *record = get_table_value(progress->restarts, node_name);
    return record ? *record : (RestartRecord){0};
}

void canary_progress_set_restarts(CanaryProgress *progress, Atom node_name, RestartRecord record)
{
    atom_ref(record.pod_uid);
    atom_ref(record.reason);
    set_table_value(&progress->restarts, node_name, g_memdup2(&record, sizeof record), free_restart_record);
}

Duration bake_timer_get_elapsed(const BakeTimer *bake, Time now)
{
    return bake->started_at ? MAX((bake->suspended_at ?: now) - bake->started_at - bake->suspended_duration, 0) : 0;
}

bool update_progress_equal(const UpdateProgress *a, const UpdateProgress *b)
{
    return a->started_at == b->started_at && a->finished_at == b->finished_at && a->replaces_pods == b->replaces_pods &&
           a->is_resource_update == b->is_resource_update && a->lost_node_count == b->lost_node_count &&
           a->expected_loss_thousandths == b->expected_loss_thousandths && a->halted_at == b->halted_at &&
           a->halt_message == b->halt_message;
}

void update_progress_restart(UpdateProgress *update, Time started_at)
{
    atom_unref(update->halt_message);
    *update = (UpdateProgress){.started_at = started_at};
}

NodeHealth node_get_health(const Node *node)
{
    if (!node->ready)
        return node->unreachable ? NODE_UNREACHABLE : NODE_NOT_READY;
    return node->under_pressure ? NODE_UNDER_PRESSURE : NODE_HEALTHY;
}

void selection_key_set(SelectionKey *key, const char *fingerprint)
{
    g_auto(Atom) atom = atom_new(fingerprint);
    atom_assign(&key->fingerprint, atom);
    key->invalidation_count = 0;
}

bool step_summary_equal(const StepSummary *a, const StepSummary *b)
{
    return a->replicas.value == b->replicas.value && a->replicas.is_percent == b->replicas.is_percent &&
           a->end_condition == b->end_condition && a->duration == b->duration;
}

static bool completed_steps_equal(const GArray *a, const GArray *b)
{
    if (a == b || !a || !b || a->len != b->len)
        return a == b;
    for (guint i = 0; i < a->len; i++)
        if (!step_summary_equal(&g_array_index(a, StepSummary, i), &g_array_index(b, StepSummary, i)))
            return false;
    return true;
}

static void copy_node_loss(void *node_name, void *cause, void *progress)
{
    canary_progress_record_node_loss(progress, node_name, GPOINTER_TO_INT(cause));
}

static void copy_restart_record(void *node_name, void *record, void *progress)
{
    canary_progress_set_restarts(progress, node_name, *(const RestartRecord *)record);
}

static CanaryProgress canary_progress_copy(const CanaryProgress *progress)
{
    CanaryProgress copy = *progress;
    copy.lost_nodes = copy.restarts = NULL;
    atom_ref(copy.selection_key.fingerprint);
    if (progress->completed_steps)
        g_array_ref(progress->completed_steps);
    if (progress->lost_nodes)
        g_hash_table_foreach(progress->lost_nodes, copy_node_loss, &copy);
    if (progress->restarts)
        g_hash_table_foreach(progress->restarts, copy_restart_record, &copy);
    return copy;
}

bool canary_progress_equal(const CanaryProgress *a, const CanaryProgress *b)
{
    return a->step_index == b->step_index && memcmp(&a->bake, &b->bake, sizeof a->bake) == 0 &&
           a->readiness.unready_since == b->readiness.unready_since &&
           a->readiness.flapping_since == b->readiness.flapping_since &&
           a->readiness.flap_count == b->readiness.flap_count && a->first_restart_at == b->first_restart_at &&
           a->last_restart_at == b->last_restart_at && a->selection_key.fingerprint == b->selection_key.fingerprint &&
           a->selection_key.invalidation_count == b->selection_key.invalidation_count &&
           a->failed_check_count == b->failed_check_count &&
           completed_steps_equal(a->completed_steps, b->completed_steps) &&
           tables_equal(a->lost_nodes, b->lost_nodes, g_direct_equal) &&
           tables_equal(a->restarts, b->restarts, restart_records_equal);
}

void canary_progress_clear(CanaryProgress *progress)
{
    g_clear_pointer(&progress->completed_steps, g_array_unref);
    g_clear_pointer(&progress->restarts, g_hash_table_unref);
    canary_progress_clear_node_losses(progress);
    atom_unref(progress->selection_key.fingerprint);
    *progress = (CanaryProgress){0};
}

static void clear_disruption_record(void *record)
{
    atom_unref(((DisruptionRecord *)record)->node_name);
}

GArray *disruption_records_new(void)
{
    GArray *records = g_array_new(FALSE, FALSE, sizeof(DisruptionRecord));
    g_array_set_clear_func(records, clear_disruption_record);
    return records;
}

bool disruption_records_equal(const GArray *a, const GArray *b)
{
    guint count = a ? a->len : 0;
    return count == (b ? b->len : 0) &&
           (a == b || !count || memcmp(a->data, b->data, count * sizeof(DisruptionRecord)) == 0);
}

RevisionState revision_state_copy(const RevisionState *state)
{
    atom_ref(state->update.halt_message);
    return (RevisionState){
        .number = state->number,
        .activated_at = state->activated_at,
        .has_completed = state->has_completed,
        .has_failed_earlier = state->has_failed_earlier,
        .progress = canary_progress_copy(&state->progress),
        .update = state->update,
        .admitted_node_selector = labels_copy(&state->admitted_node_selector),
        .disrupted_nodes = state->disrupted_nodes ? g_array_ref(state->disrupted_nodes) : NULL,
        .active = condition_copy(&state->active),
        .canary = condition_copy(&state->canary),
        .failed = condition_copy(&state->failed),
        .paused = condition_copy(&state->paused),
        .pod_restarting = condition_copy(&state->pod_restarting),
        .pod_cannot_start = condition_copy(&state->pod_cannot_start),
    };
}

bool revision_state_equal(const RevisionState *a, const RevisionState *b)
{
    return a->number == b->number && a->activated_at == b->activated_at && a->has_completed == b->has_completed &&
           a->has_failed_earlier == b->has_failed_earlier && update_progress_equal(&a->update, &b->update) &&
           labels_equal(&a->admitted_node_selector, &b->admitted_node_selector) &&
           canary_progress_equal(&a->progress, &b->progress) &&
           disruption_records_equal(a->disrupted_nodes, b->disrupted_nodes) &&
           condition_equal(&a->active, &b->active) && condition_equal(&a->canary, &b->canary) &&
           condition_equal(&a->failed, &b->failed) && condition_equal(&a->paused, &b->paused) &&
           condition_equal(&a->pod_restarting, &b->pod_restarting) &&
           condition_equal(&a->pod_cannot_start, &b->pod_cannot_start);
}

void revision_state_clear(RevisionState *state)
{
    canary_progress_clear(&state->progress);
    atom_unref(state->update.halt_message);
    labels_clear(&state->admitted_node_selector);
    g_clear_pointer(&state->disrupted_nodes, g_array_unref);
    condition_clear(&state->active);
    condition_clear(&state->canary);
    condition_clear(&state->failed);
    condition_clear(&state->paused);
    condition_clear(&state->pod_restarting);
    condition_clear(&state->pod_cannot_start);
    *state = (RevisionState){0};
}

GPtrArray *node_names_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)atom_unref);
}

bool node_names_equal(const GPtrArray *a, const GPtrArray *b)
{
    guint count = a ? a->len : 0;
    return count == (b ? b->len : 0) && (a == b || !count || memcmp(a->pdata, b->pdata, count * sizeof(Atom)) == 0);
}

void rollout_state_set_canary_nodes(RolloutState *state, GPtrArray *node_names)
{
    g_clear_pointer(&state->canary_nodes, g_ptr_array_unref);
    state->canary_nodes = node_names;
}

static void for_each_atom(const RolloutState *state, void (*visit)(Atom atom))
{
    const RolloutCommands *commands = &state->commands;
    const Atom atoms[] = {
        state->active_revision,   state->canary_revision, state->reported.failed_revision, commands->validate_revision,
        commands->retry_revision, commands->pause_reason, commands->promote_step.revision,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(atoms); i++)
        visit(atoms[i]);
}

static void retain_atom(Atom atom)
{
    atom_ref(atom);
}

RolloutState rollout_state_copy(const RolloutState *state)
{
    RolloutState copy = *state;
    for_each_atom(state, retain_atom);
    copy.canary_nodes = g_ptr_array_ref(state->canary_nodes);
    copy.nodes_selected = condition_copy(&state->nodes_selected);
    return copy;
}

static bool commands_equal(const RolloutCommands *a, const RolloutCommands *b)
{
    return a->validate_revision == b->validate_revision && a->retry_revision == b->retry_revision &&
           a->promote_step.revision == b->promote_step.revision &&
           a->promote_step.step_index == b->promote_step.step_index && a->pause_canary == b->pause_canary &&
           a->unpause_canary == b->unpause_canary && a->pause_reason == b->pause_reason && a->resume == b->resume &&
           a->pause_rolling_update == b->pause_rolling_update && a->freeze == b->freeze;
}

bool rollout_state_equal(const RolloutState *a, const RolloutState *b)
{
    return a->active_revision == b->active_revision && a->canary_revision == b->canary_revision &&
           node_names_equal(a->canary_nodes, b->canary_nodes) &&
           condition_equal(&a->nodes_selected, &b->nodes_selected) && commands_equal(&a->commands, &b->commands);
}

void rollout_state_clear(RolloutState *state)
{
    for_each_atom(state, atom_unref);
    rollout_state_set_canary_nodes(state, NULL);
    condition_clear(&state->nodes_selected);
    *state = (RolloutState){0};
}
