/* Reads the allocatable resources of the canary nodes, and the requests of the pods on them, from the cluster. */
#pragma once

#include "cli/plan/input.h"

enum { MAX_USAGE_NODE_COUNT = 50 };

/* Returns a new JSON object that maps each of the first MAX_USAGE_NODE_COUNT of `nodes` (Node) to an object with the
 * resource lists USAGE_*. Omits a node that cannot be read, and sets `err` to the first such error. */
json_t *node_usage_fetch(BlockingClient *client, const PlanInput *input, const GPtrArray *nodes, GError **err);

#define USAGE_ALLOCATABLE "allocatable"
#define USAGE_OTHER_PODS "otherPods"
#define USAGE_WORKLOAD_PODS "workloadPods"
