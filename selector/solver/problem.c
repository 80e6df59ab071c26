#include "selector/solver/problem.h"

#include <string.h>

/* The values of one coverage or anti-affinity key, during problem_new(). */
typedef struct {
    Atom key;
    Dimension dimension;
    GHashTable *fixed_counts; /* label value (NULL if missing) -> number of fixed nodes */
    Atom *values;             /* indexed by item, before the items are sorted */
} Column;

typedef struct {
    Column columns[MAX_KEYS];
    int column_count;
} LabelTable;

/* Returns 0 if `key` is absent. */
static int lookup_int(GHashTable *table, Atom key)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, key));
}

static int add_level(Problem *problem, Criterion criterion, Atom key)
{
    problem->levels[problem->level_count] = (Level){criterion, key, NO_INDEX};
    return problem->level_count++;
}

static Column *get_or_add_column(LabelTable *table, Atom key)
{
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].key == key)
            return &table->columns[i];
    table->columns[table->column_count] = (Column){key};
    return &table->columns[table->column_count++];
}

static void add_levels(Problem *problem, LabelTable *table, const ProblemInput *input)
{
    add_level(problem, CRITERION_SHORTFALL, NULL);
    for (size_t i = 0; i < input->coverage_keys->len; i++) {
        Atom key = input->coverage_keys->pdata[i];
        get_or_add_column(table, key)->dimension.coverage_level = add_level(problem, CRITERION_COVERAGE, key);
    }
    problem->size_level = add_level(problem, CRITERION_SIZE, NULL);
    for (size_t i = 0; i < input->anti_affinity_keys->len; i++) {
        Atom key = input->anti_affinity_keys->pdata[i];
        get_or_add_column(table, key)->dimension.pairs_level = add_level(problem, CRITERION_PAIRS, key);
    }
    for (Criterion criterion = CRITERION_MISSING_LABELS; criterion <= CRITERION_HASH; criterion++)
        add_level(problem, criterion, NULL);
}

static void column_init(Column *column, const GPtrArray *fixed_nodes, size_t item_count)
{
    column->values = g_new(Atom, item_count);
    column->fixed_counts = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < fixed_nodes->len; i++) {
        Atom value = labels_get(&((const Node *)fixed_nodes->pdata[i])->labels, column->key);
        g_hash_table_insert(column->fixed_counts, (void *)value,
                            GINT_TO_POINTER(lookup_int(column->fixed_counts, value) + 1));
    }
}

/* Skips `candidate` if it violates required anti-affinity with a fixed node. */
static void add_item(Problem *problem, const LabelTable *table, const Candidate *candidate)
{
    size_t item = problem->item_count;
    int missing_label_count = 0;
    for (int i = 0; i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        Atom value = column->values[item] = labels_get(&candidate->labels, column->key);
        if (column->dimension.pairs_level && problem->anti_affinity_required &&
            lookup_int(column->fixed_counts, value) > 0)
            return;
        missing_label_count += column->dimension.pairs_level && !value;
    }
    int32_t *costs = &problem->cost_matrix[item * problem->level_count];
    /* CRITERION_MISSING_LABELS to CRITERION_HASH */
    const int32_t last_costs[] = {missing_label_count,      !candidate->has_ready_pod, -candidate->weight,
                                  candidate->restart_count, candidate->is_spot,        (int32_t)(candidate->hash >> 1)};
    costs[problem->size_level] = 1;
    memcpy(costs + problem->level_count - G_N_ELEMENTS(last_costs), last_costs, sizeof last_costs);
    problem->items[problem->item_count++] = (Item){candidate->node, costs};
}

static bool has_duplicate_value(const Column *column, int item_count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < item_count; i++)
        if ((column->values[i] || column->dimension.pairs_level) && !g_hash_table_add(seen, (void *)column->values[i]))
            return true;
    return false;
}

/* If all items have distinct values of a key, such as the host name, the cost of an item does not depend on the other
 * selected items. The levels of that key are therefore additive. */
static void set_additive_costs(Problem *problem, const Column *column)
{
    const int levels[] = {column->dimension.coverage_level, column->dimension.pairs_level};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        for (int item = 0; levels[i] && item < problem->item_count; item++)
            problem->items[item].costs[levels[i]] =
                criterion_get_marginal_cost(problem->levels[levels[i]].criterion, !column->values[item],
                                            lookup_int(column->fixed_counts, column->values[item]));
}

static int compare_items(const void *left_item, const void *right_item, void *level_count)
{
    const Item *left = left_item;
    const Item *right = right_item;
    for (int level = 0; level < GPOINTER_TO_INT(level_count); level++)
        if (left->costs[level] != right->costs[level])
            return left->costs[level] < right->costs[level] ? -1 : 1;
    return strcmp(left->node->name, right->node->name);
}

/* Numbers the values of `column` in order of first occurrence in the sorted items, and appends an entry for each to
 * `fixed_counts`. A NULL `column` adds a dummy dimension. */
static void add_dimension(Problem *problem, int dimension_index, const Column *column, GArray *fixed_counts)
{
    Dimension *dimension = &problem->dimensions[dimension_index];
    *dimension = column ? column->dimension : (Dimension){0};
    dimension->first_value = (int)fixed_counts->len;
    int fixed_count = column ? lookup_int(column->fixed_counts, NULL) : 0;
    g_array_append_val(fixed_counts, fixed_count);
    g_autoptr(GHashTable) values_by_label = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < problem->item_count; i++) {
        const Item *item = &problem->items[i];
        Atom label = column ? column->values[(item->costs - problem->cost_matrix) / problem->level_count] : NULL;
        int value = label ? lookup_int(values_by_label, label) : dimension->first_value;
        if (label && value == 0) {
            value = (int)fixed_counts->len;
            g_hash_table_insert(values_by_label, (void *)label, GINT_TO_POINTER(value));
            fixed_count = lookup_int(column->fixed_counts, label);
            g_array_append_val(fixed_counts, fixed_count);
        }
        item->values[dimension_index] = value;
    }
    dimension->end_value = (int)fixed_counts->len;
    if (dimension->coverage_level)
        problem->levels[dimension->coverage_level].dimension = dimension_index;
    if (dimension->pairs_level)
        problem->levels[dimension->pairs_level].dimension = dimension_index;
}

static void add_dimensions(Problem *problem, const LabelTable *table)
{
    const Column *dimension_columns[MAX_KEYS] = {0};
    int dimension_count = 0;
    for (int i = 0; i < table->column_count; i++) {
        if (has_duplicate_value(&table->columns[i], problem->item_count))
            dimension_columns[dimension_count++] = &table->columns[i];
        else
            set_additive_costs(problem, &table->columns[i]);
    }
    g_qsort_with_data(problem->items, problem->item_count, sizeof(Item), compare_items,
                      GINT_TO_POINTER(problem->level_count));
    problem->dimension_count = MAX(dimension_count, 2);
    problem->value_matrix = g_new(int, (size_t)problem->item_count * problem->dimension_count);
    for (int i = 0; i < problem->item_count; i++)
        problem->items[i].values = &problem->value_matrix[(size_t)i * problem->dimension_count];
    GArray *fixed_counts = g_array_new(false, false, sizeof(int));
    for (int i = 0; i < problem->dimension_count; i++)
        add_dimension(problem, i, dimension_columns[i], fixed_counts);
    problem->value_count = (int)fixed_counts->len;
    problem->fixed_counts = (void *)g_array_free(fixed_counts, false);
}

/* Builds items_by_value and value_offsets with a counting sort. */
static void index_items_by_value(Problem *problem)
{
    int entry_count = problem->item_count * problem->dimension_count;
    int *offsets = problem->value_offsets = g_new0(int, problem->value_count + 1);
    problem->items_by_value = g_new(int, entry_count);
    for (int i = 0; i < entry_count; i++)
        offsets[problem->value_matrix[i]]++;
    for (int value = 1; value <= problem->value_count; value++)
        offsets[value] += offsets[value - 1];
    for (int i = entry_count - 1; i >= 0; i--)
        problem->items_by_value[--offsets[problem->value_matrix[i]]] = i / problem->dimension_count;
}

/* Returns an upper bound on the size of a feasible solution. */
static int compute_size_upper_bound(const Problem *problem)
{
    int upper_bound = problem->item_count;
    for (int i = 0; problem->anti_affinity_required && i < problem->dimension_count; i++) {
        const Dimension *dimension = &problem->dimensions[i];
        int value_count = dimension->end_value - dimension->first_value -
                          (problem_count_items_with_value(problem, dimension->first_value) == 0);
        if (dimension->pairs_level)
            upper_bound = MIN(upper_bound, value_count);
    }
    return upper_bound;
}

Problem *problem_new(const ProblemInput *input)
{
    enum { PREFETCH_DISTANCE = 8 };
    const GArray *candidates = input->candidates;
    Problem *problem = g_new0(Problem, 1);
    problem->anti_affinity_required = input->anti_affinity_required;
    LabelTable table = {0};
    add_levels(problem, &table, input);
    for (int i = 0; i < table.column_count; i++)
        column_init(&table.columns[i], input->fixed_nodes, candidates->len);
    problem->items = g_new(Item, candidates->len);
    problem->cost_matrix = g_new0(int32_t, (size_t)candidates->len * problem->level_count);
    for (size_t i = 0; i < candidates->len; i++) {
        size_t prefetch_index = MIN(i + PREFETCH_DISTANCE, candidates->len - 1);
        __builtin_prefetch(g_array_index(candidates, Candidate, prefetch_index).labels.items);
        add_item(problem, &table, &g_array_index(candidates, Candidate, i));
    }
    add_dimensions(problem, &table);
    index_items_by_value(problem);
    for (int i = 0; i < table.column_count; i++) {
        g_free((void *)table.columns[i].values);
        g_hash_table_unref(table.columns[i].fixed_counts);
    }
    int upper_bound = compute_size_upper_bound(problem);
    problem->max_size = CLAMP(input->max_size - (int)input->fixed_nodes->len, 0, upper_bound);
    problem->desired_size = CLAMP(input->desired_size - (int)input->fixed_nodes->len, 0, upper_bound);
    problem->cancellation_flag = input->cancellation_flag;
    return problem;
}

void problem_free(Problem *problem)
{
    if (!problem)
        return;
    g_free(problem->items);
    g_free(problem->fixed_counts);
    g_free(problem->items_by_value);
    g_free(problem->value_offsets);
    g_free(problem->cost_matrix);
    g_free(problem->value_matrix);
    g_free(problem);
}
