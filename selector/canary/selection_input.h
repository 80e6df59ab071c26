/* The input of canary node selection. */
#pragma once

#include "model/int_or_percent.h"
#include "selector/canary/affinity_snapshot.h"
#include "selector/canary/constraints.h"

/* All pointers are borrowed. */
typedef struct {
    const char *namespace, *name; /* of the EDS */
    const Placement *placement;   /* of the new revision */
    const CanaryConstraints *constraints;
    IntOrPercent replicas;
    const GPtrArray *nodes;       /* Node: all cluster nodes, in any order */
    const GPtrArray *pods;        /* Pod: the pods of the EDS */
    const json_t *retained_nodes; /* names of the selected nodes that are not CANARY_NODE_LOST; may be NULL */
    bool may_shrink;              /* if false, retained nodes in excess of `replicas` stay selected */
    /* If true, a Ready retained node is deselected unless it satisfies the resource requirements of both nodeProfiles
     * and the template's pod affinity. */
    bool requirements_changed;
    bool pod_terms_changed; /* if true, a Ready retained node must satisfy the required pod terms of canary.affinity */
    bool is_new_canary;     /* if true, a retained node must be a candidate */
    bool no_additions;      /* if true, only retained nodes are selected */
    const AffinitySnapshot *affinity_snapshot; /* may be NULL if selection_build_affinity_query() returns NULL */
    /* Optional. Another thread may set it to a nonzero value, after which the result must be discarded. */
    const int *cancellation_flag;
} SelectionInput;
