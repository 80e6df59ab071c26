/* Checks selections against the brute-force reference solver, and against planted solutions. */
#include "tests/unit/selector/node_generator.h"
#include "tests/unit/selector/reference_solver.h"

#include <criterion/criterion.h>

enum { MAX_VALUES = 200, SOURCE = 2 * MAX_VALUES, SINK };

static NodeSet nodes_to_set(const GPtrArray *nodes)
{
    NodeSet set = 0;
    for (size_t i = 0; i < nodes->len; i++)
        set |= 1U << g_ascii_strtoull(((const Node *)nodes->pdata[i])->name + 1, NULL, 10);
    return set;
}

static void assert_optimal(const ReferenceProblem *problem, SearchSpace space, NodeSet set, int level_count,
                           unsigned seed)
{
    cr_assert(reference_is_feasible(problem, space, set), "seed %u: the set %#x is infeasible", seed, set);
    if (level_count == 0)
        return;
    ReferenceScore actual = reference_compute_score(problem, space, set);
    ReferenceScore expected = reference_find_optimal_score(problem, space);
    int level = 0;
    while (level < level_count - 1 && actual.levels[level] == expected.levels[level])
        level++;
    cr_assert_eq(actual.levels[level], expected.levels[level],
                 "seed %u: the set %#x scores %d at level %d, expected %d", seed, set, actual.levels[level], level,
                 expected.levels[level]);
}

static void assert_explanations_consistent(const SelectionFixture *fixture, const ReferenceProblem *problem,
                                           unsigned seed)
{
    g_autoptr(GPtrArray) rejected_nodes = selection_get_rejected_nodes(fixture->selection);
    bool is_consistent =
        nodes_to_set(rejected_nodes) == (nodes_to_set(fixture->nodes) & ~reference_get_candidates(problem));
    for (size_t i = 0; i < fixture->nodes->len; i++) {
        const Node *node = fixture->nodes->pdata[i];
        g_autofree char *explanation = selection_explain_node(fixture->selection, node);
        bool is_reported_selected = strstr(explanation, " is a canary") || strstr(explanation, " remains a canary");
        is_consistent &= is_reported_selected == g_ptr_array_find(fixture->selection->selected_nodes, node, NULL) &&
                         !strstr(explanation, "(null)");
    }
    cr_assert(is_consistent, "seed %u: the explanations are inconsistent with the selection", seed);
}

/* The selection must not change if the input is reordered, or if its nodes are passed back as retained_nodes, as the
 * controller does. */
static void assert_selection_stable(SelectionFixture *fixture, GRand *random, unsigned seed)
{
    NodeSet selected = nodes_to_set(fixture->selection->selected_nodes);
    shuffle_array(fixture->nodes, random);
    shuffle_array(fixture->pods, random);
    shuffle_array(fixture->affinity_snapshot->pods, random);
    cr_assert_eq(nodes_to_set(fixture_compute_selection(fixture)->selected_nodes), selected,
                 "seed %u: the selection depends on the input order", seed);
    json_array_clear(fixture->retained_nodes);
    for (size_t i = 0; i < fixture->selection->selected_nodes->len; i++)
        json_array_append_new(fixture->retained_nodes,
                              json_string(((const Node *)fixture->selection->selected_nodes->pdata[i])->name));
    fixture->may_shrink = false;
    cr_assert_eq(nodes_to_set(fixture_compute_selection(fixture)->selected_nodes), selected,
                 "seed %u: the selection changed after its nodes were retained", seed);
}

static void check_random_problems(ProblemLimits limits, unsigned seed_count)
{
    for (unsigned seed = 1; seed <= seed_count; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        ReferenceProblem problem = reference_generate_problem(limits, random);
        g_autoptr(SelectionFixture) fixture = reference_create_fixture(&problem);
        const Selection *selection = fixture_compute_selection(fixture);
        bool must_be_optimal = limits.key_count <= 2 || selection->candidate_count <= 16;
        cr_assert(selection->desired_count == reference_get_desired_count(&problem) &&
                      (selection->is_optimal || !must_be_optimal),
                  "seed %u", seed);

        NodeSet selected = nodes_to_set(selection->selected_nodes);
        NodeSet fixed_nodes = selected & reference_get_retained_nodes(&problem);
        int level_count = selection->is_optimal ? REFERENCE_LEVEL_COUNT : 0;
        assert_optimal(&problem, reference_get_retention_space(&problem), fixed_nodes, level_count, seed);
        assert_optimal(&problem, reference_get_addition_space(&problem, fixed_nodes), selected, level_count, seed);
        assert_explanations_consistent(fixture, &problem, seed);
        assert_selection_stable(fixture, random, seed);
    }
}

Test(solver, matches_brute_force_with_two_keys)
{
    check_random_problems((ProblemLimits){1, 12, .key_count = 2, .max_replicas = 8}, 500);
}

Test(solver, matches_brute_force_with_two_keys_and_many_candidates)
{
    check_random_problems((ProblemLimits){17, 26, .key_count = 2, .max_replicas = 4}, 150);
}

Test(solver, matches_brute_force_with_four_keys_and_few_candidates)
{
    check_random_problems((ProblemLimits){1, 12, .key_count = 4, .max_replicas = 8}, 400);
    check_random_problems((ProblemLimits){15, 16, .key_count = 4, .max_replicas = 10}, 30);
}

Test(solver, matches_brute_force_whenever_is_optimal_is_set)
{
    check_random_problems((ProblemLimits){17, 26, .key_count = 4, .max_replicas = 4}, 100);
}

static int get_label_value(const Node *node, int key)
{
    g_autofree char *name = g_strdup_printf("k%d", key);
    return (int)g_ascii_strtoull(labels_find(&node->labels, name) + 1, NULL, 10);
}

static int count_pairs(const GPtrArray *nodes, int key)
{
    int node_counts[MAX_VALUES] = {0};
    int pair_count = 0;
    for (size_t i = 0; i < nodes->len; i++)
        pair_count += node_counts[get_label_value(nodes->pdata[i], key)]++;
    return pair_count;
}

typedef struct {
    int tail, head;
    int64_t cost;
} ResidualArc;

static void add_arc(GArray *arcs, bool is_reverse, ResidualArc arc)
{
    if (is_reverse)
        arc = (ResidualArc){arc.head, arc.tail, -arc.cost};
    g_array_append_val(arcs, arc);
}

/* Returns the residual graph of the selection. Its vertices are the values of k0, the values of k1, SOURCE and SINK.
 * Each cycle is an exchange of selected and unselected nodes. */
static GArray *build_residual_graph(const SelectionFixture *fixture)
{
    static const int64_t pair_costs[] = {100000000, 10000};
    GArray *arcs = g_array_new(false, false, sizeof(ResidualArc));
    int node_counts[2 * MAX_VALUES] = {0};
    for (size_t i = 0; i < fixture->pods->len; i++) {
        const Pod *pod = fixture->pods->pdata[i];
        const Node *node = fixture->nodes->pdata[i];
        bool is_selected = g_ptr_array_find(fixture->selection->selected_nodes, node, NULL);
        ResidualArc arc = {get_label_value(node, 0), MAX_VALUES + get_label_value(node, 1), pod->regular_restart_count};
        node_counts[arc.tail] += is_selected;
        node_counts[arc.head] += is_selected;
        add_arc(arcs, is_selected, arc);
    }
    for (int value = 0; value < 2 * MAX_VALUES; value++) {
        int key = value / MAX_VALUES;
        for (int is_reverse = 0; is_reverse <= MIN(node_counts[value], 1); is_reverse++) {
            int64_t cost = pair_costs[key] * (node_counts[value] - is_reverse);
            add_arc(arcs, is_reverse, key == 0 ? (ResidualArc){SOURCE, value, cost} : (ResidualArc){value, SINK, cost});
        }
    }
    return arcs;
}

static bool has_negative_cycle(const GArray *arcs)
{
    int64_t distances[SINK + 1] = {0};
    bool changed = true;
    for (int iteration = 0; changed && iteration <= SINK + 1; iteration++) {
        changed = false;
        for (size_t i = 0; i < arcs->len; i++) {
            ResidualArc arc = g_array_index(arcs, ResidualArc, i);
            changed |= distances[arc.tail] + arc.cost < distances[arc.head];
            distances[arc.head] = MIN(distances[arc.head], distances[arc.tail] + arc.cost);
        }
    }
    return changed;
}

/* One key has few values and the other has many. The problem is too large for brute force, but a flow has minimum cost
 * for its size if its residual graph has no negative cycle. */
Test(solver, contracted_shortest_paths_leave_no_negative_cycle)
{
    for (unsigned seed = 0; seed < 24; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(SelectionFixture) fixture = fixture_new();
        int value_counts[] = {MAX_VALUES, MAX_VALUES};
        value_counts[seed % 2] = 1 + (int)seed / 2 % 6;
        for (int i = 0; i < 400; i++) {
            g_autofree char *name = g_strdup_printf("n%d", i);
            int first_value = g_rand_int_range(random, 0, value_counts[0]);
            g_autofree char *labels =
                g_strdup_printf("k0=v%d,k1=v%d", first_value, g_rand_int_range(random, 0, value_counts[1]));
            fixture_add_node(fixture, name, labels);
            fixture_add_eds_pod(fixture, name)->regular_restart_count = g_rand_int_range(random, 0, 20);
        }
        fixture_set_spec(fixture, "'replicas': 250, 'nodeAntiAffinityKeys': ['k0', 'k1']", "");
        cr_assert_eq(fixture_compute_selection(fixture)->selected_nodes->len, 250, "seed %u", seed);
        g_autoptr(GArray) arcs = build_residual_graph(fixture);
        cr_expect_not(has_negative_cycle(arcs), "seed %u", seed);
    }
}

/* In this test and the next, the solver reaches its step limit before it finds the planted solution. */
Test(solver, third_key_is_near_optimal_if_planted_solution_is_not_found)
{
    g_autoptr(SelectionFixture) fixture =
        generate_fixture((ClusterParameters){2000, 3, 200, 0.75, .planted_size = 200}, 1, "200", "Preferred");
    const GPtrArray *selected = fixture_compute_selection(fixture)->selected_nodes;
    cr_expect_eq(selected->len, 200);
    cr_expect_eq(count_pairs(selected, 0) + count_pairs(selected, 1), 0);
    cr_expect_leq(count_pairs(selected, 2), 30);
}

Test(solver, required_policy_size_is_near_optimal_if_planted_solution_is_not_found)
{
    g_autoptr(SelectionFixture) fixture =
        generate_fixture((ClusterParameters){500, 3, 60, 0.5, .planted_size = 60}, 1, "60", "Required");
    const GPtrArray *selected = fixture_compute_selection(fixture)->selected_nodes;
    cr_expect_geq(selected->len, 59);
    cr_expect_eq(count_pairs(selected, 0) + count_pairs(selected, 1) + count_pairs(selected, 2), 0);
}

Test(solver, finds_planted_solution)
{
    static const ClusterParameters cases[] = {
        {2000, 3, 50, 1, LABELS_INDEPENDENT, 50}, {2000, 4, 30, 1, LABELS_INDEPENDENT, 30},
        {2000, 3, 60, 1.5, LABELS_ONE_RARE, 50},  {2000, 4, 30, 1.5, LABELS_ONE_RARE, 30},
        {2000, 3, 50, 1, LABELS_CORRELATED, 50},  {2000, 4, 36, 1, LABELS_CORRELATED, 30},
    };
    for (unsigned i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        ClusterParameters parameters = cases[i / 2];
        g_autofree char *replicas = g_strdup_printf("%d", parameters.planted_size);
        g_autoptr(SelectionFixture) fixture =
            generate_fixture(parameters, i, replicas, i % 2 ? "Required" : "Preferred");
        const GPtrArray *selected = fixture_compute_selection(fixture)->selected_nodes;
        cr_expect_eq(selected->len, (unsigned)parameters.planted_size, "seed %u", i);
        for (int key = 0; key < parameters.key_count; key++)
            cr_expect_eq(count_pairs(selected, key), 0, "seed %u: two selected nodes share a value of k%d", i, key);
    }
}

Test(solver, hash_tie_breaker_selects_different_nodes_for_different_names)
{
    g_autoptr(SelectionFixture) fixture = generate_fixture((ClusterParameters){200, 1, 1}, 1, "1", "Preferred");
    g_autoptr(GHashTable) selected_nodes = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < 10; i++) {
        g_autofree char *name = g_strdup_printf("agent-%d", i);
        SelectionInput input = fixture_get_input(fixture);
        input.name = name;
        g_autoptr(Selection) selection = selection_compute(&input);
        g_hash_table_add(selected_nodes, selection->selected_nodes->pdata[0]);
    }
    cr_expect_geq(g_hash_table_size(selected_nodes), 7);
}
