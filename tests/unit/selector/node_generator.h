/* Generates large clusters deterministically from a seed. The label keys are k0, k1 and so on. */
#pragma once

#include "tests/unit/selector/selection_fixture.h"

typedef enum {
    LABELS_INDEPENDENT,
    LABELS_CORRELATED, /* the values of one node are numerically close, as node pools correlate with zones */
    LABELS_ONE_RARE,   /* one random key of each node is uniform and the others skewed, which makes greedy search
                          suboptimal */
} LabelDistribution;

typedef struct {
    int node_count, key_count, value_count;
    double skew; /* the Zipf exponent: value v is 1 / (v + 1)^skew times as frequent as value 0 */
    LabelDistribution distribution;
    int planted_size; /* the size of a planted solution: random nodes that share no value with each other */
} ClusterParameters;

/* Every node has a Ready pod with 0 to 3 restarts. The canary has `replicas`, all keys as nodeAntiAffinityKeys, and
 * `policy` as nodeAntiAffinityPolicy. */
SelectionFixture *generate_fixture(ClusterParameters parameters, unsigned seed, const char *replicas,
                                   const char *policy);
