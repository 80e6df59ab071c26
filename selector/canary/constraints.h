/* The fields of spec.strategy.canary that constrain which nodes are selected. */
#pragma once

#include "selector/match/placement.h"

/* Reference-counted, and immutable once parsed: another thread may be reading it. */
typedef struct CanaryConstraints CanaryConstraints;

#define CANARY_CONSTRAINT_FIELDS                                                                                     \
    "nodeSelector", "nodeProfile", "affinity", "nodeAntiAffinityKeys", "nodeAntiAffinityPolicy", "nodeCoverageKeys", \
        "maxReplicas"

/* Parses CANARY_CONSTRAINT_FIELDS from `canary`, and ignores its other fields. Returns NULL if one is malformed. */
CanaryConstraints *canary_constraints_parse(const json_t *canary, GError **err);
const CanaryConstraints *canary_constraints_ref(const CanaryConstraints *constraints);
void canary_constraints_free(CanaryConstraints *constraints); /* Releases one reference. Accepts NULL. */

/* Formats nodeProfile as label and resource requirements: "kubernetes.io/arch=arm64, allocatable GPUs >= 1". Returns
 * NULL if it is empty. The caller frees the result. */
char *canary_constraints_format_profile(const CanaryConstraints *constraints);

typedef enum {
    CANARY_NODE_HEALTHY,
    CANARY_NODE_UNHEALTHY, /* not Ready, or lacks the required GPUs: stays selected, and counts as unready */
    CANARY_NODE_LOST,      /* Ready, but being removed, or its labels or taints no longer match: is deselected */
} CanaryNodeStatus;

/* Returns the current status of a `node` that is already selected. */
CanaryNodeStatus canary_constraints_get_node_status(const CanaryConstraints *constraints, const Placement *placement,
                                                    const Node *node);

/* Returns true if every value of every coverage key in `eligible_nodes` also occurs in `canary_nodes`. Both arrays
 * contain Node. */
bool canary_constraints_is_covered(const CanaryConstraints *constraints, const GPtrArray *eligible_nodes,
                                   const GPtrArray *canary_nodes);

/* Returns true if nodeAntiAffinityPolicy is Required and two of `nodes` share a value of an anti-affinity key. */
bool canary_constraints_violates_anti_affinity(const CanaryConstraints *constraints, const GPtrArray *nodes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CanaryConstraints, canary_constraints_free)
