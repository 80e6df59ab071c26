/* Canary selection as a lexicographic minimization problem. A set of nodes has a Score with one level per criterion,
 * and scores are compared level by level. Most criteria are additive: they are a sum of per-node costs. The others
 * depend on how many nodes share each value of a label key; such a key is a Dimension. */
#pragma once

#include "model/node.h"

/* In decreasing priority. */
typedef enum {
    CRITERION_SHORTFALL,      /* desired_size minus the size, or 0 */
    CRITERION_COVERAGE,       /* minus the number of distinct values; one level per coverage key */
    CRITERION_SIZE,           /* number of nodes */
    CRITERION_PAIRS,          /* pairs of nodes with the same value; one level per anti-affinity key */
    CRITERION_MISSING_LABELS, /* anti-affinity labels that the nodes lack */
    CRITERION_NO_READY_POD,   /* nodes without a Ready pod */
    CRITERION_WEIGHT,         /* minus the weight of the preferred affinity terms */
    CRITERION_RESTARTS,       /* container restarts */
    CRITERION_SPOT,           /* spot nodes; the first tie-breaker */
    CRITERION_HASH,           /* the second tie-breaker */
} Criterion;

enum {
    MAX_KEYS_PER_LIST = 16,
    MAX_KEYS = 2 * MAX_KEYS_PER_LIST,
    MAX_LEVELS = MAX_KEYS + CRITERION_HASH,
    TIE_BREAKER_LEVEL_COUNT = 2,
    NO_INDEX = -1,
};

typedef struct {
    int64_t levels[MAX_LEVELS];
} Score;

typedef struct {
    Criterion criterion;
    Atom key;      /* set for CRITERION_COVERAGE and CRITERION_PAIRS */
    int dimension; /* NO_INDEX if the level is additive */
} Level;

/* Label values are numbered consecutively across all dimensions. */
typedef struct {
    int coverage_level, pairs_level; /* 0 if the key is not a coverage key, or not an anti-affinity key */
    int first_value, end_value;      /* a half-open range; first_value represents a missing label */
} Dimension;

typedef struct {
    const Node *node;
    Labels labels; /* borrowed from `node` */
    bool has_ready_pod, is_spot;
    int weight, restart_count;
    uint32_t hash;
} Candidate;

/* All pointers are borrowed. */
typedef struct {
    const GPtrArray *coverage_keys, *anti_affinity_keys; /* Atom; at most MAX_KEYS_PER_LIST each */
    bool anti_affinity_required;                         /* no two nodes may share a value of an anti-affinity key */
    const GArray *candidates;                            /* Candidate */
    const GPtrArray *fixed_nodes;                        /* Node: already selected, and not in `candidates` */
    int desired_size, max_size;                          /* including fixed_nodes */
    const int *cancellation_flag;                        /* optional; see problem_is_cancelled */
} ProblemInput;

/* A candidate in numeric form. */
typedef struct {
    const Node *node;
    int32_t *costs; /* indexed by level */
    int *values;    /* indexed by dimension */
} Item;

/* The problem of which items to add to the fixed nodes. Sizes and scores exclude the fixed nodes. */
typedef struct {
    int desired_size, max_size;
    bool anti_affinity_required;
    Level levels[MAX_LEVELS];
    int level_count, size_level;
    Dimension dimensions[MAX_KEYS]; /* in decreasing priority */
    int dimension_count;            /* at least 2; padded with dummy dimensions */
    Item *items;                    /* sorted by cost, so independent of the order of the input */
    int item_count;
    int value_count;
    int *fixed_counts;                   /* indexed by value: the number of fixed nodes with it */
    int *items_by_value, *value_offsets; /* the items with value v start at items_by_value[value_offsets[v]] */
    int32_t *cost_matrix;                /* storage for Item.costs, in the order of the input */
    int *value_matrix;                   /* storage for Item.values, in the order of `items` */
    const int *cancellation_flag;        /* optional; see problem_is_cancelled */
} Problem;

/* Returns true once another thread has set `*cancellation_flag`. The searches then end early. */
static inline bool problem_is_cancelled(const Problem *problem)
{
    return problem->cancellation_flag && g_atomic_int_get(problem->cancellation_flag);
}

Problem *problem_new(const ProblemInput *input);
void problem_free(Problem *problem); /* Accepts NULL. */

static inline int problem_count_items_with_value(const Problem *problem, int value)
{
    return problem->value_offsets[value + 1] - problem->value_offsets[value];
}

/* Returns the cost of one more node with a value that `node_count` nodes already have. `criterion` is
 * CRITERION_COVERAGE or CRITERION_PAIRS. */
static inline int criterion_get_marginal_cost(Criterion criterion, bool is_missing, int node_count)
{
    return criterion == CRITERION_PAIRS ? node_count : -(node_count == 0 && !is_missing);
}

/* Adds `sign` times the marginal cost of `value` to the entries of `levels` that belong to `dimension`. */
static inline void dimension_add_marginal_cost(const Dimension *dimension, int value, int node_count, int sign,
                                               int64_t *levels)
{
    bool is_missing = value == dimension->first_value;
    if (dimension->coverage_level)
        levels[dimension->coverage_level] +=
            sign * criterion_get_marginal_cost(CRITERION_COVERAGE, is_missing, node_count);
    if (dimension->pairs_level)
        levels[dimension->pairs_level] += sign * criterion_get_marginal_cost(CRITERION_PAIRS, is_missing, node_count);
}

/* Returns true if `left` is lexicographically less than `right` in the first `level_count` levels. */
static inline bool score_is_less(const int64_t *left, const int64_t *right, int level_count)
{
    for (int level = 0; level < level_count; level++)
        if (left[level] != right[level])
            return left[level] < right[level];
    return false;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Problem, problem_free)
