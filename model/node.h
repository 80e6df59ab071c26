/* The cached fields of a Node. Records are reference-counted, and immutable once shared. */
#pragma once

#include "model/labels.h"
#include "model/time.h"

typedef enum { TAINT_PREFER_NO_SCHEDULE, TAINT_NO_SCHEDULE, TAINT_NO_EXECUTE } TaintEffect;

typedef struct {
    Atom key, value; /* an absent value is "" */
    TaintEffect effect;
} Taint;

typedef struct {
    Atom name;
    Labels labels;
    Labels annotations; /* only keys that start with NODE_RESOURCES_PREFIX */
    Taint *taints;
    size_t taint_count;
    Time created_at;
    Time ready_changed_at;                      /* lastTransitionTime of the Ready condition */
    int64_t cpu_milli, memory_bytes, gpu_count; /* allocatable */
    int64_t gpu_capacity;      /* includes unhealthy GPUs; 0 once the device plugin has been down for 5 minutes */
    bool has_gpu_resource;     /* its capacity or allocatable has a GPU resource name, with any count */
    bool has_partitioned_gpus; /* one of those names is for MIG devices or time slices */
    bool ready, cordoned, deleting;
    bool unreachable;         /* the Ready condition is Unknown */
    bool under_pressure;      /* MemoryPressure, DiskPressure or PIDPressure is True */
    bool network_unavailable; /* NetworkUnavailable is True */
} Node;

Node *node_new(void);
const Node *node_ref(const Node *node);
void node_unref(const Node *node); /* accepts NULL */

/* Compares every cached field. A kubelet heartbeat changes none of them. */
bool node_equal(const Node *a, const Node *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, node_unref)
