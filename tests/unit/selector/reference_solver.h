/* A generator of small random selection problems, and a brute-force solver written from the documented criteria. The
 * solver shares no code with selector/, so that it is an independent test oracle. */
#pragma once

#include "tests/unit/selector/selection_fixture.h"

enum {
    MAX_REFERENCE_NODES = 32,
    MAX_REFERENCE_KEYS = 4,
    MISSING_LABEL = -1,
    REFERENCE_LEVEL_COUNT = 2 * MAX_REFERENCE_KEYS + 7,
};

typedef enum {
    STATE_HEALTHY,
    STATE_TAINTED,
    STATE_SELECTOR_MISMATCH,
    STATE_NOT_READY,
    STATE_CORDONED,
    STATE_DELETING,
    STATE_COUNT,
} ReferenceNodeState;

typedef struct {
    int values[MAX_REFERENCE_KEYS]; /* value 0 becomes an empty label value */
    ReferenceNodeState state;
    bool was_selected, is_spot, has_pod, has_ready_pod, is_preferred, has_web_pod, has_db_pod;
    int restart_count;
} ReferenceNode;

typedef struct {
    int keys[MAX_REFERENCE_KEYS], count;
} KeyList;

typedef struct {
    ReferenceNode nodes[MAX_REFERENCE_NODES];
    int node_count;
    KeyList anti_affinity, coverage;
    IntOrPercent replicas, max_replicas;
    bool anti_affinity_required, may_shrink;
} ReferenceProblem;

typedef struct {
    int min_nodes, max_nodes, key_count;
    int max_replicas; /* the upper bound for both replicas and maxReplicas */
} ProblemLimits;

ReferenceProblem reference_generate_problem(ProblemLimits limits, GRand *random);

/* problem->nodes[i] becomes the node "n<i>". */
SelectionFixture *reference_create_fixture(const ReferenceProblem *problem);

typedef uint32_t NodeSet; /* bit i represents problem->nodes[i] */

/* One level per criterion in priority order; the last level is the number of spot nodes. Lower is better. */
typedef struct {
    int levels[REFERENCE_LEVEL_COUNT];
} ReferenceScore;

int reference_get_desired_count(const ReferenceProblem *problem);
NodeSet reference_get_candidates(const ReferenceProblem *problem);

/* Returns the previously selected nodes that are not lost. */
NodeSet reference_get_retained_nodes(const ReferenceProblem *problem);

/* The sets of at most max_size nodes that consist of all fixed_nodes and any optional_nodes. */
typedef struct {
    NodeSet fixed_nodes, optional_nodes;
    int desired_size, max_size;
} SearchSpace;

/* The first phase of a selection decides which retained nodes stay. The second adds candidates to those. */
SearchSpace reference_get_retention_space(const ReferenceProblem *problem);
SearchSpace reference_get_addition_space(const ReferenceProblem *problem, NodeSet fixed_nodes);

bool reference_is_feasible(const ReferenceProblem *problem, SearchSpace space, NodeSet set);
ReferenceScore reference_compute_score(const ReferenceProblem *problem, SearchSpace space, NodeSet set);

/* Enumerates every feasible set in `space`. */
ReferenceScore reference_find_optimal_score(const ReferenceProblem *problem, SearchSpace space);
