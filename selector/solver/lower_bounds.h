/* The optimum of one level when all other levels are ignored. It is a lower bound for optimality proofs, and the node
 * counts that attain it are the target of the heuristic searches. */
#pragma once

#include "selector/solver/problem.h"

/* Inclusive bounds on the number of nodes with each value, including the fixed nodes. Indexed by value. */
typedef struct {
    int *min_counts, *max_counts;
} Quotas;

/* Returns quotas that every solution satisfies. */
Quotas quotas_new(const Problem *problem);
void quotas_clear(Quotas *quotas);

/* Returns a lower bound on the score of any `size` items at `level`, which must have a dimension. If `quotas` is not
 * NULL, tightens it to the node counts that attain the bound. */
int64_t compute_lower_bound(const Problem *problem, int level, int size, Quotas *quotas);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Quotas, quotas_clear)
