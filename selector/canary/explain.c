/* Explains why an individual node is or is not selected. */
#include "selector/canary/selection.h"
#include "selector/canary/selection_internal.h"

GPtrArray *selection_get_rejected_nodes(const Selection *selection)
{
    const SelectionDetails *details = selection->details;
    GPtrArray *rejected_nodes = g_ptr_array_new();
    for (size_t i = 0; i < details->nodes->len; i++)
        if (node_filter_evaluate_node(&details->filter, details->nodes->pdata[i]) != PREDICATE_ALL_PASSED)
            g_ptr_array_add(rejected_nodes, details->nodes->pdata[i]);
    g_ptr_array_sort(rejected_nodes, compare_node_names);
    return rejected_nodes;
}

char *selection_format_rejection_reason(const Selection *selection, const Node *node)
{
    return node_filter_format_rejection_reason(&selection->details->filter, node);
}

/* Appends the labels of `node` that no other selected node has: those of the coverage keys if `for_coverage` is true,
 * and otherwise those of the remaining keys. */
static void append_unique_labels(GString *text, const Selection *selection, const Node *node, bool for_coverage)
{
    const char *prefix = for_coverage ? "; covers " : "; only canary with ";
    for (size_t i = 0; i < selection->keys->len; i++) {
        Atom key = selection->keys->pdata[i];
        Atom value = labels_get(&node->labels, key);
        if (value && GPOINTER_TO_INT(g_hash_table_lookup(selection->details->value_counts[i], value)) == 1 &&
            g_ptr_array_find(selection->details->filter.constraints->coverage_keys, key, NULL) == for_coverage) {
            g_string_append_printf(text, "%s%s=%s", prefix, key, value);
            prefix = ", ";
        }
    }
}

/* Returns true if the selected nodes have more than one value of any anti-affinity key. */
static bool spans_multiple_values(const Selection *selection)
{
    for (size_t i = 0; i < selection->details->filter.constraints->anti_affinity_keys->len; i++)
        if (g_hash_table_size(selection->details->value_counts[i]) > 1)
            return true;
    return false;
}

char *selection_format_selection_reason(const Selection *selection, const Node *node)
{
    bool is_retained = g_hash_table_lookup(selection->details->selected_set, node);
    if (is_retained)
        return g_strdup("already selected");
    g_autoptr(GString) text = g_string_new("");
    append_unique_labels(text, selection, node, true);
    if (text->len == 0)
        append_unique_labels(text, selection, node, false);
    int weight = node_filter_get_preferred_weight(&selection->details->filter, node);
    if (weight > 0)
        g_string_append_printf(text, "; preferred with weight %d", weight);
    if (text->len > 0)
        return g_strdup(text->str + sizeof "; " - 1);
    return g_strdup(spans_multiple_values(selection) ? "balances the anti-affinity keys"
                                                     : "highest-ranked remaining candidate");
}

/* Describes the first selected node with which `node` violates required anti-affinity. Returns NULL if there is none.
 */
static char *format_anti_affinity_conflict(const Selection *selection, const Node *node)
{
    const CanaryConstraints *constraints = selection->details->filter.constraints;
    const GPtrArray *keys = constraints->anti_affinity_keys;
    for (size_t key_index = 0; constraints->anti_affinity_required && key_index < keys->len; key_index++) {
        Atom key = keys->pdata[key_index];
        Atom value = labels_get(&node->labels, key);
        for (size_t i = 0; i < selection->selected_nodes->len; i++) {
            const Node *selected_node = selection->selected_nodes->pdata[i];
            if (labels_get(&selected_node->labels, key) == value)
                return g_strdup_printf("it has the same value of %s as %s, which violates "
                                       "nodeAntiAffinityPolicy=Required",
                                       key, selected_node->name);
        }
    }
    return NULL;
}

/* Returns the item of the nonempty `solution` whose replacement by `item` gives the lowest score, and stores that score
 * in *swap_score. */
static int find_best_swap(const Solution *solution, int item, Score *swap_score)
{
    g_autoptr(Solution) swapped = solution_new(solution->problem);
    solution_copy_from(swapped, solution);
    solution_add_item(swapped, item);
    int replaced_item = NO_INDEX;
    for (int i = 0; i < solution->size; i++) {
        solution_remove_item(swapped, solution->items[i]);
        if (replaced_item == NO_INDEX ||
            score_is_less(swapped->score.levels, swap_score->levels, solution->problem->level_count)) {
            replaced_item = solution->items[i];
            *swap_score = swapped->score;
        }
        solution_add_item(swapped, solution->items[i]);
    }
    return replaced_item;
}

/* Names the selected node that `node` comes closest to replacing, and the first criterion on which they differ. */
static char *format_deciding_criterion(const Solution *solution, const Node *node)
{
    static const char *const descriptions[] = {
        [CRITERION_COVERAGE] = "covers more values of ",
        [CRITERION_PAIRS] = "gives a more even spread over ",
        [CRITERION_MISSING_LABELS] = "has fewer missing anti-affinity labels",
        [CRITERION_NO_READY_POD] = "has a Ready pod as a baseline",
        [CRITERION_WEIGHT] = "has a higher preferred weight",
        [CRITERION_RESTARTS] = "has fewer container restarts",
        [CRITERION_SPOT] = "has the same score and is not a spot node",
        [CRITERION_HASH] = "has the same score and ranks first by the hash tie-breaker",
    };
    const Problem *problem = solution->problem;
    int item = 0;
    while (problem->items[item].node != node)
        item++;
    Score swap_score = {0};
    const char *selected_name = problem->items[find_best_swap(solution, item, &swap_score)].node->name;
    int index = 0;
    while (index < problem->level_count - 1 && swap_score.levels[index] == solution->score.levels[index])
        index++;
    const Level *level = &problem->levels[index];
    if (swap_score.levels[index] < solution->score.levels[index])
        return g_strdup_printf("it scores no worse than %s, but the search reached its step limit", selected_name);
    return g_strdup_printf("%s %s%s", selected_name, descriptions[level->criterion], level->key ? level->key : "");
}

static char *format_unselected_reason(const Selection *selection, const Node *node)
{
    char *conflict = format_anti_affinity_conflict(selection, node);
    if (conflict)
        return conflict;
    if (selection->details->solution->size > 0)
        return format_deciding_criterion(selection->details->solution, node);
    return g_strdup(selection->desired_count == 0 ? "replicas is 0" : "enough canary nodes are already selected");
}

char *selection_explain_node(const Selection *selection, const Node *node)
{
    g_autofree char *rejection_reason = selection_format_rejection_reason(selection, node);
    bool is_selected = g_hash_table_contains(selection->details->selected_set, node);
    if (rejection_reason && is_selected)
        return g_strdup_printf("%s remains a canary, but is no longer a candidate: %s.", node->name, rejection_reason);
    if (rejection_reason)
        return g_strdup_printf("%s cannot be a canary: %s.", node->name, rejection_reason);
    g_autofree char *reason =
        is_selected ? selection_format_selection_reason(selection, node) : format_unselected_reason(selection, node);
    return g_strdup_printf("%s is %s: %s.", node->name, is_selected ? "a canary" : "a candidate, but was not selected",
                           reason);
}
