#include "tests/unit/selector/reference_solver.h"

enum { NODE_AFFINITY_WEIGHT = 30, WEB_AFFINITY_WEIGHT = 20, DB_ANTI_AFFINITY_WEIGHT = 50 };

static bool draw_bool(GRand *random, int percent)
{
    return g_rand_int_range(random, 0, 100) < percent;
}

static KeyList draw_keys(int key_count, int percent, GRand *random)
{
    KeyList list = {0};
    for (int key = 0; key < key_count; key++) {
        if (!draw_bool(random, percent))
            continue;
        int index = g_rand_int_range(random, 0, ++list.count);
        list.keys[list.count - 1] = list.keys[index];
        list.keys[index] = key;
    }
    return list;
}

static IntOrPercent draw_replicas(int max_count, int node_count, GRand *random)
{
    if (draw_bool(random, 25))
        return (IntOrPercent){g_rand_int_range(random, 0, 100 * max_count / node_count + 1), true};
    return (IntOrPercent){draw_bool(random, 3) ? 0 : g_rand_int_range(random, 1, max_count + 1)};
}

/* Returns `percent` or 0. Each feature is disabled in half of the problems, because the higher-priority criteria would
 * otherwise always determine the result. */
static int draw_feature_percent(GRand *random, int percent)
{
    return draw_bool(random, 50) ? percent : 0;
}

static void draw_labels(ReferenceProblem *problem, int key, GRand *random)
{
    int value_count = g_rand_int_range(random, 1, 8);
    int missing_percent = draw_feature_percent(random, 20);
    bool all_distinct = draw_bool(random, 10);
    for (int i = 0; i < problem->node_count; i++) {
        int skewed_value = g_rand_int_range(random, 0, g_rand_int_range(random, 0, value_count) + 1);
        int value = all_distinct ? i : skewed_value;
        problem->nodes[i].values[key] = draw_bool(random, missing_percent) ? MISSING_LABEL : value;
    }
}

ReferenceProblem reference_generate_problem(ProblemLimits limits, GRand *random)
{
    ReferenceProblem problem = {.node_count = g_rand_int_range(random, limits.min_nodes, limits.max_nodes + 1)};
    problem.anti_affinity = draw_keys(limits.key_count, 80, random);
    problem.coverage = draw_keys(limits.key_count, draw_feature_percent(random, 70), random);
    problem.replicas = draw_replicas(limits.max_replicas, problem.node_count, random);
    problem.max_replicas = draw_replicas(limits.max_replicas, problem.node_count, random);
    problem.anti_affinity_required = draw_bool(random, 35);
    problem.may_shrink = draw_bool(random, 60);
    int unhealthy_percent = draw_feature_percent(random, 20);
    int selected_percent = draw_feature_percent(random, 300 / (problem.node_count + 3));
    int spot_percent = draw_feature_percent(random, 40);
    int no_pod_percent = draw_feature_percent(random, 25);
    int weighted_percent = draw_feature_percent(random, 40);
    int restart_percent = draw_feature_percent(random, 60);
    for (int i = 0; i < problem.node_count; i++) {
        ReferenceNode *reference_node = &problem.nodes[i];
        reference_node->state =
            draw_bool(random, unhealthy_percent) ? g_rand_int_range(random, STATE_TAINTED, STATE_COUNT) : STATE_HEALTHY;
        reference_node->was_selected = draw_bool(random, selected_percent);
        reference_node->is_spot = draw_bool(random, spot_percent);
        reference_node->has_pod = !draw_bool(random, no_pod_percent);
        reference_node->has_ready_pod = reference_node->has_pod && !draw_bool(random, no_pod_percent);
        reference_node->restart_count =
            reference_node->has_pod && draw_bool(random, restart_percent) ? g_rand_int_range(random, 1, 5) : 0;
        reference_node->is_preferred = draw_bool(random, weighted_percent);
        reference_node->has_web_pod = draw_bool(random, weighted_percent);
        reference_node->has_db_pod = draw_bool(random, weighted_percent);
    }
    for (int key = 0; key < limits.key_count; key++)
        draw_labels(&problem, key, random);
    return problem;
}

static void add_node(SelectionFixture *fixture, const ReferenceNode *reference_node, const char *name)
{
    Node *node = fixture_add_node(fixture, name, reference_node->is_spot ? "karpenter.sh/capacity-type=spot" : "");
    labels_set(&node->labels, "host", name);
    labels_set(&node->labels, "canary", reference_node->state == STATE_SELECTOR_MISMATCH ? "no" : "yes");
    labels_set(&node->labels, "preferred", reference_node->is_preferred ? "yes" : "no");
    for (int key = 0; key < MAX_REFERENCE_KEYS; key++) {
        g_autofree char *key_text = g_strdup_printf("k%d", key);
        g_autofree char *value = g_strdup_printf("v%d", reference_node->values[key]);
        if (reference_node->values[key] != MISSING_LABEL)
            labels_set(&node->labels, key_text, reference_node->values[key] == 0 ? "" : value);
    }
    node->ready = reference_node->state != STATE_NOT_READY;
    node->cordoned = reference_node->state == STATE_CORDONED;
    node->deleting = reference_node->state == STATE_DELETING;
    if (reference_node->state == STATE_TAINTED)
        test_add_taint(node, "dedicated", TAINT_NO_SCHEDULE);
}

static void add_pods(SelectionFixture *fixture, const ReferenceNode *reference_node, const char *name)
{
    if (reference_node->has_pod) {
        Pod *pod = fixture_add_eds_pod(fixture, name);
        pod->ready = reference_node->has_ready_pod;
        pod->regular_restart_count = reference_node->restart_count;
    }
    for (int i = 0; i < 2 && reference_node->has_web_pod; i++)
        fixture_add_snapshot_pod(fixture, name, "prod", "app=web");
    if (reference_node->has_db_pod)
        fixture_add_snapshot_pod(fixture, name, "prod", "app=db");
}

static void append_keys(GString *text, const char *field, KeyList list)
{
    g_string_append_printf(text, ", '%s': [", field);
    for (int i = 0; i < list.count; i++)
        g_string_append_printf(text, "%s'k%d'", i > 0 ? "," : "", list.keys[i]);
    g_string_append_c(text, ']');
}

static void append_int_or_percent(GString *text, const char *field, IntOrPercent count)
{
    g_string_append_printf(text, count.is_percent ? ", '%s': '%d%%'" : ", '%s': %d", field, count.value);
}

#define NODE_PREFERENCE \
    "'preference': {'matchExpressions': [{'key': 'preferred', 'operator': 'In', 'values': ['yes']}]}"
#define POD_PREFERENCE(app) \
    "'podAffinityTerm': {'labelSelector': {'matchLabels': {'app': '" app "'}}, 'topologyKey': 'host'}"
#define WEIGHTED(term) "{" PREFERRED ": [{'weight': %d, " term "}]}"

SelectionFixture *reference_create_fixture(const ReferenceProblem *problem)
{
    SelectionFixture *fixture = fixture_new();
    for (int i = 0; i < problem->node_count; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        add_node(fixture, &problem->nodes[i], name);
        add_pods(fixture, &problem->nodes[i], name);
    }
    g_autoptr(GString) canary = g_string_new("'nodeSelector': {'matchLabels': {'canary': 'yes'}}");
    g_string_append_printf(canary, ", 'affinity': {'nodeAffinity': " WEIGHTED(NODE_PREFERENCE), NODE_AFFINITY_WEIGHT);
    g_string_append_printf(canary, ", 'podAffinity': " WEIGHTED(POD_PREFERENCE("web")), WEB_AFFINITY_WEIGHT);
    g_string_append_printf(canary, ", 'podAntiAffinity': " WEIGHTED(POD_PREFERENCE("db")) "}", DB_ANTI_AFFINITY_WEIGHT);
    g_string_append_printf(canary, ", 'nodeAntiAffinityPolicy': '%s'",
                           problem->anti_affinity_required ? "Required" : "Preferred");
    append_keys(canary, "nodeAntiAffinityKeys", problem->anti_affinity);
    append_keys(canary, "nodeCoverageKeys", problem->coverage);
    append_int_or_percent(canary, "replicas", problem->replicas);
    append_int_or_percent(canary, "maxReplicas", problem->max_replicas);
    fixture_set_spec(fixture, canary->str, "");
    for (int i = 0; i < problem->node_count; i++) {
        const Node *node = fixture->nodes->pdata[i];
        if (problem->nodes[i].was_selected &&
            canary_constraints_get_node_status(fixture->constraints, fixture->placement, node) != CANARY_NODE_LOST)
            json_array_append_new(fixture->retained_nodes, json_string(node->name));
    }
    fixture->may_shrink = problem->may_shrink;
    return fixture;
}

static int resolve_replicas(const ReferenceProblem *problem, IntOrPercent count)
{
    int eligible_count = 0;
    for (int i = 0; i < problem->node_count; i++)
        eligible_count += problem->nodes[i].state != STATE_TAINTED;
    return count.is_percent && count.value > 0 ? MAX((count.value * eligible_count + 99) / 100, 1) : count.value;
}

int reference_get_desired_count(const ReferenceProblem *problem)
{
    return resolve_replicas(problem, problem->replicas);
}

NodeSet reference_get_candidates(const ReferenceProblem *problem)
{
    NodeSet set = 0;
    for (int i = 0; i < problem->node_count; i++)
        set |= (NodeSet)(problem->nodes[i].state == STATE_HEALTHY) << i;
    return set;
}

NodeSet reference_get_retained_nodes(const ReferenceProblem *problem)
{
    NodeSet set = 0;
    for (int i = 0; i < problem->node_count; i++) {
        ReferenceNodeState state = problem->nodes[i].state;
        set |= (NodeSet)(problem->nodes[i].was_selected &&
                         (state == STATE_HEALTHY || state == STATE_NOT_READY || state == STATE_CORDONED))
               << i;
    }
    return set;
}

SearchSpace reference_get_addition_space(const ReferenceProblem *problem, NodeSet fixed_nodes)
{
    int desired_size = reference_get_desired_count(problem);
    int max_size = desired_size == 0 ? 0 : MAX(desired_size, resolve_replicas(problem, problem->max_replicas));
    return (SearchSpace){fixed_nodes, reference_get_candidates(problem), desired_size,
                         MAX(max_size, __builtin_popcount(fixed_nodes))};
}

SearchSpace reference_get_retention_space(const ReferenceProblem *problem)
{
    SearchSpace space = reference_get_addition_space(problem, 0);
    space.optional_nodes = reference_get_retained_nodes(problem);
    if (!problem->may_shrink && space.desired_size > 0)
        space.desired_size = space.max_size = __builtin_popcount(space.optional_nodes);
    return space;
}

static const ReferenceNode *get_first_node(const ReferenceProblem *problem, NodeSet set)
{
    return &problem->nodes[__builtin_ctz(set)];
}

static NodeSet remove_first_node(NodeSet set)
{
    return set & (set - 1);
}

static int count_pairs(const ReferenceProblem *problem, NodeSet set, int key)
{
    int pair_count = 0;
    for (NodeSet left = set; left; left = remove_first_node(left))
        for (NodeSet right = remove_first_node(left); right; right = remove_first_node(right))
            pair_count += get_first_node(problem, left)->values[key] == get_first_node(problem, right)->values[key];
    return pair_count;
}

static int count_distinct_values(const ReferenceProblem *problem, NodeSet set, int key)
{
    uint32_t values = 0;
    for (; set; set = remove_first_node(set))
        if (get_first_node(problem, set)->values[key] != MISSING_LABEL)
            values |= 1U << get_first_node(problem, set)->values[key];
    return __builtin_popcount(values);
}

bool reference_is_feasible(const ReferenceProblem *problem, SearchSpace space, NodeSet set)
{
    for (int i = 0; problem->anti_affinity_required && i < problem->anti_affinity.count; i++)
        if (count_pairs(problem, set, problem->anti_affinity.keys[i]) > 0)
            return false;
    return (set & space.fixed_nodes) == space.fixed_nodes && !(set & ~(space.fixed_nodes | space.optional_nodes)) &&
           __builtin_popcount(set) <= space.max_size;
}

ReferenceScore reference_compute_score(const ReferenceProblem *problem, SearchSpace space, NodeSet set)
{
    ReferenceScore score = {0};
    int *level = score.levels;
    *level++ = -MIN(__builtin_popcount(set), space.desired_size);
    for (int i = 0; i < problem->coverage.count; i++)
        *level++ = -count_distinct_values(problem, set, problem->coverage.keys[i]);
    *level++ = __builtin_popcount(set);
    for (int i = 0; i < problem->anti_affinity.count; i++)
        *level++ = count_pairs(problem, set, problem->anti_affinity.keys[i]);
    for (; set; set = remove_first_node(set)) {
        const ReferenceNode *reference_node = get_first_node(problem, set);
        for (int i = 0; i < problem->anti_affinity.count; i++)
            level[0] += reference_node->values[problem->anti_affinity.keys[i]] == MISSING_LABEL;
        level[1] += !reference_node->has_ready_pod;
        level[2] -= reference_node->is_preferred * NODE_AFFINITY_WEIGHT +
                    reference_node->has_web_pod * WEB_AFFINITY_WEIGHT -
                    reference_node->has_db_pod * DB_ANTI_AFFINITY_WEIGHT;
        level[3] += reference_node->restart_count;
        score.levels[REFERENCE_LEVEL_COUNT - 1] += reference_node->is_spot;
    }
    return score;
}

static void update_best_score(ReferenceScore *best, ReferenceScore other)
{
    int level = 0;
    while (level < REFERENCE_LEVEL_COUNT - 1 && other.levels[level] == best->levels[level])
        level++;
    if (other.levels[level] < best->levels[level])
        *best = other;
}

/* Prunes at an infeasible `set`, because all of its supersets are infeasible. */
static void enumerate_supersets(const ReferenceProblem *problem, SearchSpace space, NodeSet set,
                                NodeSet remaining_nodes, ReferenceScore *best)
{
    if (!reference_is_feasible(problem, space, set))
        return;
    update_best_score(best, reference_compute_score(problem, space, set));
    for (; remaining_nodes && __builtin_popcount(set) < space.max_size;
         remaining_nodes = remove_first_node(remaining_nodes))
        enumerate_supersets(problem, space, set | (remaining_nodes ^ remove_first_node(remaining_nodes)),
                            remove_first_node(remaining_nodes), best);
}

ReferenceScore reference_find_optimal_score(const ReferenceProblem *problem, SearchSpace space)
{
    ReferenceScore best = {{1}};
    enumerate_supersets(problem, space, space.fixed_nodes, space.optional_nodes & ~space.fixed_nodes, &best);
    return best;
}
