/* Infers a node's installed GPUs. The allocatable count is not enough: it is 0 unless a device plugin is running, and
 * that plugin may be the pod that is being placed. */
#pragma once

#include "model/node.h"

#define GPU_COUNT_UNKNOWN INT64_MAX /* satisfies every minimum */

/* Returns the highest count in the capacity, the allocatable resources and the well-known labels of `node`. Returns
 * GPU_COUNT_UNKNOWN if they show that the node has GPUs, but not how many. */
int64_t node_get_installed_gpu_count(const Node *node);
