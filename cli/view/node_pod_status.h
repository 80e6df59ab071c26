/* The state of a revision's pod on each node that should run it. Performs no I/O. */
#pragma once

#include "strategy/canary/policy.h"

/* All pointers are borrowed. */
typedef struct {
    const char *node_name;
    const Pod *pod;               /* NULL if the node has no pod of the revision */
    const Node *node;             /* NULL until node_pod_statuses_set_nodes finds it */
    CanaryNodeStatus node_status; /* CANARY_NODE_HEALTHY until node_pod_statuses_evaluate_nodes is called */
} NodePodStatus;

/* Returns an array with a NodePodStatus for each of `node_names` or, if that is NULL, for each node that has one of
 * `pods`. Unready entries come first, and within each group those whose pod has an error. Ties are sorted by node name.
 */
GArray *node_pod_statuses_new(const GPtrArray *node_names, const GPtrArray *pods);

/* Returns the node names, which are borrowed. The caller owns the array. */
GPtrArray *node_pod_statuses_list_node_names(const GArray *statuses);

/* `nodes` maps node names to Nodes, and must outlive `statuses`. */
void node_pod_statuses_set_nodes(GArray *statuses, GHashTable *nodes);

/* Sets each `node_status` as the controller does, and sorts again. An entry without a `node` counts as deleted. */
void node_pod_statuses_evaluate_nodes(GArray *statuses, const CanaryPosition *position, const Placement *placement);

int node_pod_statuses_count_unready(const GArray *statuses);

/* Returns up to 3 labels that are on every unready node and on no ready node, as "a=b, c=d". The caller frees the
 * result. */
char *node_pod_statuses_format_unready_labels(const GArray *statuses);

/* Returns a description such as "CrashLoopBackOff, exit 1, 4 restarts, container main: back-off 40s". It contains
 * untrusted text, and is not escaped. The caller frees it. */
char *node_pod_status_format(const NodePodStatus *status);
