#include "selector/solver/solution.h"

Solution *solution_new(const Problem *problem)
{
    Solution *solution = g_new0(Solution, 1);
    solution->problem = problem;
    solution->items = g_new(int, problem->item_count);
    solution->item_indices = g_new(int, problem->item_count);
    for (int item = 0; item < problem->item_count; item++)
        solution->item_indices[item] = NO_INDEX;
    solution->node_counts = g_memdup2(problem->fixed_counts, problem->value_count * sizeof(int));
    solution->score.levels[CRITERION_SHORTFALL] = problem->desired_size;
    return solution;
}

void solution_free(Solution *solution)
{
    if (!solution)
        return;
    g_free(solution->items);
    g_free(solution->item_indices);
    g_free(solution->node_counts);
    g_free(solution);
}

/* `sign` is 1 if `item` was added, and -1 if it was removed. */
static void update_score(Solution *solution, const Item *item, int sign)
{
    const Problem *problem = solution->problem;
    for (int level = 0; level < problem->level_count; level++)
        solution->score.levels[level] += (int64_t)sign * item->costs[level];
    solution->score.levels[CRITERION_SHORTFALL] = MAX(problem->desired_size - solution->size, 0);
    for (int i = 0; i < problem->dimension_count; i++) {
        int *node_count = &solution->node_counts[item->values[i]];
        dimension_add_marginal_cost(&problem->dimensions[i], item->values[i], *node_count - (sign < 0), sign,
                                    solution->score.levels);
        *node_count += sign;
    }
}

void solution_add_item(Solution *solution, int item)
{
    solution->item_indices[item] = solution->size;
    solution->items[solution->size++] = item;
    update_score(solution, &solution->problem->items[item], 1);
}

void solution_remove_item(Solution *solution, int item)
{
    int last_item = solution->items[--solution->size];
    solution->items[solution->item_indices[item]] = last_item;
    solution->item_indices[last_item] = solution->item_indices[item];
    solution->item_indices[item] = NO_INDEX;
    update_score(solution, &solution->problem->items[item], -1);
}

void solution_copy_from(Solution *solution, const Solution *source)
{
    for (int i = solution->size - 1; i >= 0; i--)
        if (!solution_contains(source, solution->items[i]))
            solution_remove_item(solution, solution->items[i]);
    for (int i = 0; i < source->size; i++)
        if (!solution_contains(solution, source->items[i]))
            solution_add_item(solution, source->items[i]);
}

bool solution_conflicts_with(const Solution *solution, int item)
{
    const Problem *problem = solution->problem;
    for (int i = 0; problem->anti_affinity_required && i < problem->dimension_count; i++)
        if (problem->dimensions[i].pairs_level &&
            solution->node_counts[problem->items[item].values[i]] > solution_contains(solution, item))
            return true;
    return false;
}

void solution_update_best(Solution *best, const Solution *candidate, int level_count)
{
    const Problem *problem = best->problem;
    for (int i = 0; problem->anti_affinity_required && i < problem->dimension_count; i++)
        if (problem->dimensions[i].pairs_level && candidate->score.levels[problem->dimensions[i].pairs_level] > 0)
            return;
    if (score_is_less(candidate->score.levels, best->score.levels, level_count))
        solution_copy_from(best, candidate);
}
