/* Branch and bound over the subsets of each size, in order of item cost. */
#pragma once

#include "selector/solver/solution.h"

/* With at most this many items, the search always completes within its step limit. */
enum { MAX_EXHAUSTIVE_ITEM_COUNT = 16 };

/* Improves `best` in the first `level_count` levels. Returns true if the search completed, which proves `best` optimal
 * in those levels. */
bool branch_and_bound_improve_solution(Solution *best, int level_count);
