/* An EDS's table of nodes. An event marks one row dirty. A refresh classifies the dirty rows, and maintains the
 * counters and an ordered queue for each operation. Decisions read those, and do not iterate over the table. */
#pragma once

#include "strategy/nodes/classify.h"

typedef struct {
    GHashTable *rows;              /* node name to NodeState */
    RevisionAssignment assignment; /* no row is classified while it has no active revision */
    GPtrArray *canary_nodes;       /* node names; never NULL */
    int counters[BUDGET_CLASS_COUNT][COUNTER_COUNT];
    Time last_progress_at;
    Time started_at; /* of the first reconcile; 0 until then */

    /* Set by watch events, and reset by the stage that persists them. */
    int updated_loss_count, outdated_loss_count; /* nodes that were deleted other than gracefully, by LossKind */
    bool canary_node_replaced;                   /* a new Node has taken the name of a canary node */

    /* For callers that cache a result. Each is incremented on a change, and starts at 1. */
    unsigned node_generation;          /* of any Node */
    unsigned canary_labels_generation; /* of `canary_nodes`, or of their labels */
    unsigned canary_status_generation; /* of the classification of a canary node */

    GTree *queues[BUDGET_CLASS_COUNT][NODE_OP_COUNT];
    GTree *lists[COUNTER_COUNT];
    GTree *by_expiry;
    GPtrArray *dirty_rows;
    GHashTable *pod_counts_by_owner; /* owner uid to a count */
} NodeTable;

void node_table_init(NodeTable *table);
void node_table_clear(NodeTable *table);

void node_table_put_node(NodeTable *table, const Node *node);
void node_table_remove_node(NodeTable *table, const Node *node);
void node_table_put_pod(NodeTable *table, const Pod *pod);
void node_table_remove_pod(NodeTable *table, const Pod *pod);

/* Takes a reference to `node_names`. */
void node_table_set_canary_nodes(NodeTable *table, GPtrArray *node_names);

/* Returns true if `assignment` differs from the current one. */
bool node_table_set_assignment(NodeTable *table, const RevisionAssignment *assignment);

/* Call before freeing or changing anything that the assignment points to. */
void node_table_reset_assignment(NodeTable *table);

/* Ends the backoff of each node whose last write was rejected. Call for a new spec, which may be the fix. */
void node_table_clear_rejections(NodeTable *table);

/* Returns the row for `name`, which it creates if necessary and marks dirty. */
NodeState *node_table_get_for_update(NodeTable *table, Atom name);

void node_table_mark_dirty(NodeTable *table, NodeState *state);
void node_table_refresh(NodeTable *table, Time now, uint64_t pods_version);

NodeState *node_table_find(const NodeTable *table, Atom name);
int node_table_count_owned_pods(const NodeTable *table, const Revision *revision);

/* Returns the canary's Nodes that exist. The caller frees the array. */
GPtrArray *node_table_list_canary_nodes(const NodeTable *table);

/* The functions below reflect the last refresh. */

/* Sums `counter` over the budget classes. */
int node_table_count(const NodeTable *table, NodeCounter counter);

/* Returns the head of a queue, or NULL. A queue is ordered by topology domain, then retries first, then by name. */
NodeState *node_table_peek(const NodeTable *table, BudgetClass budget_class, NodeOperationType operation);

/* Appends up to `max_count` rows from the head of a queue to `rows`. */
void node_table_list_queue(const NodeTable *table, BudgetClass budget_class, NodeOperationType operation, int max_count,
                           GPtrArray *rows);

/* Returns true if a node in an earlier topology domain than `state` is still outdated or unavailable. */
bool node_table_has_earlier_domain(const NodeTable *table, const NodeState *state);

Time node_table_get_next_expiry(const NodeTable *table);

/* Returns "n1, n2, n3 and 40 more" for a listed counter. The caller frees it. */
char *node_table_format_names(const NodeTable *table, NodeCounter counter);

/* NOLINTBEGIN(bugprone-macro-parentheses): `state` is a name being declared */

/* Iterates over every row, in no particular order. */
#define node_table_for_each(table, state)                                                                             \
    for (GHashTableIter iter_, *once_ = (g_hash_table_iter_init(&iter_, (table)->rows), &iter_); once_; once_ = NULL) \
        for (NodeState * state; g_hash_table_iter_next(&iter_, NULL, (void **)&(state));)

/* Iterates over the rows of a listed counter, by name. */
#define node_table_for_each_listed(table, counter, state)                                       \
    for (GTreeNode *entry_ = g_tree_node_first((table)->lists[counter]); entry_; entry_ = NULL) \
        for (const NodeState *state; entry_ && ((state) = g_tree_node_key(entry_)); entry_ = g_tree_node_next(entry_))

/* NOLINTEND(bugprone-macro-parentheses) */
