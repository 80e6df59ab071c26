/* Summaries that visit every pod in the node table. They are needed only while the roles are changing or missing. */
#pragma once

#include "strategy/nodes/node_table.h"
#include "strategy/revision/roles.h"

/* Requires that `table` has the EDS's persisted canary nodes. */
PodSummary pod_summary_compute(const NodeTable *table, const Eds *eds, const Revision *revision);

/* Counts the nodes with a pod and with a Ready pod, for use when no node is classified. */
PodCounts pod_summary_count_nodes(const NodeTable *table);
