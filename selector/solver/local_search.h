/* Local search with constraint weighting, over solutions of a fixed size. Both functions start from `best`, and replace
 * it with each better feasible solution that they visit. */
#pragma once

#include "selector/solver/lower_bounds.h"
#include "selector/solver/solution.h"

/* Searches for `size` items that satisfy `quotas`, and returns true if it finds them. Subtracts the steps used from
 * *remaining_steps. */
bool local_search_satisfy_quotas(Solution *best, int size, const Quotas *quotas, int64_t *remaining_steps);

/* Minimizes the score at `level`, which must have a dimension, over the sets of `size` items that satisfy `quotas`. */
void local_search_minimize_level(Solution *best, int level, int size, const Quotas *quotas, int64_t max_steps);
