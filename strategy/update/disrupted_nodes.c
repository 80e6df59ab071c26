#include "strategy/update/disrupted_nodes.h"

#include <string.h>

#define MAX_LIST_SIZE (96 * 1024) /* bytes; an object's annotations are limited to 256 KiB in total */
#define RECORD_OVERHEAD 17        /* bytes in addition to the node's name */
#define CLEANUP_INTERVAL (10 * SECOND)

void disrupted_nodes_init(DisruptedNodes *disrupted)
{
    disrupted->applied_lists =
        g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, (GDestroyNotify)g_array_unref);
    disrupted->recorded_rows = g_hash_table_new(NULL, NULL);
    disrupted->additions = g_array_new(FALSE, FALSE, sizeof(DisruptionRecord));
}

void disrupted_nodes_clear(DisruptedNodes *disrupted)
{
    g_hash_table_unref(disrupted->applied_lists);
    g_hash_table_unref(disrupted->recorded_rows);
    g_array_unref(disrupted->additions);
}

static bool row_has_record(const NodeState *state, const Revision *owner, const DisruptionRecord *record)
{
    const NodeDisruption *current = &state->disruption;
    return current->owner_uid == owner->uid && current->node_created_at == record->node_created_at &&
           current->type == record->type && current->previous_health == record->previous_health;
}

/* Returns true if a list has changed since the last call. */
static bool update_applied_lists(DisruptedNodes *disrupted, const Eds *eds)
{
    bool has_changed = false, is_identical = true;
    guint list_count = 0;
    eds_for_each_revision (eds, revision) {
        const GArray *records = revision->persisted.disrupted_nodes;
        const GArray *applied = g_hash_table_lookup(disrupted->applied_lists, revision->uid);
        list_count += records != NULL;
        is_identical &= records == applied;
        has_changed |= !disruption_records_equal(records, applied);
    }
    has_changed |= list_count != g_hash_table_size(disrupted->applied_lists);
    if (is_identical && !has_changed)
        return false;
    g_hash_table_remove_all(disrupted->applied_lists);
    eds_for_each_revision (eds, revision)
        if (revision->persisted.disrupted_nodes)
            g_hash_table_insert(disrupted->applied_lists, (void *)atom_ref(revision->uid),
                                g_array_ref(revision->persisted.disrupted_nodes));
    return has_changed;
}

/* Returns true if the node of `record` was deleted while no controller was running, after its pod was replaced. */
static bool was_lost_before_start(const NodeState *state, const Revision *owner, const DisruptionRecord *record)
{
    bool is_same_node = state->node && state->node->created_at == record->node_created_at;
    if (is_same_node || record->type == DISRUPTION_ROLLBACK || record->previous_health != NODE_HEALTHY)
        return false;
    for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next)
        if (!revision_matches_pod(owner, tracked->pod) && !pod_is_terminating(tracked->pod))
            return false;
    return true;
}

static void apply_records(DisruptedNodes *disrupted, NodeTable *nodes, const Revision *owner)
{
    const GArray *records = owner ? owner->persisted.disrupted_nodes : NULL;
    for (guint i = 0; records && i < records->len; i++) {
        const DisruptionRecord *record = &g_array_index(records, DisruptionRecord, i);
        NodeState *state =
            node_table_find(nodes, record->node_name) ?: node_table_get_for_update(nodes, record->node_name);
        if (!g_hash_table_add(disrupted->recorded_rows, state)) {
            disrupted->has_duplicates = true;
            continue;
        }
        if (row_has_record(state, owner, record))
            continue;
        if (!disrupted->is_initialized && owner == nodes->assignment.active)
            nodes->updated_loss_count += was_lost_before_start(state, owner, record);
        atom_unref(state->disruption.owner_uid);
        state->disruption =
            (NodeDisruption){atom_ref(owner->uid), record->node_created_at, record->type, record->previous_health};
        node_table_mark_dirty(nodes, state);
    }
}

void disrupted_nodes_restore(DisruptedNodes *disrupted, ReconcileContext *context)
{
    const RevisionRoles *roles = &context->roles.desired;
    if (update_applied_lists(disrupted, context->eds)) {
        g_autoptr(GHashTable) previous_rows = disrupted->recorded_rows;
        disrupted->recorded_rows = g_hash_table_new(NULL, NULL);
        disrupted->has_duplicates = false;
        disrupted->changed_at = context->now;
        /* If a node has two records, that of the later update applies. */
        apply_records(disrupted, context->nodes, roles->canary);
        apply_records(disrupted, context->nodes, roles->active);
        eds_for_each_revision (context->eds, revision)
            if (revision != roles->canary && revision != roles->active)
                apply_records(disrupted, context->nodes, revision);

        GHashTableIter iter;
        void *row;
        for (g_hash_table_iter_init(&iter, previous_rows); g_hash_table_iter_next(&iter, &row, NULL);) {
            if (!g_hash_table_contains(disrupted->recorded_rows, row)) {
                atom_assign(&((NodeState *)row)->disruption.owner_uid, NULL);
                node_table_mark_dirty(context->nodes, row);
            }
        }
    }
    disrupted->is_initialized = true;
}

static Revision *get_owner(const ReconcileContext *context, const NodeState *state)
{
    const RevisionRoles *roles = &context->roles.desired;
    return state->classification.budget_class == BUDGET_CANARY ? roles->canary : roles->active;
}

static DisruptionRecord build_record(const NodeState *state)
{
    const NodeClassification *node = &state->classification;
    DisruptionRecord record = {state->name, state->node->created_at, DISRUPTION_UPDATE, node_get_health(state->node)};
    if (node->budget_class == BUDGET_ROLLBACK)
        record.type = DISRUPTION_ROLLBACK;
    else if (node->operation.type == NODE_OP_REPLACE_UNAVAILABLE_POD)
        record.type = DISRUPTION_UNAVAILABLE_POD;
    /* A node that an earlier update has degraded must still recover. */
    if (node->record_status == RECORD_ACTIVE)
        record.previous_health = MIN(record.previous_health, state->disruption.previous_health);
    return record;
}

bool disrupted_nodes_is_recorded(const ReconcileContext *context, const NodeState *state)
{
    DisruptionRecord record = build_record(state);
    return row_has_record(state, get_owner(context, state), &record);
}

void disrupted_nodes_reserve(DisruptedNodes *disrupted, const NodeState *state)
{
    DisruptionRecord record = build_record(state);
    g_array_append_val(disrupted->additions, record);
}

/* Returns the size of the encoded record. */
static size_t append_record(GArray *records, const DisruptionRecord *record)
{
    atom_ref(record->node_name);
    g_array_append_vals(records, record, 1);
    return strlen(record->node_name) + RECORD_OVERHEAD;
}

typedef bool RowFilter(const NodeState *state);

/* Sets the desired list of `owner`: its persisted records whose rows pass `keep`, then as many of its `additions` as
 * fit. An addition replaces a record of the same node. */
static void rewrite_list(const ReconcileContext *context, Revision *owner, RowFilter *keep, const GArray *additions)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    for (guint i = 0; additions && i < additions->len; i++) {
        DisruptionRecord *record = &g_array_index(additions, DisruptionRecord, i);
        if (get_owner(context, node_table_find(context->nodes, record->node_name)) == owner)
            g_hash_table_insert(added, (void *)record->node_name, record);
    }
    const GArray *persisted = owner->persisted.disrupted_nodes;
    GArray *records = disruption_records_new();
    size_t size = 0;
    for (guint i = 0; persisted && i < persisted->len; i++) {
        const DisruptionRecord *record = &g_array_index(persisted, DisruptionRecord, i);
        const NodeState *state = node_table_find(context->nodes, record->node_name);
        const DisruptionRecord *replacement = g_hash_table_lookup(added, record->node_name);
        g_hash_table_remove(added, record->node_name);
        if (replacement || (row_has_record(state, owner, record) && keep(state)))
            size += append_record(records, replacement ?: record);
    }
    for (guint i = 0; additions && i < additions->len && size < MAX_LIST_SIZE; i++) {
        const DisruptionRecord *record = &g_array_index(additions, DisruptionRecord, i);
        if (g_hash_table_remove(added, record->node_name))
            size += append_record(records, record);
    }
    g_clear_pointer(&owner->desired.disrupted_nodes, g_array_unref);
    owner->desired.disrupted_nodes = records;
}

static bool is_record_current(const NodeState *state)
{
    return state->classification.record_status != RECORD_OBSOLETE;
}

/* While pods are being replaced, obsolete records wait for the next write, so that a batch costs one. */
static bool is_cleanup_due(const DisruptedNodes *disrupted, ReconcileContext *context)
{
    if (!node_table_count(context->nodes, COUNTER_OBSOLETE_RECORD) && !disrupted->has_duplicates)
        return false;
    bool is_idle =
        node_table_count(context->nodes, COUNTER_OBSOLETE_RECORD) == (int)g_hash_table_size(disrupted->recorded_rows) &&
        !node_table_count(context->nodes, COUNTER_OUTDATED);
    return is_idle || revision_is_dirty(context->roles.desired.active) ||
           context_has_reached(context, disrupted->changed_at + CLEANUP_INTERVAL);
}

void disrupted_nodes_record(DisruptedNodes *disrupted, ReconcileContext *context)
{
    node_table_for_each_listed (context->nodes, COUNTER_NEEDS_FAILURE_RECORD, state) {
        DisruptionRecord record = {state->name, state->node->created_at, DISRUPTION_NODE_FAILURE, NODE_HEALTHY};
        g_array_append_val(disrupted->additions, record);
    }
    if (disrupted->additions->len || is_cleanup_due(disrupted, context))
        eds_for_each_revision (context->eds, revision)
            if (!revision->deleting)
                rewrite_list(context, revision, is_record_current, disrupted->additions);
    g_array_set_size(disrupted->additions, 0);
}

static bool is_not_blocked(const NodeState *state)
{
    UnavailableCause cause = state->classification.unavailable_cause;
    return cause != UNAVAILABLE_NODE_DEGRADED && cause != UNAVAILABLE_DISRUPTED_INELIGIBLE;
}

bool disrupted_nodes_release_blocked(ReconcileContext *context)
{
    bool has_released = false;
    eds_for_each_revision (context->eds, revision) {
        if (!revision->deleting)
            rewrite_list(context, revision, is_not_blocked, NULL);
        has_released |=
            !disruption_records_equal(revision->persisted.disrupted_nodes, revision->desired.disrupted_nodes);
    }
    return has_released;
}
