/* Record, then disrupt: a node's pod is replaced only after a revision has persisted the node in `disrupted_nodes`.
 * The record counts against the budget until the node has an available pod, and is as healthy as before. So neither a
 * restart, a newer template nor a change to the node can refund the budget. nodes/disruption.c interprets a record. */
#pragma once

#include "strategy/context.h"

typedef struct {
    GHashTable *applied_lists; /* revision uid to the persisted GArray that the node table reflects */
    GHashTable *recorded_rows; /* the set of NodeState that have a record */
    GArray *additions;         /* the DisruptionRecords that this reconcile has reserved; their names are borrowed */
    bool has_duplicates;       /* two revisions have a record for one node */
    bool is_initialized;
    Time changed_at;
} DisruptedNodes;

void disrupted_nodes_init(DisruptedNodes *disrupted);
void disrupted_nodes_clear(DisruptedNodes *disrupted);

/* Applies the persisted records of every revision to the node table. */
void disrupted_nodes_restore(DisruptedNodes *disrupted, ReconcileContext *context);

/* Returns true if the record that the node's operation needs is persisted. */
bool disrupted_nodes_is_recorded(const ReconcileContext *context, const NodeState *state);

/* Queues the record that the node's operation needs, for disrupted_nodes_record. */
void disrupted_nodes_reserve(DisruptedNodes *disrupted, const NodeState *state);

/* Adds the queued records, and those of updated nodes that have failed, to the desired state. Removes obsolete records
 * when a write is due. */
void disrupted_nodes_record(DisruptedNodes *disrupted, ReconcileContext *context);

/* Removes the records of nodes that are unhealthy or ineligible. Returns true if there were any. */
bool disrupted_nodes_release_blocked(ReconcileContext *context);
