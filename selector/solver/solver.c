/* With two dimensions, min-cost flow gives the optimum. With three or more the problem is NP-hard. Small instances use
 * branch and bound. Large ones start from the optimum of the relaxation to the first two dimensions, and optimize one
 * level at a time, in priority order, subject to quotas that preserve the scores of the preceding levels. */
#include "selector/solver/solver.h"

#include "selector/solver/backtracking.h"
#include "selector/solver/branch_and_bound.h"
#include "selector/solver/local_search.h"
#include "selector/solver/min_cost_flow.h"

/* One step is one item evaluation. */
enum {
    MAX_SWAP_STEPS = 8 * 1000 * 1000,
    MAX_LOCAL_SEARCH_STEPS = 10 * 1000 * 1000,
    MAX_MINIMIZATION_STEPS = 8 * 1000 * 1000,
    MAX_BACKTRACKING_STEPS = 300 * 1000 * 1000,
};

/* Remaining steps. `local_search` is reset for each level; the other two are shared by all levels. */
typedef struct {
    int64_t local_search, backtracking, minimization;
} StepBudget;

static int64_t get_marginal_cost(const Solution *solution, int item, int level)
{
    const Problem *problem = solution->problem;
    int dimension = problem->levels[level].dimension;
    if (dimension == NO_INDEX)
        return problem->items[item].costs[level];
    int value = problem->items[item].values[dimension];
    return criterion_get_marginal_cost(problem->levels[level].criterion,
                                       value == problem->dimensions[dimension].first_value,
                                       solution->node_counts[value]);
}

/* Returns the feasible item with the lowest marginal cost, or NO_INDEX. */
static int find_best_item_to_add(const Solution *solution)
{
    const Problem *problem = solution->problem;
    /* The items are sorted by cost, so the levels after CRITERION_PAIRS cannot change the result. */
    int levels[MAX_LEVELS];
    int level_count = 0;
    for (int level = CRITERION_COVERAGE; problem->levels[level].criterion <= CRITERION_PAIRS; level++)
        if (level != problem->size_level)
            levels[level_count++] = level;
    int best_item = NO_INDEX;
    int64_t min_costs[MAX_LEVELS] = {0};
    for (int item = 0; item < problem->item_count; item++) {
        int i = 0;
        while (best_item != NO_INDEX && i < level_count && get_marginal_cost(solution, item, levels[i]) == min_costs[i])
            i++;
        bool is_better =
            best_item == NO_INDEX || (i < level_count && get_marginal_cost(solution, item, levels[i]) < min_costs[i]);
        if (!is_better || solution_contains(solution, item) || solution_conflicts_with(solution, item))
            continue;
        best_item = item;
        for (; i < level_count; i++)
            min_costs[i] = get_marginal_cost(solution, item, levels[i]);
    }
    return best_item;
}

/* Removes `removed_item` unless it is NO_INDEX, then adds the best item if `should_add` is true. Returns true if the
 * score decreased; otherwise reverts the move. */
static bool try_move(Solution *solution, int removed_item, bool should_add)
{
    Score previous_score = solution->score;
    if (removed_item != NO_INDEX)
        solution_remove_item(solution, removed_item);
    int added_item = should_add ? find_best_item_to_add(solution) : NO_INDEX;
    if (added_item != NO_INDEX)
        solution_add_item(solution, added_item);
    if (score_is_less(solution->score.levels, previous_score.levels, solution->problem->level_count))
        return true;
    if (added_item != NO_INDEX)
        solution_remove_item(solution, added_item);
    if (removed_item != NO_INDEX)
        solution_add_item(solution, removed_item);
    return false;
}

/* Applies improving moves until a local optimum. Swaps are limited by MAX_SWAP_STEPS. Additions and removals are
 * unlimited, so that a selection neither grows nor shrinks when its nodes are passed back as retained nodes. */
static void run_greedy_descent(Solution *solution)
{
    const Problem *problem = solution->problem;
    int remaining_swaps = MAX_SWAP_STEPS / problem->item_count;
    for (bool improved = true; improved;) {
        improved = false;
        while (solution->size < problem->max_size && try_move(solution, NO_INDEX, true))
            improved = true;
        for (int item = problem->item_count - 1; item >= 0; item--)
            if (solution_contains(solution, item) &&
                (try_move(solution, item, false) || (remaining_swaps-- > 0 && try_move(solution, item, true))))
                improved = true;
    }
}

/* Tightens `quotas` so that any `size` items that satisfy them score no higher than `solution` at `level`. */
static void preserve_level_score(const Solution *solution, int level, int size, Quotas *quotas)
{
    const Problem *problem = solution->problem;
    if (solution->score.levels[level] <= compute_lower_bound(problem, level, size, NULL)) {
        compute_lower_bound(problem, level, size, quotas);
        return;
    }
    const Dimension *dimension = &problem->dimensions[problem->levels[level].dimension];
    for (int value = dimension->first_value; value < dimension->end_value; value++) {
        if (level == dimension->pairs_level)
            quotas->min_counts[value] = quotas->max_counts[value] = solution->node_counts[value];
        else if (value != dimension->first_value && solution->node_counts[value] > 0)
            quotas->min_counts[value] = MAX(quotas->min_counts[value], 1);
    }
}

/* Reduces `max_steps` proportionally if item_count * size is below FULL_BUDGET_THRESHOLD. */
static int64_t scale_step_limit(const Problem *problem, int size, int64_t max_steps)
{
    enum { FULL_BUDGET_THRESHOLD = 30 * 1000 };
    return max_steps * MIN((int64_t)problem->item_count * size, FULL_BUDGET_THRESHOLD) / FULL_BUDGET_THRESHOLD;
}

/* Returns quotas under which `size` items are feasible, and no worse than `solution` before `target_level`. */
static Quotas build_quotas(const Solution *solution, int target_level, int size)
{
    const Problem *problem = solution->problem;
    Quotas quotas = quotas_new(problem);
    for (int level = 0; level < problem->level_count; level++) {
        if (problem->levels[level].dimension == NO_INDEX)
            continue;
        if (problem->anti_affinity_required && level > problem->size_level)
            compute_lower_bound(problem, level, size, &quotas);
        else if (level < target_level)
            preserve_level_score(solution, level, size, &quotas);
    }
    return quotas;
}

/* Searches for `size` items that attain the lower bound of `target_level` and are no worse in the preceding levels. If
 * that fails, minimizes the score at `target_level`. Returns true if `solution` improved up to that level. */
static bool search_at_size(Solution *solution, int target_level, int size, StepBudget *budget)
{
    const Problem *problem = solution->problem;
    bool has_dimension = problem->levels[target_level].dimension != NO_INDEX;
    g_auto(Quotas) base_quotas = build_quotas(solution, target_level, size);
    g_auto(Quotas) target_quotas = build_quotas(solution, target_level, size);
    if (has_dimension)
        compute_lower_bound(problem, target_level, size, &target_quotas);
    Score previous_score = solution->score;
    bool satisfied = local_search_satisfy_quotas(solution, size, &target_quotas, &budget->local_search) ||
                     backtracking_satisfy_quotas(solution, size, &target_quotas, &budget->backtracking);
    if (!satisfied && has_dimension) {
        budget->minimization /= 2; /* half for this level, and half for all later levels */
        local_search_minimize_level(solution, target_level, size, &base_quotas, budget->minimization);
    }
    return score_is_less(solution->score.levels, previous_score.levels, target_level + 1);
}

/* Tries desired_size first, then one more item at a time. Only required anti-affinity causes a shortfall. */
static void reduce_shortfall(Solution *solution, StepBudget *budget)
{
    int desired_size = solution->problem->desired_size;
    budget->local_search = scale_step_limit(solution->problem, desired_size, MAX_LOCAL_SEARCH_STEPS);
    if (solution->size < desired_size)
        search_at_size(solution, CRITERION_SHORTFALL, desired_size, budget);
    budget->local_search = scale_step_limit(solution->problem, desired_size, MAX_LOCAL_SEARCH_STEPS);
    while (solution->size + 1 < desired_size &&
           search_at_size(solution, CRITERION_SHORTFALL, solution->size + 1, budget))
        continue;
}

/* Returns true if the lower bounds allow `size` items to cover as many values as `solution`. */
static bool can_preserve_coverage(const Solution *solution, int size)
{
    const Problem *problem = solution->problem;
    for (int level = CRITERION_COVERAGE; level < problem->size_level; level++)
        if (problem->levels[level].dimension != NO_INDEX &&
            compute_lower_bound(problem, level, size, NULL) > solution->score.levels[level])
            return false;
    return true;
}

static void improve_level(Solution *solution, int level, StepBudget *budget)
{
    const Problem *problem = solution->problem;
    budget->local_search = scale_step_limit(problem, solution->size, MAX_LOCAL_SEARCH_STEPS);
    if (level == CRITERION_SHORTFALL) {
        reduce_shortfall(solution, budget);
    } else if (level == problem->size_level) {
        while (solution->size > problem->desired_size && can_preserve_coverage(solution, solution->size - 1) &&
               search_at_size(solution, level, solution->size - 1, budget))
            continue;
    } else if (problem->levels[level].dimension != NO_INDEX) {
        int max_size = level < problem->size_level ? problem->max_size : solution->size;
        int64_t optimality_gap = solution->score.levels[level] - compute_lower_bound(problem, level, max_size, NULL);
        if (optimality_gap > 0)
            search_at_size(solution, level, (int)MIN(solution->size + optimality_gap, max_size), budget);
    }
}

/* Returns a lower bound on every solution's score, given the optimum of the relaxation to two dimensions. */
static Score compute_relaxation_bound(const Solution *relaxed_optimum)
{
    const Problem *problem = relaxed_optimum->problem;
    Score bound = relaxed_optimum->score;
    for (int level = 0; level < problem->level_count; level++)
        if (problem->levels[level].dimension >= 2)
            bound.levels[level] = compute_lower_bound(
                problem, level, level < problem->size_level ? problem->max_size : relaxed_optimum->size, NULL);
    return bound;
}

/* Returns true if `solution` is proven optimal, ignoring the tie-breakers. */
static bool run_heuristic_search(Solution *solution)
{
    const Problem *problem = solution->problem;
    min_cost_flow_find_solution(solution);
    Score lower_bound = compute_relaxation_bound(solution);
    for (int item = problem->item_count - 1; item >= 0; item--)
        if (solution_contains(solution, item) && solution_conflicts_with(solution, item))
            solution_remove_item(solution, item);
    run_greedy_descent(solution);
    int spot_level = problem->level_count - TIE_BREAKER_LEVEL_COUNT;
    int size = MAX(solution->size, problem->desired_size);
    StepBudget budget = {.backtracking = scale_step_limit(problem, size, MAX_BACKTRACKING_STEPS),
                         .minimization = scale_step_limit(problem, size, MAX_MINIMIZATION_STEPS)};
    bool is_optimal = false;
    for (int level = 0; level <= spot_level && !problem_is_cancelled(problem); level++) {
        Score previous_score = solution->score;
        /* A single level's lower bound is often unattainable; the relaxation's is tighter for two dimensions. */
        if (!score_is_less(lower_bound.levels, previous_score.levels, MIN(level + 1, spot_level)))
            is_optimal = level == spot_level;
        else if (level < spot_level)
            improve_level(solution, level, &budget);
        else
            is_optimal = branch_and_bound_improve_solution(solution, spot_level);
        if (score_is_less(solution->score.levels, previous_score.levels, problem->level_count))
            run_greedy_descent(solution);
    }
    /* CRITERION_SPOT has a separate search, so that it does not consume the steps of the optimality proof. */
    if (is_optimal && solution->score.levels[spot_level] > 0)
        branch_and_bound_improve_solution(solution, spot_level + 1);
    return is_optimal;
}

bool solver_find_solution(Solution *solution)
{
    const Problem *problem = solution->problem;
    if (problem->max_size == 0)
        return true;
    if (problem->desired_size == problem->item_count && !problem->anti_affinity_required) {
        for (int item = 0; item < problem->item_count; item++)
            solution_add_item(solution, item);
        return true;
    }
    if (problem->dimension_count == 2) {
        min_cost_flow_find_solution(solution);
        return true;
    }
    if (problem->item_count <= MAX_EXHAUSTIVE_ITEM_COUNT)
        return branch_and_bound_improve_solution(solution, problem->level_count);
    return run_heuristic_search(solution);
}
