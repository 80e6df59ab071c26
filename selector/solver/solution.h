/* A subset of a problem's items, with an incrementally updated score. */
#pragma once

#include "selector/solver/problem.h"

typedef struct {
    const Problem *problem;
    int size;
    int *items;        /* unordered: a removal moves the last item to the vacated index */
    int *item_indices; /* indexed by item: its index in `items`, or NO_INDEX */
    int *node_counts;  /* indexed by value: the number of nodes with it, including the fixed nodes */
    Score score;
} Solution;

/* Returns an empty solution that borrows `problem`. */
Solution *solution_new(const Problem *problem);
void solution_free(Solution *solution); /* Accepts NULL. */

void solution_add_item(Solution *solution, int item);
void solution_remove_item(Solution *solution, int item);
void solution_copy_from(Solution *solution, const Solution *source);

static inline bool solution_contains(const Solution *solution, int item)
{
    return solution->item_indices[item] != NO_INDEX;
}

/* Returns true if `item` violates required anti-affinity with another node of `solution`. `item` may be in
 * `solution`. */
bool solution_conflicts_with(const Solution *solution, int item);

/* Copies `candidate` to `best` if it is feasible and has a lower score in the first `level_count` levels. */
void solution_update_best(Solution *best, const Solution *candidate, int level_count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Solution, solution_free)
