/* The summary of a selection: its nodes, its uncovered values and its unmet constraints. */
#include "selector/canary/selection.h"
#include "selector/canary/selection_internal.h"

#include <string.h>

enum { MAX_LISTED_NODES = 5, MAX_LISTED_VIOLATIONS = 3 };

/* Aggregated over the eligible nodes with one uncovered value. */
typedef struct {
    Atom value;
    int node_count;
    unsigned result_mask;        /* one bit for each PredicateResult that occurs */
    bool has_feasible_candidate; /* a candidate does not violate required anti-affinity with the selected nodes */
} ValueStats;

static const char *pluralize_canary(size_t count)
{
    return count == 1 ? "canary" : "canaries";
}

static bool violates_anti_affinity(const Selection *selection, const Node *node)
{
    const CanaryConstraints *constraints = selection->details->filter.constraints;
    for (size_t i = 0; constraints->anti_affinity_required && i < constraints->anti_affinity_keys->len; i++)
        if (g_hash_table_contains(selection->details->value_counts[i],
                                  labels_get(&node->labels, selection->keys->pdata[i])))
            return true;
    return false;
}

static char *format_uncovered_cause(const Selection *selection, const ValueStats *stats)
{
    int first_result = g_bit_nth_lsf(stats->result_mask, -1);
    if (!(stats->result_mask & (1U << PREDICATE_ALL_PASSED)))
        return stats->result_mask == 1U << first_result
                   ? g_strconcat("all ", predicate_result_to_string(first_result), NULL)
                   : g_strdup("none is a candidate");
    if (selection->desired_count == 0)
        return g_strdup("replicas is 0");
    if (!stats->has_feasible_candidate)
        return g_strdup("nodeAntiAffinityPolicy=Required allows none of them");
    if ((int)selection->selected_nodes->len < selection->max_count)
        return g_strdup("the canary nodes are already selected");
    return g_strdup_printf("%s only %d %s",
                           selection->max_count > selection->desired_count ? "maxReplicas allows"
                                                                           : "replicas and maxReplicas allow",
                           selection->max_count, pluralize_canary(selection->max_count));
}

static int compare_value_stats(const void *left, const void *right)
{
    return strcmp((*(const ValueStats *const *)left)->value, (*(const ValueStats *const *)right)->value);
}

static void add_uncovered_values(Selection *selection, Atom key)
{
    unsigned key_index = 0;
    g_ptr_array_find(selection->keys, key, &key_index);
    g_autoptr(GPtrArray) all_stats = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) stats_by_value = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < selection->eligible_nodes->len; i++) {
        const Node *node = selection->eligible_nodes->pdata[i];
        Atom value = labels_get(&node->labels, key);
        if (!value || g_hash_table_contains(selection->details->value_counts[key_index], value))
            continue;
        ValueStats *stats = g_hash_table_lookup(stats_by_value, value);
        if (!stats) {
            stats = g_memdup2(&(ValueStats){value}, sizeof(ValueStats));
            g_hash_table_insert(stats_by_value, (void *)value, stats);
            g_ptr_array_add(all_stats, stats);
        }
        stats->node_count++;
        PredicateResult result = node_filter_evaluate_node(&selection->details->filter, node);
        stats->result_mask |= 1U << result;
        stats->has_feasible_candidate |= result == PREDICATE_ALL_PASSED && !violates_anti_affinity(selection, node);
    }
    g_ptr_array_sort(all_stats, compare_value_stats);
    for (size_t i = 0; i < all_stats->len; i++) {
        const ValueStats *stats = all_stats->pdata[i];
        UncoveredValue uncovered = {key, stats->value, stats->node_count, format_uncovered_cause(selection, stats)};
        g_array_append_val(selection->uncovered_values, uncovered);
    }
}

/* Returns the reason why fewer than desired_count nodes are selected. */
static const char *get_shortfall_cause(const Selection *selection)
{
    const SelectionDetails *details = selection->details;
    for (size_t i = 0; details->filter.constraints->anti_affinity_required && i < selection->eligible_nodes->len; i++) {
        const Node *node = selection->eligible_nodes->pdata[i];
        if (!g_hash_table_contains(details->selected_set, node) &&
            node_filter_evaluate_node(&details->filter, node) == PREDICATE_ALL_PASSED)
            return selection->is_optimal
                       ? "nodeAntiAffinityPolicy=Required allows no more"
                       : "the search found no larger set that satisfies nodeAntiAffinityPolicy=Required";
    }
    return "no other node is a candidate";
}

static void add_unmet_constraints(Selection *selection)
{
    GPtrArray *messages = selection->unmet_constraints;
    unsigned selected_count = selection->selected_nodes->len;
    if (selected_count == 0)
        return;
    if ((int)selected_count < selection->desired_count)
        g_ptr_array_add(messages, g_strdup_printf("only %u of %d canaries: %s", selected_count,
                                                  selection->desired_count, get_shortfall_cause(selection)));
    for (size_t i = 0; i < selection->details->filter.constraints->anti_affinity_keys->len; i++) {
        GHashTable *value_counts = selection->details->value_counts[i];
        const char *key = selection->keys->pdata[i];
        unsigned distinct_count = g_hash_table_size(value_counts);
        int missing_count = GPOINTER_TO_INT(g_hash_table_lookup(value_counts, NULL));
        if (missing_count > 0)
            g_ptr_array_add(messages, g_strdup_printf("%d %s without the label %s", missing_count,
                                                      pluralize_canary(missing_count), key));
        if (distinct_count < selected_count && missing_count < (int)selected_count)
            g_ptr_array_add(messages, g_strdup_printf("%u canaries share %u value%s of %s", selected_count,
                                                      distinct_count, distinct_count == 1 ? "" : "s", key));
    }
}

static void uncovered_value_clear(void *uncovered)
{
    g_free(((UncoveredValue *)uncovered)->cause);
}

void selection_find_unmet_constraints(Selection *selection)
{
    selection->uncovered_values = g_array_new(false, false, sizeof(UncoveredValue));
    g_array_set_clear_func(selection->uncovered_values, uncovered_value_clear);
    const GPtrArray *coverage_keys = selection->details->filter.constraints->coverage_keys;
    for (size_t i = 0; i < coverage_keys->len; i++)
        add_uncovered_values(selection, coverage_keys->pdata[i]);
    selection->unmet_constraints = g_ptr_array_new_with_free_func(g_free);
    add_unmet_constraints(selection);
}

static char *format_empty_selection(const Selection *selection)
{
    const SelectionDetails *details = selection->details;
    unsigned node_count = details->nodes->len;
    if (selection->desired_count == 0)
        return g_strdup("No canary nodes: replicas is 0");
    if (node_count == 0)
        return g_strdup("No node can be a canary: there are no nodes");
    GString *text = g_string_new("");
    g_string_printf(text, "No node can be a canary: of %u node%s", node_count, node_count == 1 ? "" : "s");
    for (PredicateResult result = 0; result < PREDICATE_ALL_PASSED; result++)
        if (details->result_counts[result] > 0)
            g_string_append_printf(text, ", %d %s", details->result_counts[result], predicate_result_to_string(result));
    return g_string_free(text, false);
}

static void append_omitted_count(GString *text, unsigned total_count, unsigned max_listed)
{
    if (total_count > max_listed)
        g_string_append_printf(text, " and %u more", total_count - max_listed);
}

char *selection_format_summary(const Selection *selection)
{
    unsigned selected_count = selection->selected_nodes->len;
    if (selected_count == 0)
        return format_empty_selection(selection);
    GString *text = g_string_new("");
    g_string_printf(text, "Selected %u canary node%s", selected_count, selected_count == 1 ? "" : "s");
    for (size_t i = 0; i < MIN(selected_count, MAX_LISTED_NODES); i++)
        g_string_append_printf(text, "%s %s", i > 0 ? "," : ":",
                               ((const Node *)selection->selected_nodes->pdata[i])->name);
    append_omitted_count(text, selected_count, MAX_LISTED_NODES);
    for (size_t i = 0; i < MIN(selection->unmet_constraints->len, MAX_LISTED_VIOLATIONS); i++)
        g_string_append_printf(text, "; %s", (const char *)selection->unmet_constraints->pdata[i]);
    for (size_t i = 0; i < MIN(selection->uncovered_values->len, MAX_LISTED_VIOLATIONS); i++) {
        const UncoveredValue *uncovered = &g_array_index(selection->uncovered_values, UncoveredValue, i);
        g_string_append_printf(text, "%s %s=%s (%d node%s, %s)", i > 0 ? "," : "; not covered:", uncovered->key,
                               uncovered->value, uncovered->node_count, uncovered->node_count == 1 ? "" : "s",
                               uncovered->cause);
    }
    append_omitted_count(text, selection->uncovered_values->len, MAX_LISTED_VIOLATIONS);
    return g_string_free(text, false);
}
