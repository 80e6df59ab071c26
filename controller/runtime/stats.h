/* The controller's counters and gauges, for /metrics and /readyz. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool has_synced;      /* every informer that a reconcile depends on has synced */
    unsigned queue_depth; /* EDSs waiting for a reconcile */
    uint64_t reconcile_count;
    uint64_t reconcile_error_count; /* reconciles that reported ReconcileError */
    uint64_t created_pod_count, deleted_pod_count;
} ControllerStats;
