/* Backtracking search, for quotas with too few solutions for local search to find one. */
#pragma once

#include "selector/solver/lower_bounds.h"
#include "selector/solver/solution.h"

/* Searches for `size` items that satisfy `quotas`, starting from the empty set. If it finds them, it returns true and
 * replaces `best` if they score lower; otherwise `best` is unchanged. Subtracts the steps used from *remaining_steps,
 * but reserves a fraction for later calls. */
bool backtracking_satisfy_quotas(Solution *best, int size, const Quotas *quotas, int64_t *remaining_steps);
