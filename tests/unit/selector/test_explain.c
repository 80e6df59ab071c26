/* Tests the summary and the per-node explanations of a selection. */
#include "tests/unit/selector/selection_fixture.h"

#include <criterion/criterion.h>

#define SELECT_IDS(ids) "'nodeSelector': {'matchExpressions': [{'key': 'id', 'operator': 'In', 'values': [" ids "]}]}, "

static SelectionFixture *create_mixed_cluster(void)
{
    SelectionFixture *fixture = fixture_new();
    fixture_add_node(fixture, "a", "id=a,zone=x,arch=amd64");
    fixture_add_node(fixture, "b", "id=b,zone=x,arch=arm64");
    fixture_add_node(fixture, "c", "id=c,zone=y,arch=amd64,karpenter.sh/capacity-type=spot");
    fixture_add_node(fixture, "d", "id=d,arch=amd64");
    fixture_add_node(fixture, "e", "id=e,arch=s390x")->cordoned = true;
    fixture_add_node(fixture, "f", "id=f")->ready = false;
    fixture_add_node(fixture, "g", "id=g")->deleting = true;
    test_add_taint(fixture_add_node(fixture, "h", "id=h"), "ToBeDeletedByClusterAutoscaler", TAINT_PREFER_NO_SCHEDULE);
    test_add_taint(fixture_add_node(fixture, "i", "id=i"), "dedicated", TAINT_NO_SCHEDULE);
    return fixture;
}

Test(explain, summary_lists_nodes_and_unmet_constraints)
{
    static const struct {
        const char *canary, *expected_summary;
    } cases[] = {
        {"'replicas': 4", "Selected 4 canary nodes: a, b, c, d"},
        {"'replicas': '0%'", "No canary nodes: replicas is 0"},
        {"'replicas': 5", "Selected 4 canary nodes: a, b, c, d; only 4 of 5 canaries: no other node is a candidate"},
        {"'replicas': 4, 'nodeAntiAffinityKeys': ['zone']",
         "Selected 4 canary nodes: a, b, c, d; 1 canary without the label zone; 4 canaries share 3 values of zone"},
        {SELECT_IDS("'a', 'c'") "'replicas': 2, 'nodeAntiAffinityKeys': ['arch'], 'nodeAntiAffinityPolicy': 'Required'",
         "Selected 1 canary node: a; only 1 of 2 canaries: nodeAntiAffinityPolicy=Required allows no more"},
        {SELECT_IDS("'b', 'c', 'e'") "'nodeCoverageKeys': ['arch']",
         "Selected 1 canary node: b; not covered: arch=amd64 (3 nodes, replicas and maxReplicas allow only 1 canary), "
         "arch=s390x (1 node, all cordoned)"},
        {SELECT_IDS("'a', 'b', 'c'") "'nodeCoverageKeys': ['id'], 'maxReplicas': 2",
         "Selected 2 canary nodes: a, b; not covered: id=c (1 node, maxReplicas allows only 2 canaries), "
         "id=d (1 node, all excluded by nodeSelector), id=e (1 node, all excluded by nodeSelector) and 3 more"},
        {SELECT_IDS("'a', 'b'") "'nodeCoverageKeys': ['arch'], 'nodeAntiAffinityKeys': ['zone'], "
                                "'nodeAntiAffinityPolicy': 'Required'",
         "Selected 1 canary node: b; not covered: arch=amd64 (3 nodes, "
         "nodeAntiAffinityPolicy=Required allows none of them), "
         "arch=s390x (1 node, all excluded by nodeSelector)"},
        {SELECT_IDS("'e', 'f'") "'replicas': '1%'",
         "No node can be a canary: of 9 nodes, 1 not eligible for the template, 6 excluded by nodeSelector, "
         "1 not Ready, 1 cordoned"},
    };
    g_autoptr(SelectionFixture) fixture = create_mixed_cluster();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fixture_set_spec(fixture, cases[i].canary, "");
        g_autofree char *summary = selection_format_summary(fixture_compute_selection(fixture));
        cr_expect_str_eq(summary, cases[i].expected_summary, "%s", summary);
    }
}

Test(explain, node_explanation_states_result_and_reason)
{
    static const struct {
        const char *canary, *expected_prefix; /* expected_prefix starts with the node's name */
    } cases[] = {
        {"'nodeCoverageKeys': ['arch'], 'maxReplicas': 2", "b is a canary: covers arch=arm64."},
        {"'replicas': 2, 'nodeAntiAffinityKeys': ['zone']", "c is a canary: only canary with zone=y."},
        {SELECT_IDS("'a', 'b'") "'replicas': 2, 'nodeAntiAffinityKeys': ['zone']",
         "a is a canary: highest-ranked remaining candidate."},
        {SELECT_IDS("'a', 'c'") "'replicas': 1",
         "c is a candidate, but was not selected: a has the same score and is not a spot node."},
        {SELECT_IDS("'a', 'd'") "'nodeAntiAffinityKeys': ['zone']",
         "d is a candidate, but was not selected: a has fewer missing anti-affinity labels."},
        {SELECT_IDS("'a', 'c'") "'replicas': 2, 'nodeAntiAffinityKeys': ['arch'], 'nodeAntiAffinityPolicy': 'Required'",
         "c is a candidate, but was not selected: it has the same value of arch as a, which"},
        {SELECT_IDS("'a'") "'replicas': 1", "b cannot be a canary: does not match nodeSelector id=a."},
        {"'nodeProfile': {'gpus': 2}", "a cannot be a canary: does not match nodeProfile: allocatable GPUs >= 2."},
        {"", "e cannot be a canary: cordoned."},
        {"", "f cannot be a canary: not Ready."},
        {"", "g cannot be a canary: being deleted."},
        {"", "h cannot be a canary: tainted for removal by an autoscaler."},
        {"", "i cannot be a canary: has the untolerated taint dedicated:NoSchedule."},
    };
    g_autoptr(SelectionFixture) fixture = create_mixed_cluster();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        fixture_set_spec(fixture, cases[i].canary, "");
        g_autofree char *explanation = selection_explain_node(fixture_compute_selection(fixture),
                                                              fixture->nodes->pdata[*cases[i].expected_prefix - 'a']);
        cr_expect(g_str_has_prefix(explanation, cases[i].expected_prefix), "%s", explanation);
    }
}
