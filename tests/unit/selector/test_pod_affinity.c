/* Tests the evaluation of pod affinity terms, and the list requests that they require. */
#include "tests/unit/selector/selection_fixture.h"

#include <criterion/criterion.h>

#define TERM(app, key, extra_fields) \
    "{'labelSelector': {'matchLabels': {'app': '" app "'}}, 'topologyKey': '" key "'" extra_fields "}"
#define POD_AFFINITY(terms) "'affinity': {'podAffinity': {" REQUIRED ": [" terms "]}}"
#define POD_ANTI_AFFINITY(terms) "'affinity': {'podAntiAffinity': {" REQUIRED ": [" terms "]}}"
#define TEMPLATE(pod_spec) \
    "'template': {'metadata': {'labels': {'app': 'agent', 'team': 'red'}}, 'spec': {" pod_spec "}}"

/* Nodes a and b are in zone x, c and d are in zone y, and e has no zone label. */
static SelectionFixture *create_cluster_with_pods(void)
{
    SelectionFixture *fixture = fixture_new();
    fixture_add_node(fixture, "a", "host=a,zone=x");
    fixture_add_node(fixture, "b", "host=b,zone=x");
    fixture_add_node(fixture, "c", "host=c,zone=y");
    fixture_add_node(fixture, "d", "host=d,zone=y");
    fixture_add_node(fixture, "e", "host=e");
    fixture_add_snapshot_pod(fixture, "a", "prod", "app=db,team=red")->ready = false;
    fixture_add_snapshot_pod(fixture, "b", "prod", "app=web,team=red")->deletion_deadline = 1;
    fixture_add_snapshot_pod(fixture, "b", "prod", "app=web,team=red");
    fixture_add_snapshot_pod(fixture, "c", "data", "app=db");
    fixture_add_snapshot_pod(fixture, "d", "prod", "app=web,team=blue")->deletion_deadline = 1;
    fixture_add_snapshot_pod(fixture, "e", "lab", "app=db");
    /* The following pods are ignored: finished, unbound, on an unknown node, or owned by the EDS. */
    fixture_add_snapshot_pod(fixture, "d", "prod", "app=db")->phase = POD_SUCCEEDED;
    fixture_add_snapshot_pod(fixture, "d", "prod", "app=db")->phase = POD_FAILED;
    fixture_add_snapshot_pod(fixture, "d", "prod", "app=db")->bound = false;
    fixture_add_snapshot_pod(fixture, "deleted-node", "prod", "app=db");
    fixture_add_snapshot_pod(fixture, "c", "prod", "app=agent")->eds_name = atom_new("agent");

    json_auto_t *data_namespace = test_parse_json("{'metadata': {'name': 'data', 'labels': {'tier': 'gold'}}}");
    affinity_snapshot_add_namespace(fixture->affinity_snapshot, data_namespace);
    return fixture;
}

#define GOLD_TIER_SELECTOR ", 'namespaceSelector': {'matchLabels': {'tier': 'gold'}}"
#define LAB_NAME_SELECTOR ", 'namespaceSelector': {'matchLabels': {'kubernetes.io/metadata.name': 'lab'}}"

Test(pod_affinity, required_terms_filter_candidates)
{
    static const struct {
        const char *name, *affinity, *expected_for_canary;
        const char *expected_for_template; /* NULL means the same as expected_for_canary */
    } cases[] = {
        {"affinity by host", POD_AFFINITY(TERM("db", "host", "")), "a"},
        {"affinity by zone", POD_AFFINITY(TERM("db", "zone", "")), "a,b"},
        {"a terminating pod matches", POD_AFFINITY(TERM("web", "host", "")), "b,d"},
        {"anti-affinity by host", POD_ANTI_AFFINITY(TERM("db", "host", "")), "b,c,d,e"},
        {"a node without the topology key satisfies anti-affinity", POD_ANTI_AFFINITY(TERM("db", "zone", "")), "c,d,e"},
        {"a pod on a node without the topology key excludes no node",
         POD_ANTI_AFFINITY(TERM("db", "zone", ", 'namespaces': ['lab']")), "a,b,c,d,e"},
        {"every anti-affinity term applies", POD_ANTI_AFFINITY(TERM("db", "host", "") "," TERM("web", "host", "")),
         "c,e"},
        {"namespaces overrides the EDS namespace", POD_AFFINITY(TERM("db", "host", ", 'namespaces': ['data']")), "c"},
        {"namespaceSelector", POD_AFFINITY(TERM("db", "host", GOLD_TIER_SELECTOR)), "c"},
        {"an unlisted namespace has the default name label", POD_AFFINITY(TERM("db", "host", LAB_NAME_SELECTOR)), "e"},
        {"namespaces and namespaceSelector form a union",
         POD_AFFINITY(TERM("db", "host", GOLD_TIER_SELECTOR ", 'namespaces': ['lab']")), "c,e"},
        {"an empty namespaceSelector matches every namespace",
         POD_AFFINITY(TERM("db", "host", ", 'namespaceSelector': {}")), "a,c,e"},
        {"a missing labelSelector matches no pod", POD_AFFINITY("{'topologyKey': 'host'}"), ""},
        {"an empty labelSelector matches every pod", POD_ANTI_AFFINITY("{'labelSelector': {}, 'topologyKey': 'host'}"),
         "c,e"},
        {"matchLabelKeys", POD_AFFINITY(TERM("web", "host", ", 'matchLabelKeys': ['team', 'absent']")), "b"},
        {"mismatchLabelKeys", POD_AFFINITY(TERM("web", "host", ", 'mismatchLabelKeys': ['team']")), "d"},
        {"pods of the EDS are ignored", POD_ANTI_AFFINITY(TERM("agent", "host", "")), "a,b,c,d,e"},
        {"template affinity requires one pod to match every term",
         POD_AFFINITY(TERM("db", "zone", "") "," TERM("web", "zone", "")), "a,b", ""},
        {"template affinity allows the first self-affine pod", POD_AFFINITY(TERM("agent", "zone", "")), "", "a,b,c,d"},
    };
    g_autoptr(SelectionFixture) fixture = create_cluster_with_pods();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fixture_set_spec(fixture, cases[i].affinity, TEMPLATE(""));
        g_autofree char *canary_candidates = fixture_compute_candidate_names(fixture);
        cr_expect_str_eq(canary_candidates, cases[i].expected_for_canary, "%s: %s", cases[i].name, canary_candidates);
        g_autofree char *spec = g_strdup_printf(TEMPLATE("%s"), cases[i].affinity);
        fixture_set_spec(fixture, "", spec);
        g_autofree char *template_candidates = fixture_compute_candidate_names(fixture);
        cr_expect_str_eq(template_candidates,
                         cases[i].expected_for_template ? cases[i].expected_for_template : cases[i].expected_for_canary,
                         "%s, in the template: %s", cases[i].name, template_candidates);
    }
}

#define PREFERRED_TERM(kind, weight, term) \
    "'" kind "': {" PREFERRED ": [{'weight': " #weight ", 'podAffinityTerm': " term "}]}"

Test(pod_affinity, preferred_term_counts_once_per_topology_domain)
{
    g_autoptr(SelectionFixture) fixture = create_cluster_with_pods();
    /* Zone x has two web pods and one db pod. Its weight must be 30 - 40, not 2 * 30 - 40. */
    fixture_set_spec(
        fixture,
        "'replicas': 3, 'affinity': {" PREFERRED_TERM("podAffinity", 30, TERM("web", "zone", "")) ", " PREFERRED_TERM(
            "podAntiAffinity", 40, TERM("db", "zone", "")) "}",
        "");
    g_autofree char *names = join_node_names(fixture_compute_selection(fixture)->selected_nodes);
    cr_expect_str_eq(names, "c,d,e");
    cr_expect_eq(fixture->selection->candidate_count, 5);
}

Test(pod_affinity, query_lists_only_required_pods_and_namespaces)
{
    static const struct {
        const char *canary, *pod_spec, *expected_requests;
    } cases[] = {
        {"", "", ""},
        {POD_AFFINITY("{'topologyKey': 'host'}"), "", ""},
        {"", "'affinity': {" PREFERRED_TERM("podAffinity", 1, TERM("db", "host", "")) "}", ""},
        {"'affinity': {" PREFERRED_TERM("podAffinity", 1, TERM("db", "host", "")) "}", "", "prod?app=db "},
        {POD_ANTI_AFFINITY(TERM("db", "host", "") "," TERM("db", "zone", "")), POD_AFFINITY(TERM("web", "host", "")),
         "prod?app=db prod?app=web "},
        {POD_ANTI_AFFINITY(TERM("db", "host", ", 'namespaces': ['data', 'lab']")), "", "data?app=db lab?app=db "},
        {POD_ANTI_AFFINITY(TERM("db", "host", ", 'namespaceSelector': {}")), "", "*?app=db "},
        {POD_ANTI_AFFINITY(TERM("db", "host", GOLD_TIER_SELECTOR)), "", "*?app=db namespaces"},
        {POD_ANTI_AFFINITY(TERM("db", "host", ", 'mismatchLabelKeys': ['team']")), "", "prod?app=db,team!=red "},
    };
    g_autoptr(SelectionFixture) fixture = fixture_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *spec = g_strdup_printf(TEMPLATE("%s"), cases[i].pod_spec);
        fixture_set_spec(fixture, cases[i].canary, spec);
        SelectionInput input = fixture_get_input(fixture);
        g_autoptr(AffinityQuery) affinity_query = selection_build_affinity_query(&input);
        g_autoptr(GString) requests = g_string_new("");
        for (size_t j = 0; affinity_query && j < affinity_query->pod_queries->len; j++) {
            const PodQuery *query = affinity_query->pod_queries->pdata[j];
            g_string_append_printf(requests, "%s?%s ", query->namespace ? query->namespace : "*",
                                   query->label_selector);
        }
        g_string_append(requests, affinity_query && affinity_query->needs_namespaces ? "namespaces" : "");
        cr_expect_str_eq(requests->str, cases[i].expected_requests, "row %zu: %s", i, requests->str);
    }
}
