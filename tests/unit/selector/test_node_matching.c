/* Tests matching against a node's labels, taints and allocatable resources. */
#include "selector/match/label_selector.h"
#include "selector/match/taints.h"
#include "tests/unit/selector/selection_fixture.h"

#include <criterion/criterion.h>

#define REQUIREMENT(key, operator, values) "{'key': '" key "', 'operator': '" operator"', 'values': [" values "]}"
#define MATCH_EXPRESSIONS(expressions) "{'matchExpressions': [" expressions "]}"
#define MATCH_NAME(operator, names) "{'matchFields': [" REQUIREMENT("metadata.name", operator, names) "]}"
#define NODE_TERMS(terms) "'affinity': {'nodeAffinity': {" REQUIRED ": {'nodeSelectorTerms': [" terms "]}}}"
#define POD_SPEC(fields) "'template': {'spec': {" fields "}}"

static SelectionFixture *create_labeled_cluster(void)
{
    SelectionFixture *fixture = fixture_new();
    fixture_add_node(fixture, "a", "zone=x,cores=4");
    fixture_add_node(fixture, "b", "zone=y,cores=16");
    fixture_add_node(fixture, "c", "zone=,cores=many");
    fixture_add_node(fixture, "d", "");
    return fixture;
}

static void expect_candidates(SelectionFixture *fixture, const char *canary, const char *spec,
                              const char *expected_names)
{
    fixture_set_spec(fixture, canary, spec);
    g_autofree char *names = fixture_compute_candidate_names(fixture);
    cr_expect_str_eq(names, expected_names, "canary {%s}, spec {%s}: got %s", canary, spec, names);
}

Test(node_matching, label_selectors_match_parse_and_format)
{
    static const struct {
        const char *json, *text, *expected_nodes;
    } cases[] = {
        {"{}", "", "a,b,c,d"},
        {"{'matchLabels': {'zone': 'x'}}", "zone=x", "a"},
        {"{'matchLabels': {'zone': ''}}", "zone=", "c"},
        {MATCH_EXPRESSIONS(REQUIREMENT("zone", "In", "'x', 'y'")), "zone in (x,y)", "a,b"},
        {MATCH_EXPRESSIONS(REQUIREMENT("zone", "NotIn", "'x'")), "zone!=x", "b,c,d"},
        {MATCH_EXPRESSIONS(REQUIREMENT("zone", "NotIn", "'x', ''")), "zone notin (x,)", "b,d"},
        {MATCH_EXPRESSIONS(REQUIREMENT("zone", "Exists", "")), "zone", "a,b,c"},
        {MATCH_EXPRESSIONS(REQUIREMENT("zone", "DoesNotExist", "")), "!zone", "d"},
        {"{'matchLabels': {'cores': '4'}, 'matchExpressions': [" REQUIREMENT("zone", "In", "'y'") "]}",
         "cores=4,zone=y", ""},
    };
    g_autoptr(SelectionFixture) fixture = create_labeled_cluster();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *canary = g_strconcat("'nodeSelector': ", cases[i].json, NULL);
        g_autofree char *spec = g_strconcat("'selector': ", cases[i].json, NULL);
        expect_candidates(fixture, canary, "", cases[i].expected_nodes);
        expect_candidates(fixture, "", spec, cases[i].expected_nodes);

        json_auto_t *from_text = label_selector_text_to_json(cases[i].text, NULL);
        cr_assert(from_text, "%s", cases[i].text);
        json_auto_t *from_json = test_parse_json("%s", cases[i].json);
        for (const json_t *const *json = (const json_t *[]){from_text, from_json, NULL}; *json; json++) {
            g_autoptr(LabelSelector) selector = label_selector_parse(*json, NULL);
            g_autofree char *text = label_selector_format(selector);
            cr_expect_str_eq(text, cases[i].text);
        }
    }
}

Test(node_matching, malformed_selector_text_is_rejected)
{
    static const char *const texts[] = {"a=b,",  ",a",    "a in b", "a in (b", "!a=b",
                                        "a=b c", "a=b&c", "=b",     "a/b/c",   "é"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        json_auto_t *json = label_selector_text_to_json(texts[i], &error);
        cr_expect(!json && error, "%s", texts[i]);
    }
}

Test(node_matching, required_node_affinity_matches_equally_in_canary_and_template)
{
    static const struct {
        const char *affinity, *expected_nodes;
    } cases[] = {
        {"'affinity': {'nodeAffinity': {}}", "a,b,c,d"},
        {NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("zone", "In", "'x'")) "," MATCH_EXPRESSIONS(
             REQUIREMENT("zone", "In", "'y'"))),
         "a,b"},
        {NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("zone", "In", "'x', 'y'") "," REQUIREMENT("cores", "In", "'16'"))),
         "b"},
        {NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("cores", "Gt", "'4'"))), "b"},
        {NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("cores", "Lt", "'16'"))), "a"},
        {NODE_TERMS(MATCH_NAME("In", "'c'")), "c"},
        {NODE_TERMS(MATCH_NAME("NotIn", "'c'")), "a,b,d"},
        {NODE_TERMS("{'matchFields': [" REQUIREMENT(
             "metadata.name", "NotIn", "'c'") "],"
                                              " 'matchExpressions': [" REQUIREMENT("zone", "Exists", "") "]}"),
         "a,b"},
        {NODE_TERMS(""), ""},
        {NODE_TERMS("{}"), ""},
        {NODE_TERMS("{}," MATCH_NAME("In", "'d'")), "d"},
    };
    g_autoptr(SelectionFixture) fixture = create_labeled_cluster();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *spec = g_strdup_printf(POD_SPEC("%s"), cases[i].affinity);
        expect_candidates(fixture, cases[i].affinity, "", cases[i].expected_nodes);
        expect_candidates(fixture, "", spec, cases[i].expected_nodes);
    }
}

Test(node_matching, template_fields_restrict_eligible_nodes)
{
    g_autoptr(SelectionFixture) fixture = create_labeled_cluster();
    expect_candidates(fixture, "", POD_SPEC("'nodeName': 'b'"), "b");
    expect_candidates(fixture, "", POD_SPEC("'nodeSelector': {'zone': 'x'}"), "a");
    expect_candidates(fixture, "", POD_SPEC("'nodeSelector': {'zone': 'x'}, " NODE_TERMS(MATCH_NAME("In", "'b'"))), "");
    /* As in the scheduler, a malformed term matches no node and does not affect the other terms. */
    expect_candidates(
        fixture, "",
        POD_SPEC(NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("zone", "NotIn", "")) "," MATCH_NAME("In", "'d'"))), "d");
    expect_candidates(fixture, "", POD_SPEC(NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("cores", "Gt", "'-1'")))), "");
    expect_candidates(fixture, "", POD_SPEC(NODE_TERMS(MATCH_NAME("In", "'a', 'b'"))), "");
}

Test(node_matching, taints_and_tolerations_determine_fit)
{
    static const struct {
        const char *key;
        TaintEffect effect;
        const char *toleration;
        NodeFit expected_eds_fit, expected_daemonset_fit;
    } cases[] = {
        {"t", TAINT_PREFER_NO_SCHEDULE, "", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"t", TAINT_NO_SCHEDULE, "", FIT_KEEP_ONLY, FIT_KEEP_ONLY},
        {"t", TAINT_NO_EXECUTE, "", FIT_EVICTED, FIT_EVICTED},
        {"t", TAINT_NO_EXECUTE, "{'operator': 'Exists'}", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"t", TAINT_NO_EXECUTE, "{'key': 't', 'operator': 'Exists'}", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"t", TAINT_NO_EXECUTE, "{'key': 'u', 'operator': 'Exists'}", FIT_EVICTED, FIT_EVICTED},
        {"t", TAINT_NO_EXECUTE, "{'operator': 'Exists', 'effect': 'NoSchedule'}", FIT_EVICTED, FIT_EVICTED},
        {"t", TAINT_NO_SCHEDULE, "{'key': 't', 'value': '7'}", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"t", TAINT_NO_SCHEDULE, "{'key': 't', 'operator': 'Equal'}", FIT_KEEP_ONLY, FIT_KEEP_ONLY},
        {"t", TAINT_NO_SCHEDULE, "{'key': 't', 'operator': 'Gt', 'value': '6'}", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"t", TAINT_NO_SCHEDULE, "{'key': 't', 'operator': 'Lt', 'value': '7'}", FIT_KEEP_ONLY, FIT_KEEP_ONLY},
        {"node.kubernetes.io/unreachable", TAINT_NO_EXECUTE, "", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"node.kubernetes.io/not-ready", TAINT_NO_SCHEDULE, "", FIT_KEEP_ONLY, FIT_KEEP_ONLY},
        {"node.kubernetes.io/unschedulable", TAINT_NO_SCHEDULE, "", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"node.kubernetes.io/pid-pressure", TAINT_NO_SCHEDULE, "", FIT_ELIGIBLE, FIT_ELIGIBLE},
        {"node.kubernetes.io/network-unavailable", TAINT_NO_SCHEDULE, "", FIT_ELIGIBLE, FIT_KEEP_ONLY},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Node) node = test_create_node("a", "");
        test_add_taint(node, cases[i].key, cases[i].effect);
        g_auto(Atom) value = atom_new("7");
        atom_assign(&node->taints->value, value);
        json_auto_t *spec = test_parse_json("{" POD_SPEC("'tolerations': [%s]") "}", cases[i].toleration);
        g_autoptr(Placement) eds = placement_parse(spec, PLACEMENT_EDS, NULL);
        g_autoptr(Placement) daemonset = placement_parse(spec, PLACEMENT_DAEMONSET, NULL);
        cr_expect_eq(placement_get_fit(eds, node), cases[i].expected_eds_fit, "row %zu", i);
        cr_expect_eq(placement_get_fit(daemonset, node), cases[i].expected_daemonset_fit, "row %zu", i);
    }
}

Test(node_matching, admitted_node_selector_prevents_only_pod_creation)
{
    g_autoptr(SelectionFixture) fixture = create_labeled_cluster();
    fixture_set_spec(fixture, "", "");
    const Node *matching_node = fixture->nodes->pdata[0], *other_node = fixture->nodes->pdata[1];
    placement_set_admitted_node_selector(fixture->placement, &matching_node->labels);
    cr_expect_eq(placement_get_fit(fixture->placement, matching_node), FIT_ELIGIBLE);
    cr_expect_eq(placement_get_fit(fixture->placement, other_node), FIT_KEEP_ONLY);
    cr_expect_eq(canary_constraints_get_node_status(fixture->constraints, fixture->placement, other_node),
                 CANARY_NODE_LOST);
    g_autofree char *reason = placement_format_ineligible_reason(fixture->placement, other_node);
    cr_expect(strstr(reason, "cores=4") && strstr(reason, "RuntimeClass"), "%s", reason);
    placement_set_admitted_node_selector(fixture->placement, NULL);
    cr_expect_eq(placement_get_fit(fixture->placement, other_node), FIT_ELIGIBLE);
}

Test(node_matching, pod_selector_is_detected)
{
    static const struct {
        const char *selector;
        bool is_pod_selector, matches_node;
    } cases[] = {
        {"null", false, true},
        {"{'matchLabels': {'app': 'agent'}}", true, false},
        {"{'matchLabels': {'zone': 'x'}}", false, true},
        {MATCH_EXPRESSIONS(REQUIREMENT("app", "Exists", "")), true, false},
        {MATCH_EXPRESSIONS(REQUIREMENT("zone", "NotIn", "'x'")), false, false},
    };
    g_autoptr(Node) node = test_create_node("a", "zone=x");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *spec = test_parse_json("{'selector': %s, 'template': {'metadata': {'labels': {'app': 'agent'}}}}",
                                            cases[i].selector);
        g_autoptr(Placement) placement = placement_parse(spec, PLACEMENT_EDS, NULL);
        cr_expect_eq(placement_has_pod_selector(placement), cases[i].is_pod_selector, "%s", cases[i].selector);
        cr_expect_eq(placement_selector_matches_node(placement, node), cases[i].matches_node, "%s", cases[i].selector);
    }
}

Test(node_matching, removal_markers_are_detected)
{
    static const struct {
        const char *taint;
        bool cordoned, deleting, expected;
    } cases[] = {
        {"dedicated", .expected = false},
        {"dedicated", .cordoned = true, .expected = true},
        {"dedicated", .deleting = true, .expected = true},
        {"ToBeDeletedByClusterAutoscaler", .expected = true},
        {"DeletionCandidateOfClusterAutoscaler", .expected = false},
        {"karpenter.sh/disrupted", .expected = true},
        {"karpenter.sh/disruption", .expected = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Node) node = test_create_node("a", "");
        test_add_taint(node, cases[i].taint, TAINT_NO_SCHEDULE);
        node->cordoned = cases[i].cordoned;
        node->deleting = cases[i].deleting;
        cr_expect_eq(node_is_marked_for_removal(node), cases[i].expected, "row %zu", i);
    }
}

static void add_node_with_resources(SelectionFixture *fixture, const char *name, const char *labels, int cpu_cores,
                                    int memory_gib, int gpus)
{
    Node *node = fixture_add_node(fixture, name, labels);
    node->cpu_milli = cpu_cores * 1000;
    node->memory_bytes = (int64_t)memory_gib << 30;
    node->gpu_count = gpus;
}

Test(node_matching, node_profile_matches_equally_in_canary_and_spec)
{
    static const struct {
        const char *profile_fields, *expected_nodes;
    } cases[] = {
        {"'architectures': []", "a,b,c,d,e,f"},
        {"'gpus': 0", "a,d,e,f"},
        {"'gpus': 1", "b,c"},
        {"'gpus': 2", "c"},
        {"'cpu': 8", "b,c"},
        {"'cpu': '8001m'", "c"},
        {"'memory': '32Gi'", "b,c"},
        {"'memory': '35G'", "c"},
        {"'architectures': ['arm64', 's390x']", "a"},
        {"'regions': ['r']", "b"},
        {"'zones': ['z']", "c"},
        {"'instanceTypes': ['g5.xlarge']", "d"},
        {"'spot': true", "b,c,d,e,f"},
        {"'spot': false", "a"},
        {"'spot': true, 'gpus': 0, 'zones': ['z']", ""},
    };
    g_autoptr(SelectionFixture) fixture = fixture_new();
    add_node_with_resources(fixture, "a", "kubernetes.io/arch=arm64,karpenter.sh/capacity-type=on-demand", 4, 16, 0);
    add_node_with_resources(fixture, "b", "topology.kubernetes.io/region=r,karpenter.sh/capacity-type=spot", 8, 32, 1);
    add_node_with_resources(fixture, "c", "topology.kubernetes.io/zone=z,eks.amazonaws.com/capacityType=SPOT", 16, 64,
                            4);
    add_node_with_resources(fixture, "d", "node.kubernetes.io/instance-type=g5.xlarge,cloud.google.com/gke-spot=true",
                            4, 16, 0);
    add_node_with_resources(fixture, "e", "cloud.google.com/gke-preemptible=true", 4, 16, 0);
    add_node_with_resources(fixture, "f", "kubernetes.azure.com/scalesetpriority=spot", 4, 16, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *profile = g_strdup_printf("'nodeProfile': {%s}", cases[i].profile_fields);
        expect_candidates(fixture, profile, "", cases[i].expected_nodes);
        expect_candidates(fixture, "", profile, cases[i].expected_nodes);
    }
    fixture_set_spec(fixture, "", "'nodeProfile': {'gpus': 1, 'spot': false}");
    cr_expect_eq(placement_get_fit(fixture->placement, fixture->nodes->pdata[0]), FIT_KEEP_ONLY,
                 "insufficient resources only prevent pod creation");
    cr_expect_eq(placement_get_fit(fixture->placement, fixture->nodes->pdata[1]), FIT_EXCLUDED,
                 "a label mismatch excludes the node");
}

Test(node_matching, spec_profile_counts_installed_gpus)
{
    static const struct {
        const char *name, *labels;
        int allocatable, capacity;
        bool has_resource, is_partitioned;
        const char *expected_matches; /* the values among 0, 1 and 4 of `gpus` that match */
        bool is_healthy_canary;       /* with `gpus: 1` */
    } cases[] = {
        {"no GPUs", "nvidia.com/gpu.present=false,karpenter.azure.com/sku-gpu-count=0", 0, 0, false, false, "0", false},
        {"running plugin", "nvidia.com/gpu.present=true", 1, 1, true, false, "1", true},
        {"stopped plugin, 1 GPU", "", 0, 1, true, false, "1", false},
        {"stopped plugin, 4 GPUs", "", 0, 4, true, false, "14", false},
        {"capacity reset to 0", "", 0, 0, true, false, "14", false},
        {"capacity reset to 0, with a count label", "nvidia.com/gpu.count=2", 0, 0, true, false, "1", false},
        {"time slices", "nvidia.com/gpu.count=2,nvidia.com/gpu.replicas=2", 0, 0, true, false, "14", false},
        {"MIG devices", "nvidia.com/gpu.count=1", 0, 0, true, true, "14", false},
        {"only a count label", "karpenter.k8s.aws/instance-gpu-count=1", 0, 0, false, false, "1", true},
        {"only a model label", "cloud.google.com/gke-accelerator=nvidia-l4", 0, 0, false, false, "14", true},
    };
    g_autoptr(SelectionFixture) fixture = fixture_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Node *node = fixture_add_node(fixture, "a", cases[i].labels);
        node->gpu_count = cases[i].allocatable;
        node->gpu_capacity = cases[i].capacity;
        node->has_gpu_resource = cases[i].has_resource;
        node->has_partitioned_gpus = cases[i].is_partitioned;
        for (const char *digit = "041"; *digit; digit++) {
            g_autofree char *spec = g_strdup_printf("'nodeProfile': {'gpus': %c}", *digit);
            fixture_set_spec(fixture, "", spec);
            cr_expect_eq(placement_get_fit(fixture->placement, node),
                         strchr(cases[i].expected_matches, *digit) ? FIT_ELIGIBLE : FIT_KEEP_ONLY, "%s: %s",
                         cases[i].name, spec);
        }
        cr_expect_eq(canary_constraints_get_node_status(fixture->constraints, fixture->placement, node),
                     cases[i].is_healthy_canary ? CANARY_NODE_HEALTHY : CANARY_NODE_UNHEALTHY, "%s", cases[i].name);
    }
}

Test(node_matching, node_without_allocatable_gpus_is_a_candidate_only_if_no_other_is)
{
    g_autoptr(SelectionFixture) fixture = fixture_new();
    Node *first_node = fixture_add_node(fixture, "a", ""), *second_node = fixture_add_node(fixture, "b", "");
    first_node->has_gpu_resource = second_node->has_gpu_resource = true;
    expect_candidates(fixture, "", "'nodeProfile': {'gpus': 1}", "a,b");
    expect_candidates(fixture, "'nodeProfile': {'gpus': 1}", "", "");
    second_node->gpu_count = 1;
    expect_candidates(fixture, "", "'nodeProfile': {'gpus': 1}", "b");
}

Test(node_matching, selected_node_status_reflects_health_labels_and_taints)
{
    static const struct {
        const char *name, *labels, *taint;
        bool not_ready, cordoned, deleting, has_no_gpus;
        CanaryNodeStatus expected_status;
    } cases[] = {
        {"less CPU than nodeProfile.cpu", "canary=yes", .expected_status = CANARY_NODE_HEALTHY},
        {"cordoned", "canary=yes", .cordoned = true, .expected_status = CANARY_NODE_HEALTHY},
        {"label no longer matches", "canary=no", .expected_status = CANARY_NODE_LOST},
        {"untolerated taint", "canary=yes", "dedicated", .expected_status = CANARY_NODE_LOST},
        {"being deleted", "canary=yes", .deleting = true, .expected_status = CANARY_NODE_LOST},
        {"tolerated scale-down taint", "canary=yes", "karpenter.sh/disrupted", .expected_status = CANARY_NODE_LOST},
        {"not Ready, with an untolerated taint", "canary=yes", "dedicated", .not_ready = true,
         .expected_status = CANARY_NODE_UNHEALTHY},
        {"no GPU, with an untolerated taint", "canary=yes", "dedicated", .has_no_gpus = true,
         .expected_status = CANARY_NODE_UNHEALTHY},
        {"Ready, with the not-ready taint not yet removed", "canary=yes", "node.kubernetes.io/not-ready",
         .expected_status = CANARY_NODE_UNHEALTHY},
    };
    g_autoptr(SelectionFixture) fixture = fixture_new();
    fixture_set_spec(fixture,
                     "'nodeSelector': {'matchLabels': {'canary': 'yes'}}, 'nodeProfile': {'gpus': 1, 'cpu': 8}",
                     POD_SPEC("'tolerations': [{'key': 'karpenter.sh/disrupted', 'operator': 'Exists'}]"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Node *node = fixture_add_node(fixture, "a", cases[i].labels);
        node->ready = !cases[i].not_ready;
        node->cordoned = cases[i].cordoned;
        node->deleting = cases[i].deleting;
        node->gpu_count = !cases[i].has_no_gpus;
        if (cases[i].taint)
            test_add_taint(node, cases[i].taint, TAINT_NO_SCHEDULE);
        cr_expect_eq(canary_constraints_get_node_status(fixture->constraints, fixture->placement, node),
                     cases[i].expected_status, "%s", cases[i].name);
    }
}

#define NODE_TERM_PATH "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]."
#define POD_TERM(fields) "'affinity': {'podAffinity': {" REQUIRED ": [{" fields "}]}}"
#define POD_TERM_PATH "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[0]."
#define PREFERENCE(fields) "'affinity': {'nodeAffinity': {" PREFERRED ": [{" fields "}]}}"
#define PREFERENCE_PATH "affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0]."

Test(node_matching, parse_errors_include_the_field_path)
{
    static const struct {
        const char *canary, *expected_prefix;
    } cases[] = {
        {"'nodeSelector': {'canary': 'true'}", "nodeSelector.canary: unknown field; expected one of matchLabels"},
        {"'nodeSelector': 'a=b'", "nodeSelector: expected a mapping"},
        {"'nodeSelector': {'matchLabels': {'a': true}}", "nodeSelector.matchLabels.a: expected a string"},
        {"'nodeSelector': {'matchLabels': {'a': 'b,c'}}", "nodeSelector.matchLabels.a: expected a label value"},
        {"'nodeSelector': " MATCH_EXPRESSIONS(REQUIREMENT("a", "Gt", "'1'")),
         "nodeSelector.matchExpressions[0].operator: expected one of In"},
        {"'nodeSelector': " MATCH_EXPRESSIONS(REQUIREMENT("a", "In", "")),
         "nodeSelector.matchExpressions[0].values: operator In requires at least one"},
        {"'nodeSelector': " MATCH_EXPRESSIONS(REQUIREMENT("a", "Exists", "'b'")),
         "nodeSelector.matchExpressions[0].values: operator Exists does not accept"},
        {"'nodeSelector': " MATCH_EXPRESSIONS(REQUIREMENT("a", "In", "1")),
         "nodeSelector.matchExpressions[0].values[0]: expected a string"},
        {"'nodeSelector': " MATCH_EXPRESSIONS(REQUIREMENT("a b", "Exists", "")),
         "nodeSelector.matchExpressions[0].key: expected a label key"},
        {"'nodeAntiAffinityKeys': 'zone'", "nodeAntiAffinityKeys: expected a list"},
        {"'nodeCoverageKeys': ['a', '']", "nodeCoverageKeys[1]: expected a label key"},
        {"'nodeAntiAffinityPolicy': 'required'", "nodeAntiAffinityPolicy: expected one of Preferred, Required"},
        {"'maxReplicas': -1", "maxReplicas: expected a non-negative integer"},
        {"'nodeProfile': {'gpu': 1}", "nodeProfile.gpu: unknown field"},
        {"'nodeProfile': {'gpus': -1}", "nodeProfile.gpus: expected an integer of at least 0"},
        {"'nodeProfile': {'memory': '32GB'}", "nodeProfile.memory: expected"},
        {"'nodeProfile': {'cpu': '-1'}", "nodeProfile.cpu: expected a non-negative quantity"},
        {"'nodeProfile': {'spot': 'no'}", "nodeProfile.spot: expected true or false"},
        {"'nodeProfile': {'zones': 'a'}", "nodeProfile.zones: expected a list"},
        {"'affinity': {'nodeAntiAffinity': {}}", "affinity.nodeAntiAffinity: unknown field"},
        {"'affinity': {'podAffinity': {'required': []}}", "affinity.podAffinity.required: unknown field"},
        {NODE_TERMS("{'matchLabels': {}}"), NODE_TERM_PATH "matchLabels: unknown field"},
        {NODE_TERMS(MATCH_EXPRESSIONS(REQUIREMENT("a", "Gt", "'1.5'"))),
         NODE_TERM_PATH "matchExpressions[0].values: operator Gt requires exactly one"},
        {NODE_TERMS(MATCH_NAME("In", "'a', 'b'")),
         NODE_TERM_PATH "matchFields[0].values: expected exactly one node name"},
        {NODE_TERMS("{'matchFields': [" REQUIREMENT("name", "In", "'a'") "]}"),
         NODE_TERM_PATH "matchFields[0].key: expected"},
        {PREFERENCE("'weight': 101, 'preference': {}"), PREFERENCE_PATH "weight: expected an integer from 1 to 100"},
        {PREFERENCE("'preference': {}"), PREFERENCE_PATH "weight: expected"},
        {PREFERENCE("'weight': 1, 'matchFields': []"), PREFERENCE_PATH "matchFields: unknown field"},
        {POD_TERM("'labelSelector': {}"), POD_TERM_PATH "topologyKey: expected a label key"},
        {POD_TERM("'topologyKey': 'a', 'labelSelector': {'app': 'db'}"), POD_TERM_PATH "labelSelector.app: unknown"},
        {POD_TERM("'topologyKey': 'a', 'matchLabelKeys': ['b']"),
         POD_TERM_PATH "matchLabelKeys: requires labelSelector"},
        {POD_TERM("'topologyKey': 'a', 'namespaces': ['../b']"),
         POD_TERM_PATH "namespaces[0]: expected a namespace name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *json = test_parse_json("{%s}", cases[i].canary);
        g_autoptr(GError) error = NULL;
        g_autoptr(CanaryConstraints) constraints = canary_constraints_parse(json, &error);
        cr_assert(!constraints && error, "%s", cases[i].canary);
        cr_expect(g_str_has_prefix(error->message, cases[i].expected_prefix), "%s", error->message);
    }
}
