#include "selector/solver/branch_and_bound.h"

#include "selector/solver/lower_bounds.h"

/* Each complete or partial solution costs one step. Summed over all sizes, that is fewer than two steps per subset. */
enum { MAX_STEPS = 4 << MAX_EXHAUSTIVE_ITEM_COUNT };

typedef struct {
    Solution *best, *current;
    int level_count;
    int64_t *prefix_sums; /* indexed by item, then by level: the total cost of all preceding items */
    Score lower_bound;    /* at the current size, for the levels that have a dimension */
    int remaining_steps;
} BranchAndBound;

static int64_t *compute_prefix_sums(const Problem *problem)
{
    size_t level_count = problem->level_count;
    int64_t *sums = g_new0(int64_t, (problem->item_count + 1) * level_count);
    for (int i = 0; i < problem->item_count; i++)
        for (size_t level = 0; level < level_count; level++)
            sums[(i + 1) * level_count + level] = sums[i * level_count + level] + problem->items[i].costs[level];
    return sums;
}

/* Returns true if adding `added_count` items, numbered `next_item` or higher, could improve on search->best. */
static bool can_improve_best(const BranchAndBound *search, int next_item, int added_count)
{
    const Problem *problem = search->current->problem;
    if (next_item + added_count > problem->item_count)
        return false;
    const int64_t *start_sums = &search->prefix_sums[(size_t)next_item * problem->level_count];
    const int64_t *end_sums = &search->prefix_sums[(size_t)(next_item + added_count) * problem->level_count];
    for (int level = 0; level < search->level_count; level++) {
        int64_t bound = search->current->score.levels[level] + end_sums[level] - start_sums[level];
        if (level == CRITERION_SHORTFALL)
            bound = MAX(bound - added_count, 0);
        else if (problem->levels[level].dimension != NO_INDEX)
            bound = MAX(bound - (level < problem->size_level ? added_count : 0), search->lower_bound.levels[level]);
        if (bound != search->best->score.levels[level])
            return bound < search->best->score.levels[level];
    }
    return false;
}

/* Searches the subsets of `size` items depth first. Returns false if it reaches the step limit. */
static bool search_subsets(BranchAndBound *search, int size)
{
    Solution *current = search->current;
    const Problem *problem = current->problem;
    for (int level = 0; level < problem->level_count; level++)
        if (problem->levels[level].dimension != NO_INDEX)
            search->lower_bound.levels[level] = compute_lower_bound(problem, level, size, NULL);
    search->remaining_steps -= problem->value_count;
    for (int item = 0; search->remaining_steps-- > 0; item++) {
        if (current->size < size && can_improve_best(search, item, size - current->size)) {
            if (!solution_conflicts_with(current, item))
                solution_add_item(current, item);
            continue;
        }
        if (current->size == size)
            solution_update_best(search->best, current, search->level_count);
        if (current->size == 0)
            return true;
        item = current->items[current->size - 1];
        solution_remove_item(current, item);
    }
    return false;
}

/* Returns true if a solution with more items than search->best could have a lower score. */
static bool can_larger_solution_improve(const BranchAndBound *search)
{
    const Problem *problem = search->current->problem;
    Score bound = {0};
    for (int level = CRITERION_COVERAGE; level < problem->size_level; level++)
        bound.levels[level] = problem->levels[level].dimension == NO_INDEX
                                  ? search->prefix_sums[(size_t)problem->max_size * problem->level_count + level]
                                  : compute_lower_bound(problem, level, problem->max_size, NULL);
    return score_is_less(bound.levels, search->best->score.levels, problem->size_level);
}

bool branch_and_bound_improve_solution(Solution *best, int level_count)
{
    const Problem *problem = best->problem;
    g_autoptr(Solution) current = solution_new(problem);
    g_autofree int64_t *prefix_sums = compute_prefix_sums(problem);
    BranchAndBound search = {best, current, level_count, prefix_sums, .remaining_steps = MAX_STEPS};
    for (int size = MIN(best->size, problem->desired_size); size <= problem->max_size; size++) {
        if (size > best->size && !can_larger_solution_improve(&search))
            break;
        if (!search_subsets(&search, size))
            return false;
    }
    return true;
}
