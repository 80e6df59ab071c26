#include "selector/solver/lower_bounds.h"

Quotas quotas_new(const Problem *problem)
{
    Quotas quotas = {g_new0(int, problem->value_count), g_new(int, problem->value_count)};
    for (int value = 0; value < problem->value_count; value++)
        quotas.max_counts[value] = INT_MAX;
    return quotas;
}

void quotas_clear(Quotas *quotas)
{
    g_free(quotas->min_counts);
    g_free(quotas->max_counts);
}

static void tighten_quota(Quotas *quotas, int value, int min_count, int max_count)
{
    if (!quotas)
        return;
    quotas->min_counts[value] = MAX(quotas->min_counts[value], min_count);
    quotas->max_counts[value] = MIN(quotas->max_counts[value], max_count);
}

static int64_t compute_coverage_bound(const Problem *problem, const Dimension *dimension, int size, Quotas *quotas)
{
    int uncovered_count = 0;
    for (int value = dimension->first_value + 1; value < dimension->end_value; value++)
        uncovered_count += problem->fixed_counts[value] == 0;
    for (int value = dimension->first_value; value < dimension->end_value; value++) {
        int fixed_count = problem->fixed_counts[value];
        bool is_uncovered = value != dimension->first_value && fixed_count == 0;
        tighten_quota(quotas, value, is_uncovered && size >= uncovered_count,
                      size > uncovered_count ? INT_MAX : fixed_count + is_uncovered);
    }
    return -MIN(uncovered_count, size);
}

/* Returns the attainable node count of `value` that is closest to `target_count`. */
static int clamp_node_count(const Problem *problem, int value, int target_count)
{
    int fixed_count = problem->fixed_counts[value];
    return CLAMP(target_count, fixed_count, fixed_count + problem_count_items_with_value(problem, value));
}

/* Returns the number of items that bring every value of `dimension` as close to `target_count` as possible. */
static int count_required_items(const Problem *problem, const Dimension *dimension, int target_count)
{
    int item_count = 0;
    for (int value = dimension->first_value; value < dimension->end_value; value++)
        item_count += clamp_node_count(problem, value, target_count) - problem->fixed_counts[value];
    return item_count;
}

static int64_t count_pairs(int64_t node_count)
{
    return node_count * (node_count - 1) / 2;
}

/* The number of pairs is minimal when the node counts are as equal as possible. A binary search finds the largest
 * common count that `size` items reach; each remaining item goes to a different value. */
static int64_t compute_pairs_bound(const Problem *problem, const Dimension *dimension, int size, Quotas *quotas)
{
    int target_count = 0;
    for (int step = 1 << 24; step > 0; step /= 2)
        if (count_required_items(problem, dimension, target_count + step) <= size)
            target_count += step;
    int remainder = size - count_required_items(problem, dimension, target_count);
    int64_t pair_count = (int64_t)remainder * target_count;
    for (int value = dimension->first_value; value < dimension->end_value; value++) {
        int node_count = clamp_node_count(problem, value, target_count);
        pair_count += count_pairs(node_count) - count_pairs(problem->fixed_counts[value]);
        tighten_quota(quotas, value, node_count, clamp_node_count(problem, value, target_count + (remainder > 0)));
    }
    return pair_count;
}

int64_t compute_lower_bound(const Problem *problem, int level, int size, Quotas *quotas)
{
    const Dimension *dimension = &problem->dimensions[problem->levels[level].dimension];
    return level == dimension->coverage_level ? compute_coverage_bound(problem, dimension, size, quotas)
                                              : compute_pairs_bound(problem, dimension, size, quotas);
}
