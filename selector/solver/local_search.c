/* Each move swaps one item. After each move, the penalty weight of every violated quota increases, until satisfying
 * that quota is cheaper than keeping others satisfied. Rare values thus get high weights, and the search escapes local
 * optima.
 *
 * For minimization, the score at one level is added to the penalty, multiplied by objective_weight. The search violates
 * quotas to reduce that score, and the increasing weights restore feasibility with different items. This finds
 * improvements that exchange many items, where no single swap is an improvement. */
#include "selector/solver/local_search.h"

enum {
    SAMPLE_SIZE = 256,
    RANDOM_SEED = 1,
    TABU_TENURE = 3, /* an item is tabu if it was among this many most recent moves */
    MAX_OBJECTIVE_WEIGHT = 32,
    WEIGHT_DECAY_DIVISOR = 4,
};

typedef struct {
    Solution *current;
    const Problem *problem;
    const Quotas *quotas;
    GRand *random;
    const Level *objective; /* the level to minimize, or NULL */
    int objective_weight;
    int *penalty_weights;          /* indexed by value */
    int *add_costs, *remove_costs; /* indexed by value: the change in weighted cost for one node more, or one fewer */
    int *violations;               /* the values whose quota is violated */
    int violation_count;
    int *violation_positions; /* indexed by value: its index in `violations` plus 1, or 0 */
    int *last_moved_at;       /* indexed by item: move_count when it was last added or removed */
    int move_count;
    int64_t step_count;
} LocalSearch;

/* Returns the weighted objective cost of one more node with `value`, when `node_count` nodes already have it. */
static int get_objective_cost(const LocalSearch *search, int value, int node_count)
{
    if (!search->objective)
        return 0;
    const Dimension *dimension = &search->problem->dimensions[search->objective->dimension];
    if (value < dimension->first_value || value >= dimension->end_value)
        return 0;
    return search->objective_weight *
           criterion_get_marginal_cost(search->objective->criterion, value == dimension->first_value, node_count);
}

/* Recomputes the move costs of `value`, and whether it is in search->violations. */
static void update_value_costs(LocalSearch *search, int value)
{
    int node_count = search->current->node_counts[value];
    int min_count = search->quotas->min_counts[value];
    int max_count = search->quotas->max_counts[value];
    int weight = search->penalty_weights[value];
    search->add_costs[value] =
        weight * ((node_count >= max_count) - (node_count < min_count)) + get_objective_cost(search, value, node_count);
    search->remove_costs[value] = weight * ((node_count <= min_count) - (node_count > max_count)) -
                                  get_objective_cost(search, value, node_count - 1);
    bool is_violated = node_count < min_count || node_count > max_count;
    int *position = &search->violation_positions[value];
    if (is_violated && !*position) {
        search->violations[search->violation_count++] = value;
        *position = search->violation_count;
    } else if (!is_violated && *position) {
        int last_value = search->violations[--search->violation_count];
        search->violations[*position - 1] = last_value;
        search->violation_positions[last_value] = *position;
        *position = 0;
    }
}

static void toggle_item(LocalSearch *search, int item)
{
    if (item == NO_INDEX)
        return;
    (solution_contains(search->current, item) ? solution_remove_item : solution_add_item)(search->current, item);
    search->last_moved_at[item] = ++search->move_count;
    for (int i = 0; i < search->problem->dimension_count; i++)
        update_value_costs(search, search->problem->items[item].values[i]);
}

/* Returns the cheapest item to remove (if `is_removal`) or to add, among up to SAMPLE_SIZE of `items`, or NO_INDEX.
 * Ties go to the least recently moved item. A tabu item is returned only if there is no other. */
static int find_best_move(LocalSearch *search, const int *items, int item_count, bool is_removal)
{
    const int *value_costs = is_removal ? search->remove_costs : search->add_costs;
    int dimension_count = search->problem->dimension_count;
    int index = item_count > SAMPLE_SIZE ? g_rand_int_range(search->random, 0, item_count) : 0;
    int best_item = NO_INDEX;
    int64_t min_cost = INT64_MAX;
    for (int visited_count = 0, sampled_count = 0; visited_count < item_count && sampled_count < SAMPLE_SIZE;
         visited_count++, index = index + 1 < item_count ? index + 1 : 0) {
        int item = items[index];
        search->step_count++;
        if (solution_contains(search->current, item) != is_removal)
            continue;
        sampled_count++;
        const int *values = &search->problem->value_matrix[(size_t)item * dimension_count];
        int64_t cost = search->last_moved_at[item] > search->move_count - TABU_TENURE ? INT32_MAX : 0;
        for (int i = 0; i < dimension_count; i++)
            cost += value_costs[values[i]];
        if (cost < min_cost || (cost == min_cost && search->last_moved_at[item] < search->last_moved_at[best_item])) {
            min_cost = cost;
            best_item = item;
        }
    }
    return best_item;
}

static void resize_solution(LocalSearch *search, int size)
{
    const Problem *problem = search->problem;
    while (search->current->size > size)
        toggle_item(search, find_best_move(search, search->current->items, search->current->size, true));
    while (search->current->size < size) /* the first item_count entries of items_by_value list every item once */
        toggle_item(search, find_best_move(search, problem->items_by_value, problem->item_count, false));
}

/* Makes a swap that reduces the violation of the quota of `value`, then increases the weights of all violations. */
static void repair_violation(LocalSearch *search, int value)
{
    const Problem *problem = search->problem;
    int size = search->current->size;
    bool exceeds_max = search->current->node_counts[value] > search->quotas->max_counts[value];
    toggle_item(search, find_best_move(search, &problem->items_by_value[problem->value_offsets[value]],
                                       problem_count_items_with_value(problem, value), exceeds_max));
    resize_solution(search, size);
    for (int i = 0; i < search->violation_count; i++) {
        search->penalty_weights[search->violations[i]]++;
        update_value_costs(search, search->violations[i]);
    }
    search->step_count += search->violation_count;
}

/* Prefers a value below its minimum, because only the few items with that value can repair it. */
static int select_violation(LocalSearch *search)
{
    int start_index = g_rand_int_range(search->random, 0, search->violation_count);
    for (int i = 0; i < search->violation_count; i++) {
        int value = search->violations[(start_index + i) % search->violation_count];
        if (search->current->node_counts[value] < search->quotas->min_counts[value])
            return value;
    }
    return search->violations[start_index];
}

/* The current solution is a copy of `initial`, resized to `size`. */
static LocalSearch local_search_new(const Solution *initial, int size, const Quotas *quotas, const Level *objective)
{
    const Problem *problem = initial->problem;
    size_t value_count = problem->value_count;
    int *buffer = g_new0(int, 5 * value_count + problem->item_count);
    LocalSearch search = {
        .current = solution_new(problem),
        .problem = problem,
        .quotas = quotas,
        .random = g_rand_new_with_seed(RANDOM_SEED),
        .objective = objective,
        .objective_weight = 1,
        .penalty_weights = buffer,
        .add_costs = buffer + value_count,
        .remove_costs = buffer + 2 * value_count,
        .violations = buffer + 3 * value_count,
        .violation_positions = buffer + 4 * value_count,
        .last_moved_at = buffer + 5 * value_count,
        .move_count = TABU_TENURE,
        .step_count = problem->item_count + problem->value_count,
    };
    solution_copy_from(search.current, initial);
    for (int value = 0; value < problem->value_count; value++) {
        search.penalty_weights[value] = 1;
        update_value_costs(&search, value);
    }
    resize_solution(&search, size);
    return search;
}

static void local_search_clear(LocalSearch *search)
{
    solution_free(search->current);
    g_rand_free(search->random);
    g_free(search->penalty_weights); /* the start of the buffer that contains all the arrays */
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LocalSearch, local_search_clear)

/* Returns true if all quotas are satisfied before search->step_count reaches `max_steps`. */
static bool repair_all_violations(LocalSearch *search, Solution *best, int64_t max_steps)
{
    solution_update_best(best, search->current, search->problem->level_count);
    while (search->violation_count > 0 && search->step_count < max_steps && !problem_is_cancelled(best->problem)) {
        repair_violation(search, select_violation(search));
        solution_update_best(best, search->current, search->problem->level_count);
    }
    return search->violation_count == 0;
}

bool local_search_satisfy_quotas(Solution *best, int size, const Quotas *quotas, int64_t *remaining_steps)
{
    g_auto(LocalSearch) search = local_search_new(best, size, quotas, NULL);
    bool satisfied = repair_all_violations(&search, best, *remaining_steps);
    *remaining_steps -= search.step_count;
    return satisfied;
}

/* objective_weight starts low, so that early violations are quick to repair. The penalty weights decay, because they
 * would otherwise dominate the objective. */
static void increase_objective_weight(LocalSearch *search)
{
    search->objective_weight = MIN(search->objective_weight + 1, MAX_OBJECTIVE_WEIGHT);
    for (int value = 0; value < search->problem->value_count; value++) {
        search->penalty_weights[value] -= search->penalty_weights[value] / WEIGHT_DECAY_DIVISOR;
        update_value_costs(search, value);
    }
    search->step_count += search->problem->value_count;
}

void local_search_minimize_level(Solution *best, int level, int size, const Quotas *quotas, int64_t max_steps)
{
    const Problem *problem = best->problem;
    g_auto(LocalSearch) search = local_search_new(best, size, quotas, &problem->levels[level]);
    while (repair_all_violations(&search, best, max_steps) && search.step_count < max_steps &&
           size < problem->item_count) {
        increase_objective_weight(&search);
        /* No quota is violated, so perturb the solution: add the best item and remove the worst. */
        resize_solution(&search, size + 1);
        resize_solution(&search, size);
    }
}
