#include "strategy/nodes/node_table.h"

#include "strategy/nodes/expectations.h"

#include <string.h>

#define MAX_FORMATTED_NAMES 3

/* Orders bytewise, with a missing domain last. */
static int compare_domains(const NodeState *a, const NodeState *b)
{
    Atom left = a->classification.topology_domain;
    Atom right = b->classification.topology_domain;
    if (left == right)
        return 0;
    return left && right ? strcmp(left, right) : (left ? -1 : 1);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const NodeState *)a)->name, ((const NodeState *)b)->name);
}

static int compare_queue_positions(const void *left, const void *right)
{
    const NodeState *a = left, *b = right;
    return compare_domains(a, b) ?: b->classification.is_retry - a->classification.is_retry ?: compare_names(a, b);
}

static int compare_expiry_times(const void *a, const void *b)
{
    Time left = ((const NodeState *)a)->classification.expires_at;
    Time right = ((const NodeState *)b)->classification.expires_at;
    return (left > right) - (left < right) ?: compare_names(a, b);
}

static NodeState *get_first_row(GTree *tree)
{
    GTreeNode *first = g_tree_node_first(tree);
    return first ? g_tree_node_key(first) : NULL;
}

void node_table_init(NodeTable *table)
{
    *table = (NodeTable){
        .rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)node_state_free),
        .canary_nodes = node_names_new(),
        .node_generation = 1,
        .canary_labels_generation = 1,
        .canary_status_generation = 1,
        .by_expiry = g_tree_new(compare_expiry_times),
        .dirty_rows = g_ptr_array_new(),
        .pod_counts_by_owner = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, NULL),
    };
    for (int budget_class = 0; budget_class < BUDGET_CLASS_COUNT; budget_class++)
        for (int operation = NODE_OP_WAIT; operation < NODE_OP_COUNT; operation++)
            table->queues[budget_class][operation] = g_tree_new(compare_queue_positions);
    for (int counter = COUNTER_FIRST_LISTED; counter < COUNTER_COUNT; counter++)
        table->lists[counter] = g_tree_new(compare_names);
}

void node_table_clear(NodeTable *table)
{
    for (int counter = COUNTER_FIRST_LISTED; counter < COUNTER_COUNT; counter++)
        g_tree_unref(table->lists[counter]);
    for (int budget_class = 0; budget_class < BUDGET_CLASS_COUNT; budget_class++)
        for (int operation = NODE_OP_WAIT; operation < NODE_OP_COUNT; operation++)
            g_tree_unref(table->queues[budget_class][operation]);
    g_tree_unref(table->by_expiry);
    g_ptr_array_unref(table->dirty_rows);
    g_hash_table_unref(table->pod_counts_by_owner);
    g_hash_table_unref(table->rows);
    g_ptr_array_unref(table->canary_nodes);
}

static void update_tree(GTree *tree, NodeState *state, int delta)
{
    if (delta > 0)
        g_tree_insert(tree, state, state);
    else
        g_tree_remove(tree, state);
}

/* Adds a row to the counters and queues if `delta` is 1, or removes it if `delta` is -1. */
static void update_indexes(NodeTable *table, NodeState *state, int delta)
{
    const NodeClassification *classification = &state->classification;
    for (NodeCounterSet remaining = state->counters; remaining; remaining &= remaining - 1) {
        int counter = __builtin_ctzll(remaining);
        table->counters[classification->budget_class][counter] += delta;
        if (counter >= COUNTER_FIRST_LISTED)
            update_tree(table->lists[counter], state, delta);
    }
    table->canary_status_generation += classification->budget_class == BUDGET_CANARY;
    if (classification->operation.type != NODE_OP_NONE)
        update_tree(table->queues[classification->budget_class][classification->operation.type], state, delta);
    if (classification->expires_at)
        update_tree(table->by_expiry, state, delta);
    Revision *revision = classification->counted_revision;
    if (revision) {
        revision->has_created_pods = true;
        revision->pod_counts.current += delta;
        revision->pod_counts.ready += delta * (classification->revision_readiness >= READINESS_READY);
        revision->pod_counts.available += delta * (classification->revision_readiness == READINESS_AVAILABLE);
    }
}

static void set_classification(NodeTable *table, NodeState *state, const NodeClassification *classification)
{
    update_indexes(table, state, -1);
    atom_ref(classification->topology_domain);
    atom_unref(state->classification.topology_domain);
    state->classification = *classification;
    state->counters = counters_from_classification(classification);
    update_indexes(table, state, 1);
}

void node_table_mark_dirty(NodeTable *table, NodeState *state)
{
    if (!state->is_dirty)
        g_ptr_array_add(table->dirty_rows, state);
    state->is_dirty = true;
}

NodeState *node_table_find(const NodeTable *table, Atom name)
{
    return g_hash_table_lookup(table->rows, name);
}

NodeState *node_table_get_for_update(NodeTable *table, Atom name)
{
    NodeState *state = node_table_find(table, name);
    if (!state) {
        state = node_state_new(name);
        g_hash_table_insert(table->rows, (void *)name, state);
    }
    node_table_mark_dirty(table, state);
    return state;
}

static void count_loss(NodeTable *table, NodeState *state)
{
    if (!state->is_removed_gracefully) {
        table->updated_loss_count += state->loss_kind == LOSS_OF_UPDATED_NODE;
        table->outdated_loss_count += state->loss_kind == LOSS_OF_OUTDATED_NODE;
    }
    state->loss_kind = LOSS_IGNORED;
}

void node_table_put_node(NodeTable *table, const Node *node)
{
    NodeState *state = node_table_get_for_update(table, node->name);
    const Node *previous = state->node ?: state->deleted_node;
    bool is_same_node = state->node && state->node->created_at == node->created_at;
    if (previous && !is_same_node) {
        table->canary_node_replaced |= state->is_canary && !state->is_removed_gracefully;
        count_loss(table, state); /* a relist can show a new Node without the deletion of the previous one */
    }
    if (state->is_canary && !(is_same_node && labels_equal(&state->node->labels, &node->labels)))
        table->canary_labels_generation++;
    node_state_put_node(state, node, table->started_at);
    table->node_generation++;
}

void node_table_remove_node(NodeTable *table, const Node *node)
{
    NodeState *state = node_table_get_for_update(table, node->name);
    node_state_put_node(state, node, table->started_at);
    state->deleted_node = g_steal_pointer(&state->node);
    count_loss(table, state);
    table->node_generation++;
}

static void update_owner_count(NodeTable *table, Atom owner_uid, int delta)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(table->pod_counts_by_owner, owner_uid)) + delta;
    if (count)
        g_hash_table_insert(table->pod_counts_by_owner, (void *)atom_ref(owner_uid), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(table->pod_counts_by_owner, owner_uid);
}

int node_table_count_owned_pods(const NodeTable *table, const Revision *revision)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table->pod_counts_by_owner, revision->uid));
}

void node_table_put_pod(NodeTable *table, const Pod *pod)
{
    if (!pod->node)
        return;
    NodeState *state = node_table_get_for_update(table, pod->node);
    const TrackedPod *previous = node_state_find_pod(state, pod->uid);
    if (!previous || previous->pod->owner_uid != pod->owner_uid) {
        if (previous)
            update_owner_count(table, previous->pod->owner_uid, -1);
        update_owner_count(table, pod->owner_uid, 1);
    }
    TrackedPod *tracked = node_state_put_pod(state, pod, table->started_at);
    if (expectations_include_creation(state, pod))
        tracked->creation_key = state->creation_key;
    expectations_observe_pod(state, pod, false);
}

void node_table_remove_pod(NodeTable *table, const Pod *pod)
{
    if (!pod->node)
        return;
    NodeState *state = node_table_get_for_update(table, pod->node);
    expectations_observe_pod(state, pod, true);
    /* A creation that may be repeated must keep its name. */
    if (pod_is_terminating(pod) && state->expected_write.type != EXPECT_CREATION &&
        state->unconfirmed_write.type != EXPECT_CREATION)
        state->pod_name_seed = g_str_hash(pod->uid);
    const TrackedPod *tracked = node_state_find_pod(state, pod->uid);
    if (tracked)
        update_owner_count(table, tracked->pod->owner_uid, -1);
    node_state_remove_pod(state, pod->uid);
}

static void set_canary_flags(NodeTable *table, const GPtrArray *node_names, bool is_canary)
{
    for (guint i = 0; i < node_names->len; i++)
        node_table_get_for_update(table, node_names->pdata[i])->is_canary = is_canary;
}

void node_table_set_canary_nodes(NodeTable *table, GPtrArray *node_names)
{
    g_autoptr(GPtrArray) previous = table->canary_nodes;
    table->canary_nodes = g_ptr_array_ref(node_names);
    if (node_names_equal(previous, node_names))
        return;
    set_canary_flags(table, previous, false);
    set_canary_flags(table, node_names, true);
    table->canary_labels_generation++;
}

GPtrArray *node_table_list_canary_nodes(const NodeTable *table)
{
    GPtrArray *nodes = g_ptr_array_new();
    for (guint i = 0; i < table->canary_nodes->len; i++) {
        const NodeState *state = node_table_find(table, table->canary_nodes->pdata[i]);
        if (state->node)
            g_ptr_array_add(nodes, (void *)state->node);
    }
    return nodes;
}

void node_table_reset_assignment(NodeTable *table)
{
    if (!table->assignment.active)
        return;
    node_table_for_each (table, state) {
        set_classification(table, state, &(NodeClassification){0});
        node_table_mark_dirty(table, state);
    }
    table->assignment = (RevisionAssignment){0};
    table->last_progress_at = 0;
}

bool node_table_set_assignment(NodeTable *table, const RevisionAssignment *assignment)
{
    if (assignment_equal(&table->assignment, assignment))
        return false;
    node_table_reset_assignment(table);
    table->assignment = *assignment;
    return true;
}

void node_table_clear_rejections(NodeTable *table)
{
    node_table_for_each (table, state) {
        if (state->request.last_error) {
            pending_request_clear_failure(&state->request);
            state->adoption_rejected = false;
            node_table_mark_dirty(table, state);
        }
    }
}

static bool is_row_unused(const NodeState *state)
{
    return !state->node && !state->pods && !state->is_canary && !state->disruption.owner_uid &&
           state->expected_write.type == EXPECT_NOTHING;
}

/* Progress is a node's first available pod of a revision, or of a later update of its resource overrides. The
 * first pod of a node that joins does not count. */
static void record_progress(NodeTable *table, NodeState *state, Time now)
{
    const RevisionAssignment *assignment = &table->assignment;
    const Revision *newest = assignment->canary ?: assignment->active;
    bool is_new_update = !assignment->canary && assignment->update_started_at != NEVER &&
                         state->progress_at < assignment->update_started_at;
    if (state->classification.has_newest_pod && (state->progress_revision_uid != newest->uid || is_new_update)) {
        /* A pod that was already available is progress only as of the time that it became Ready. */
        Time ready_at = 0;
        for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next)
            ready_at = MAX(ready_at, tracked->pod->ready ? tracked->ready_changed_at : 0);
        bool has_joined =
            !assignment->canary && state->first_seen_at > assignment->activated_at && !state->disruption.owner_uid;
        state->progress_at = has_joined ? 0 : MIN(ready_at + assignment->eds->strategy->min_ready_duration, now);
        atom_assign(&state->progress_revision_uid, newest->uid);
    }
    if (state->progress_revision_uid == newest->uid)
        table->last_progress_at = MAX(table->last_progress_at, state->progress_at);
}

/* Keeps what later classifications need from this one. */
static void update_row_history(NodeState *state, Time now)
{
    const NodeClassification *classification = &state->classification;
    state->outage_since = classification->outage > OUTAGE_NONE ? state->outage_since ?: now : 0;

    if (state->node) {
        state->loss_kind = classification->loss_kind;
        state->was_canary_ready = classification->canary_pod_status >= CANARY_POD_READY;
    }
}

static void refresh_row(NodeTable *table, NodeState *state, Time now, uint64_t pods_version)
{
    expectations_expire(state, now, pods_version);
    state->is_dirty = false;
    if (is_row_unused(state)) {
        update_indexes(table, state, -1);
        g_hash_table_remove(table->rows, state->name);
        return;
    }
    node_state_stamp_times(state, now);
    NodeClassification classification = classify_node(&table->assignment, state, now);
    /* The first available pod ends the exemption of a joining node, which changes the class of an unhealthy one. */
    if (classification.readiness == READINESS_AVAILABLE && !state->has_had_available_pod) {
        state->has_had_available_pod = true;
        if (state->unhealthy_since)
            classification = classify_node(&table->assignment, state, now);
    }
    if (classification.record_status == RECORD_OBSOLETE && !state->disruption.is_resolved) {
        state->disruption.is_resolved = true;
        classification = classify_node(&table->assignment, state, now);
    }
    set_classification(table, state, &classification);
    record_progress(table, state, now);
    update_row_history(state, now);
}

void node_table_refresh(NodeTable *table, Time now, uint64_t pods_version)
{
    for (GTreeNode *entry = g_tree_node_first(table->by_expiry); entry; entry = g_tree_node_next(entry)) {
        NodeState *state = g_tree_node_key(entry);
        if (state->classification.expires_at > now)
            break;
        node_table_mark_dirty(table, state);
    }
    /* Without an assignment, unused rows are removed and the others stay dirty. */
    for (unsigned i = table->dirty_rows->len; i-- > 0;)
        if (table->assignment.active || is_row_unused(table->dirty_rows->pdata[i]))
            refresh_row(table, g_ptr_array_steal_index_fast(table->dirty_rows, i), now, pods_version);
        else
            node_state_stamp_times(table->dirty_rows->pdata[i], now);
}

int node_table_count(const NodeTable *table, NodeCounter counter)
{
    int count = 0;
    for (int budget_class = 0; budget_class < BUDGET_CLASS_COUNT; budget_class++)
        count += table->counters[budget_class][counter];
    return count;
}

void node_table_list_queue(const NodeTable *table, BudgetClass budget_class, NodeOperationType operation, int max_count,
                           GPtrArray *rows)
{
    GTreeNode *entry = g_tree_node_first(table->queues[budget_class][operation]);
    for (int i = 0; entry && i < max_count; i++, entry = g_tree_node_next(entry))
        g_ptr_array_add(rows, g_tree_node_key(entry));
}

NodeState *node_table_peek(const NodeTable *table, BudgetClass budget_class, NodeOperationType operation)
{
    return get_first_row(table->queues[budget_class][operation]);
}

bool node_table_has_earlier_domain(const NodeTable *table, const NodeState *state)
{
    if (!table->assignment.eds->strategy->topology_key)
        return false;
    for (NodeOperationType operation = NODE_OP_WAIT; operation < NODE_OP_COUNT; operation++) {
        const NodeState *head = node_table_peek(table, BUDGET_ROLLING_UPDATE, operation);
        if (head && compare_domains(head, state) < 0)
            return true;
    }
    return false;
}

Time node_table_get_next_expiry(const NodeTable *table)
{
    const NodeState *state = get_first_row(table->by_expiry);
    return state ? state->classification.expires_at : NEVER;
}

char *node_table_format_names(const NodeTable *table, NodeCounter counter)
{
    GString *text = g_string_new("");
    int count = 0;
    node_table_for_each_listed (table, counter, state) {
        if (count == MAX_FORMATTED_NAMES) {
            g_string_append_printf(text, " and %d more", node_table_count(table, counter) - count);
            break;
        }
        g_string_append_printf(text, "%s%s", count++ ? ", " : "", state->name);
    }
    return g_string_free(text, FALSE);
}
