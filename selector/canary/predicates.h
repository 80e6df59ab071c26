/* The predicates that a node must satisfy to be a canary candidate. */
#pragma once

#include "selector/canary/pod_affinity.h"

/* The first predicate that a node fails, in evaluation order. */
typedef enum {
    PREDICATE_INELIGIBLE,
    PREDICATE_NODE_SELECTOR,
    PREDICATE_NODE_PROFILE,
    PREDICATE_NODE_AFFINITY,
    PREDICATE_POD_AFFINITY,
    PREDICATE_POD_ANTI_AFFINITY,
    PREDICATE_TEMPLATE_POD_AFFINITY,
    PREDICATE_NOT_READY,
    PREDICATE_DELETING,
    PREDICATE_SCALE_DOWN,
    PREDICATE_UNDER_PRESSURE,
    PREDICATE_NETWORK_UNAVAILABLE,
    PREDICATE_GPUS_UNAVAILABLE,
    PREDICATE_CORDONED,
    PREDICATE_ALL_PASSED, /* the node is a candidate */
} PredicateResult;

typedef struct {
    const Placement *placement;
    const CanaryConstraints *constraints;
    PodAffinityIndex *pod_affinity;
    bool allows_unavailable_gpus; /* disables PREDICATE_GPUS_UNAVAILABLE */
} NodeFilter;

/* The number of nodes that pass a predicate and all preceding predicates. */
typedef struct {
    const char *label; /* printed after the number: "eligible", "match nodeSelector", "healthy" */
    int remaining_count;
} FilterCount;

PredicateResult node_filter_evaluate_node(const NodeFilter *filter, const Node *node);

/* Returns the total weight of the preferred node and pod terms of canary.affinity for `node`. */
int node_filter_get_preferred_weight(const NodeFilter *filter, const Node *node);

/* Describes the first predicate that `node` fails. Returns NULL for a candidate. The caller frees the result. */
char *node_filter_format_rejection_reason(const NodeFilter *filter, const Node *node);

/* Returns a new array with a FilterCount for each configured predicate. `result_counts` is the number of nodes with
 * each PredicateResult. */
GArray *node_filter_build_counts(const NodeFilter *filter, const int *result_counts);

/* Describes a failed `result`, for printing after a number or "all": "cordoned", "excluded by nodeSelector". */
const char *predicate_result_to_string(PredicateResult result);
