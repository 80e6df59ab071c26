/* Limited discrepancy search, guided by a fractional solution.
 *
 * Before each decision, iterative proportional fitting assigns each remaining item a fractional share, such that the
 * shares together satisfy the quotas. An item that combines rare values gets a large share; an item that would exhaust
 * a quota which other items need gets a small one. The search branches on the item with the largest share, and revises
 * the decisions with the smallest shares first.
 *
 * The only floating-point operations are +, -, * and /, whose results are bit-identical on every architecture. */
#include "selector/solver/backtracking.h"

#include <string.h>

enum {
    FIT_ITERATIONS = 4,
    INITIAL_FIT_ITERATIONS = 500,
    MIN_DESCENT_COUNT = 4, /* the search is skipped unless the steps suffice for this many root-to-leaf descents */
    RESERVED_STEPS_DIVISOR = 3,
};

static const double EPSILON = 1e-60;      /* prevents underflow and overflow of shares and scale factors */
static const double FIT_TOLERANCE = 0.25; /* in items */
static const double MAX_SHARE = 0.99;

typedef struct {
    int item;
    double share;
} ItemShare;

/* The items that can still be added, with their shares. */
typedef struct {
    ItemShare *entries;
    int entry_count;
    double *scale_factors; /* indexed by value: the cumulative factor applied to the shares of its items */
} FractionalSolution;

typedef struct {
    Solution *current;
    const Problem *problem;
    const Quotas *quotas;
    int target_size;
    int64_t remaining_steps;
    bool has_unexplored_branches; /* the discrepancy limit pruned a branch */
    double *share_sums;           /* indexed by value: temporary storage for fit_dimension() */
    int *available_counts;        /* indexed by value: the number of remaining items with it */
} Backtracking;

static void fractional_solution_clear(FractionalSolution *fractional)
{
    g_free(fractional->entries);
    g_free(fractional->scale_factors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FractionalSolution, fractional_solution_clear)

static int get_remaining_demand(const Backtracking *search, int value)
{
    return MAX(search->quotas->min_counts[value] - search->current->node_counts[value], 0);
}

static int get_remaining_capacity(const Backtracking *search, int value)
{
    return MAX(search->quotas->max_counts[value] - search->current->node_counts[value], 0);
}

static int get_item_value(const Backtracking *search, int item, int dimension)
{
    return search->problem->value_matrix[(size_t)item * search->problem->dimension_count + dimension];
}

/* Returns a copy of `source` without the items that would exceed a quota. */
static FractionalSolution copy_feasible_items(const Backtracking *search, const FractionalSolution *source)
{
    FractionalSolution copy = {g_new(ItemShare, source->entry_count), 0,
                               g_memdup2(source->scale_factors, search->problem->value_count * sizeof(double))};
    for (int i = 0; i < source->entry_count; i++) {
        bool is_feasible = true;
        for (int dimension = 0; dimension < search->problem->dimension_count; dimension++)
            is_feasible &=
                get_remaining_capacity(search, get_item_value(search, source->entries[i].item, dimension)) > 0;
        copy.entries[copy.entry_count] = source->entries[i];
        copy.entry_count += is_feasible;
    }
    return copy;
}

/* Forward checking: recomputes search->available_counts, and returns true if the remaining items can satisfy the quotas
 * of each dimension separately. */
static bool check_feasibility(Backtracking *search, const FractionalSolution *fractional)
{
    const Problem *problem = search->problem;
    int remaining_size = search->target_size - search->current->size;
    memset(search->available_counts, 0, problem->value_count * sizeof(int));
    for (int dimension = 0; dimension < problem->dimension_count; dimension++) {
        for (int i = 0; i < fractional->entry_count; i++)
            search->available_counts[get_item_value(search, fractional->entries[i].item, dimension)]++;
        int total_demand = 0;
        int total_supply = 0;
        for (int value = problem->dimensions[dimension].first_value; value < problem->dimensions[dimension].end_value;
             value++) {
            int supply = MIN(search->available_counts[value], get_remaining_capacity(search, value));
            if (supply < get_remaining_demand(search, value))
                return false;
            total_demand += get_remaining_demand(search, value);
            total_supply += supply;
        }
        if (remaining_size < total_demand || remaining_size > total_supply)
            return false;
    }
    return true;
}

/* Scales the shares to satisfy the quotas of one dimension. Returns the residual before scaling, in items. */
static double fit_dimension(Backtracking *search, FractionalSolution *fractional, int dimension_index)
{
    const Dimension *dimension = &search->problem->dimensions[dimension_index];
    double *sums = search->share_sums;
    memset(sums + dimension->first_value, 0, (dimension->end_value - dimension->first_value) * sizeof(double));
    for (int i = 0; i < fractional->entry_count; i++)
        sums[get_item_value(search, fractional->entries[i].item, dimension_index)] += fractional->entries[i].share;
    double total = 0;
    double residual = 0;
    for (int value = dimension->first_value; value < dimension->end_value; value++) {
        if (search->available_counts[value] == 0)
            continue;
        /* If the unscaled sum satisfies the quota, the scale factor of the value returns to 1. */
        double unscaled_sum = sums[value] / fractional->scale_factors[value];
        double min_sum = get_remaining_demand(search, value);
        double max_sum = get_remaining_capacity(search, value);
        double target_sum = CLAMP(unscaled_sum, min_sum, max_sum);
        total += target_sum;
        residual += ABS(target_sum - sums[value]);
        sums[value] = target_sum / sums[value]; /* from here on, the multiplier for the value's items */
        fractional->scale_factors[value] = CLAMP(fractional->scale_factors[value] * sums[value], EPSILON, 1 / EPSILON);
    }
    double normalization = (search->target_size - search->current->size) / total;
    for (int i = 0; i < fractional->entry_count; i++) {
        ItemShare *entry = &fractional->entries[i];
        entry->share =
            entry->share * sums[get_item_value(search, entry->item, dimension_index)] * normalization + EPSILON;
    }
    return residual;
}

static int64_t count_iteration_steps(const Problem *problem, int item_count)
{
    return (int64_t)item_count * problem->dimension_count + problem->value_count;
}

/* Returns the residual of the last iteration, in items. */
static double fit_shares(Backtracking *search, FractionalSolution *fractional, int max_iterations)
{
    double residual = FIT_TOLERANCE;
    for (int iteration = 0; iteration < max_iterations && residual >= FIT_TOLERANCE; iteration++) {
        residual = 0;
        for (int dimension = 0; dimension < search->problem->dimension_count; dimension++)
            residual += fit_dimension(search, fractional, dimension);
        search->remaining_steps -= count_iteration_steps(search->problem, fractional->entry_count);
    }
    return residual;
}

static ItemShare pop_largest_share(FractionalSolution *fractional)
{
    g_assert(fractional->entry_count > 0); /* guaranteed by check_feasibility() */
    int largest_index = 0;
    for (int i = 1; i < fractional->entry_count; i++)
        if (fractional->entries[i].share > fractional->entries[largest_index].share)
            largest_index = i;
    ItemShare largest = fractional->entries[largest_index];
    fractional->entries[largest_index] = fractional->entries[--fractional->entry_count];
    return largest;
}

/* Extends search->current to target_size, and returns true on success. Skipping an item multiplies `discrepancy_limit`
 * by 1 - share; the search backtracks when it falls below 1. */
static bool extend_solution(Backtracking *search, const FractionalSolution *parent, double discrepancy_limit)
{
    g_auto(FractionalSolution) fractional = copy_feasible_items(search, parent);
    search->remaining_steps -= count_iteration_steps(search->problem, parent->entry_count);
    while (search->remaining_steps > 0 && !problem_is_cancelled(search->problem) &&
           check_feasibility(search, &fractional)) {
        if (search->current->size == search->target_size)
            return true;
        fit_shares(search, &fractional, FIT_ITERATIONS);
        ItemShare entry = pop_largest_share(&fractional);
        solution_add_item(search->current, entry.item);
        if (extend_solution(search, &fractional, discrepancy_limit))
            return true;
        solution_remove_item(search->current, entry.item);
        discrepancy_limit *= 1 - MIN(entry.share, MAX_SHARE);
        if (discrepancy_limit < 1) {
            search->has_unexplored_branches = true;
            break;
        }
    }
    return false;
}

static FractionalSolution create_uniform_shares(const Backtracking *search)
{
    const Problem *problem = search->problem;
    g_auto(FractionalSolution) uniform = {.entry_count = problem->item_count};
    uniform.entries = g_new(ItemShare, problem->item_count);
    uniform.scale_factors = g_new(double, problem->value_count);
    for (int item = 0; item < problem->item_count; item++)
        uniform.entries[item] = (ItemShare){item, (double)search->target_size / problem->item_count};
    for (int value = 0; value < problem->value_count; value++)
        uniform.scale_factors[value] = 1;
    return copy_feasible_items(search, &uniform);
}

bool backtracking_satisfy_quotas(Solution *best, int size, const Quotas *quotas, int64_t *remaining_steps)
{
    const Problem *problem = best->problem;
    int64_t steps_per_descent = count_iteration_steps(problem, problem->item_count) * size * FIT_ITERATIONS;
    if (steps_per_descent * MIN_DESCENT_COUNT > *remaining_steps)
        return false;
    g_autoptr(Solution) current = solution_new(problem);
    g_autofree double *share_sums = g_new(double, problem->value_count);
    g_autofree int *available_counts = g_new(int, problem->value_count);
    int64_t reserved_steps = *remaining_steps / RESERVED_STEPS_DIVISOR; /* in case `quotas` is unsatisfiable */
    Backtracking search = {
        .current = current,
        .problem = problem,
        .quotas = quotas,
        .target_size = size,
        .remaining_steps = *remaining_steps - reserved_steps,
        .share_sums = share_sums,
        .available_counts = available_counts,
    };
    g_auto(FractionalSolution) fractional = create_uniform_shares(&search);
    /* If the fractional relaxation has a residual of one item or more, an integer solution is not expected. */
    search.has_unexplored_branches =
        check_feasibility(&search, &fractional) && fit_shares(&search, &fractional, INITIAL_FIT_ITERATIONS) < 1;
    double discrepancy_limit = 1;
    while (search.has_unexplored_branches && search.remaining_steps > 0 && !problem_is_cancelled(problem)) {
        search.has_unexplored_branches = false;
        if (extend_solution(&search, &fractional, discrepancy_limit)) {
            solution_update_best(best, current, problem->level_count);
            break;
        }
        discrepancy_limit *= 2;
    }
    *remaining_steps = search.remaining_steps + reserved_steps;
    return current->size == size;
}
