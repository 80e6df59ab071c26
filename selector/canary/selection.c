#include "selector/canary/selection.h"

#include "selector/canary/selection_internal.h"
#include "selector/match/placement_internal.h"
#include "selector/solver/solver.h"

#include <string.h>

/* Aggregated over the pods of the EDS on one node. */
typedef struct {
    bool has_ready_pod;
    int restart_count;
} PodStats;

typedef struct {
    const NodeFilter *filter;
    GHashTable *pod_stats; /* node name -> PodStats */
    uint32_t hash_seed;
} ScoringContext;

static GHashTable *collect_pod_stats(const GPtrArray *pods)
{
    GHashTable *stats_by_node = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; pods && i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        PodStats *stats = g_hash_table_lookup(stats_by_node, pod->node);
        if (!stats) {
            stats = g_new0(PodStats, 1);
            g_hash_table_insert(stats_by_node, (void *)pod->node, stats);
        }
        stats->has_ready_pod |= pod->ready && !pod_is_finished(pod);
        stats->restart_count = (int)MIN((int64_t)stats->restart_count + pod->regular_restart_count, INT32_MAX);
    }
    return stats_by_node;
}

/* Adds mixing rounds, because g_str_hash() gives adjacent hashes to names that differ in one digit. */
static uint32_t hash_string(uint32_t seed, const char *text)
{
    uint32_t hash = seed ^ g_str_hash(text);
    for (int round = 0; round < 3; round++)
        hash = (hash ^ (hash >> 16)) * 0x45d9f3bU;
    return hash;
}

static void add_candidate(GArray *candidates, const ScoringContext *context, const Node *node)
{
    const PodStats *stats = g_hash_table_lookup(context->pod_stats, node->name);
    Candidate candidate = {
        .node = node,
        .labels = node->labels,
        .is_spot = node_is_spot(node),
        .has_ready_pod = stats && stats->has_ready_pod,
        .weight = node_filter_get_preferred_weight(context->filter, node),
        .restart_count = stats ? stats->restart_count : 0,
        .hash = hash_string(context->hash_seed, node->name),
    };
    g_array_append_val(candidates, candidate);
}

static bool can_retain_node(const SelectionInput *input, const NodeFilter *filter, const Node *node)
{
    if (input->is_new_canary)
        return node_filter_evaluate_node(filter, node) == PREDICATE_ALL_PASSED;
    if (!node->ready)
        return true; /* it may be evidence against the canary */
    if (input->pod_terms_changed && (pod_affinity_find_failed_canary_term(filter->pod_affinity, node, false) ||
                                     pod_affinity_find_failed_canary_term(filter->pod_affinity, node, true)))
        return false;
    return !input->requirements_changed || (node_profile_matches_resources(&filter->placement->profile, node) &&
                                            node_profile_matches_resources(&filter->constraints->profile, node) &&
                                            !pod_affinity_find_failed_template_term(filter->pod_affinity, node));
}

/* Returns a new array with a Candidate for each of input->retained_nodes that can stay selected. */
static GArray *find_retained_candidates(const SelectionInput *input, const ScoringContext *context)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, NULL);
    for (size_t i = 0; i < json_array_size(input->retained_nodes); i++)
        g_hash_table_add(names, (void *)atom_new(json_string_value(json_array_get(input->retained_nodes, i))));
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    for (size_t i = 0; g_hash_table_size(names) > 0 && i < input->nodes->len; i++) {
        const Node *node = input->nodes->pdata[i];
        if (g_hash_table_remove(names, node->name) && can_retain_node(input, context->filter, node))
            add_candidate(candidates, context, node);
    }
    return candidates;
}

/* In a large cluster, cache misses on the nodes would take longer than the solver. GCC eliminates the call unless it is
 * inlined. */
__attribute__((always_inline)) static inline void prefetch_nodes(const GPtrArray *nodes, size_t index)
{
    enum { PREFETCH_DISTANCE = 8 };
    if (index + 2 * PREFETCH_DISTANCE >= nodes->len)
        return;
    const Node *near_node = nodes->pdata[index + PREFETCH_DISTANCE];
    const Node *far_node = nodes->pdata[index + 2 * PREFETCH_DISTANCE];
    __builtin_prefetch(far_node);
    __builtin_prefetch(&far_node->ready);
    __builtin_prefetch(near_node->name);
    __builtin_prefetch(near_node->labels.items);
}

static bool has_candidate(const NodeFilter *filter, const GPtrArray *nodes)
{
    for (size_t i = 0; i < nodes->len; i++)
        if (node_filter_evaluate_node(filter, nodes->pdata[i]) == PREDICATE_ALL_PASSED)
            return true;
    return false;
}

/* Evaluates the predicates on every node, stores the counts in `selection`, and returns a new array of Candidate. */
static GArray *filter_nodes(Selection *selection, const ScoringContext *context)
{
    SelectionDetails *details = selection->details;
    GArray *candidates = g_array_sized_new(false, false, sizeof(Candidate), details->nodes->len);
    selection->eligible_nodes = g_ptr_array_sized_new(details->nodes->len);
    for (size_t i = 0; i < details->nodes->len; i++) {
        const Node *node = details->nodes->pdata[i];
        prefetch_nodes(details->nodes, i);
        PredicateResult result = node_filter_evaluate_node(&details->filter, node);
        details->result_counts[result]++;
        if (result != PREDICATE_INELIGIBLE)
            g_ptr_array_add(selection->eligible_nodes, (void *)node);
        if (result == PREDICATE_ALL_PASSED)
            add_candidate(candidates, context, node);
    }
    selection->eligible_count = (int)selection->eligible_nodes->len;
    selection->candidate_count = (int)candidates->len;
    selection->filter_counts = node_filter_build_counts(&details->filter, details->result_counts);
    return candidates;
}

static void remove_selected_candidates(GArray *candidates, GHashTable *selected_set)
{
    if (g_hash_table_size(selected_set) == 0)
        return;
    for (size_t i = candidates->len; i-- > 0;)
        if (g_hash_table_contains(selected_set, g_array_index(candidates, Candidate, i).node))
            g_array_remove_index_fast(candidates, i);
}

/* Adds the best subset of `candidates` to selection->selected_nodes. The sizes include the nodes already selected. */
static void select_candidates(Selection *selection, const GArray *candidates, int desired_size, int max_size,
                              bool are_retained)
{
    SelectionDetails *details = selection->details;
    const CanaryConstraints *constraints = details->filter.constraints;
    solution_free(details->solution);
    problem_free(details->problem);
    details->problem = problem_new(&(ProblemInput){
        .coverage_keys = constraints->coverage_keys,
        .anti_affinity_keys = constraints->anti_affinity_keys,
        .anti_affinity_required = constraints->anti_affinity_required,
        .candidates = candidates,
        .fixed_nodes = selection->selected_nodes,
        .desired_size = desired_size,
        .max_size = max_size,
        .cancellation_flag = details->cancellation_flag,
    });
    details->solution = solution_new(details->problem);
    selection->is_optimal &= solver_find_solution(details->solution);
    for (int i = 0; i < details->solution->size; i++) {
        const Node *node = details->problem->items[details->solution->items[i]].node;
        g_ptr_array_add(selection->selected_nodes, (void *)node);
        g_hash_table_insert(details->selected_set, (void *)node, GINT_TO_POINTER(are_retained));
    }
}

/* A nonzero `replicas` resolves to at least 1. */
static int resolve_replica_count(IntOrPercent replicas, int eligible_count)
{
    return replicas.value > 0 ? MAX(int_or_percent_scale_up(replicas, eligible_count), 1) : 0;
}

static GPtrArray *collect_label_keys(const CanaryConstraints *constraints)
{
    GPtrArray *keys = g_ptr_array_new();
    g_ptr_array_extend(keys, constraints->anti_affinity_keys, NULL, NULL);
    for (size_t i = 0; i < constraints->coverage_keys->len; i++)
        if (!g_ptr_array_find(keys, constraints->coverage_keys->pdata[i], NULL))
            g_ptr_array_add(keys, constraints->coverage_keys->pdata[i]);
    return keys;
}

/* Returns a map from each value of the label `key` (NULL if missing) to the number of `nodes` with it. */
static GHashTable *count_label_values(const GPtrArray *nodes, Atom key)
{
    GHashTable *value_counts = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < nodes->len; i++) {
        Atom value = labels_get(&((const Node *)nodes->pdata[i])->labels, key);
        int node_count = GPOINTER_TO_INT(g_hash_table_lookup(value_counts, value));
        g_hash_table_insert(value_counts, (void *)value, GINT_TO_POINTER(node_count + 1));
    }
    return value_counts;
}

int compare_node_names(const void *left, const void *right)
{
    return strcmp((*(const Node *const *)left)->name, (*(const Node *const *)right)->name);
}

Selection *selection_compute(const SelectionInput *input)
{
    Selection *selection = g_new0(Selection, 1);
    SelectionDetails *details = selection->details = g_new0(SelectionDetails, 1);
    details->filter = (NodeFilter){input->placement, input->constraints, pod_affinity_index_new(input)};
    /* If no otherwise suitable node has allocatable GPUs, the active revision may be a broken device plugin. Its fix
     * still needs canary nodes. */
    details->filter.allows_unavailable_gpus =
        input->placement->profile.gpus > 0 && !has_candidate(&details->filter, input->nodes);
    details->cancellation_flag = input->cancellation_flag;
    details->nodes = g_ptr_array_new();
    g_ptr_array_extend(details->nodes, (GPtrArray *)input->nodes, NULL, NULL);
    details->selected_set = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pod_stats = collect_pod_stats(input->pods);
    ScoringContext context = {&details->filter, pod_stats, hash_string(hash_string(0, input->namespace), input->name)};
    g_autoptr(GArray) candidates = filter_nodes(selection, &context);
    int desired_count = selection->desired_count = resolve_replica_count(input->replicas, selection->eligible_count);
    if (desired_count > 0)
        selection->max_count =
            MAX(desired_count, resolve_replica_count(input->constraints->max_replicas, selection->eligible_count));
    selection->keys = collect_label_keys(input->constraints);
    selection->selected_nodes = g_ptr_array_new();
    selection->is_optimal = !input->no_additions;

    /* Phase 1: all retained nodes stay selected, unless they exceed the size or violate required anti-affinity. */
    g_autoptr(GArray) retained = find_retained_candidates(input, &context);
    int min_count = input->may_shrink || desired_count == 0 ? 0 : (int)retained->len;
    select_candidates(selection, retained, MAX(desired_count, min_count), MAX(selection->max_count, min_count), true);

    /* Phase 2: add new nodes. */
    remove_selected_candidates(candidates, details->selected_set);
    select_candidates(selection, candidates, desired_count, input->no_additions ? 0 : selection->max_count, false);

    g_ptr_array_sort(selection->selected_nodes, compare_node_names);
    for (size_t i = 0; i < selection->keys->len; i++)
        details->value_counts[i] = count_label_values(selection->selected_nodes, selection->keys->pdata[i]);
    selection_find_unmet_constraints(selection);
    return selection;
}

void selection_free(Selection *selection)
{
    if (!selection)
        return;
    SelectionDetails *details = selection->details;
    pod_affinity_index_free(details->filter.pod_affinity);
    g_ptr_array_unref(details->nodes);
    solution_free(details->solution);
    problem_free(details->problem);
    g_hash_table_unref(details->selected_set);
    for (size_t i = 0; i < selection->keys->len; i++)
        g_hash_table_unref(details->value_counts[i]);
    g_free(details);
    g_ptr_array_unref(selection->selected_nodes);
    g_array_unref(selection->filter_counts);
    g_ptr_array_unref(selection->eligible_nodes);
    g_ptr_array_unref(selection->keys);
    g_array_unref(selection->uncovered_values);
    g_ptr_array_unref(selection->unmet_constraints);
    g_free(selection);
}

bool selection_is_candidate(const Selection *selection, const Node *node)
{
    return node_filter_evaluate_node(&selection->details->filter, node) == PREDICATE_ALL_PASSED;
}

bool selection_is_retained(const Selection *selection, const Node *node)
{
    return g_hash_table_lookup(selection->details->selected_set, node) != NULL;
}

json_t *selection_get_node_names(const Selection *selection)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < selection->selected_nodes->len; i++)
        json_array_append_new(names, json_string(((const Node *)selection->selected_nodes->pdata[i])->name));
    return names;
}
