#include "model/api_constants.h"
#include "model/canonical_json.h"
#include "model/object_meta.h"
#include "strategy/pod/builder.h"
#include "strategy/pod/host_ports.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define MATCH_NODE_NAME "'matchFields':[{'key':'metadata.name','operator':'In','values':['n1']}]"
#define TERMS(terms) \
    "{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[" terms "]}}}"
#define ON_LINUX "'matchExpressions':[{'key':'os','operator':'In','values':['linux']}]"

static json_t *render_pod(const char *template, BindingMode mode, PodParameters parameters)
{
    json_auto_t *ers =
        test_parse_json("{'metadata':{'name':'agent-x','namespace':'ns','uid':'u','labels':{'%s':'agent'}},"
                        "'spec':{'templateGeneration':'h','template':%s}}",
                        LABEL_EDS_NAME, template);
    g_autoptr(Node) default_node = test_create_node("n1", "");
    g_autoptr(ResourceOverrides) no_overrides = resource_overrides_new("ns", "agent", NULL);
    parameters.name = parameters.name ? parameters.name : "agent-x-1";
    parameters.node = parameters.node ? parameters.node : default_node;
    parameters.overrides = parameters.overrides ? parameters.overrides : no_overrides;
    g_autoptr(PodBuilder) builder = pod_builder_new(ers, mode);
    g_autoptr(GBytes) body = pod_builder_render(builder, &parameters);
    json_t *pod =
        json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    cr_assert(pod, "%s", template);
    return pod;
}

static void expect_json(const json_t *actual, const char *text)
{
    json_auto_t *expected = test_parse_json("%s", text);
    g_autofree char *actual_text = canonical_json_format(actual);
    cr_expect(json_equal(actual, expected), "expected %s, got %s", text, actual_text);
}

Test(pod_builder, template_cannot_override_controller_metadata)
{
    json_auto_t *pod = render_pod(
        "{'metadata':{'name':'x','namespace':'other','uid':'1','resourceVersion':'2','finalizers':['a/b'],"
        "'ownerReferences':[{'controller':true}],"
        "'labels':{'app':'a','" LABEL_EDS_NAME "':'x','" LABEL_CANARY "':'true','" LABEL_SETTING_NAME "':'x'},"
        "'annotations':{'note':'n','" ANNOTATION_TEMPLATE_HASH "':'x','" ANNOTATION_EXTRA_HASH "':'x',"
        "'" ANNOTATION_NODE_HASH "':'x','" ANNOTATION_SETTING_HASH "':'x'}}}",
        BIND_BY_AFFINITY, (PodParameters){0});
    expect_json(
        field_get(pod, "metadata"),
        "{'name':'agent-x-1','generateName':'agent-x-','namespace':'ns','finalizers':['a/b'],"
        "'labels':{'app':'a','" LABEL_EDS_NAME "':'agent','" LABEL_ERS_NAME "':'agent-x','" LABEL_DRAIN "':'skip'},"
        "'annotations':{'note':'n','" ANNOTATION_TEMPLATE_HASH "':'h','" KEY_AUTOSCALER_DAEMONSET_POD "':'true'},"
        "'ownerReferences':[{'apiVersion':'" EDS_API_VERSION "','kind':'" KIND_ERS "','name':'agent-x',"
        "'uid':'u','controller':true,'blockOwnerDeletion':true}]}");
}

Test(pod_builder, adds_the_node_name_to_every_required_term)
{
    static const struct {
        const char *affinity, *expected;
    } cases[] = {
        {"null", TERMS("{" MATCH_NODE_NAME "}")},
        {TERMS("{" ON_LINUX "},{'matchFields':[{'key':'metadata.name','operator':'NotIn','values':['n2']}]}"),
         TERMS("{" ON_LINUX "," MATCH_NODE_NAME "},{" MATCH_NODE_NAME "}")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *template = g_strdup_printf("{'spec':{'affinity':%s}}", cases[i].affinity);
        json_auto_t *pod = render_pod(template, BIND_BY_AFFINITY, (PodParameters){0});
        expect_json(field_get(field_get(pod, "spec"), "affinity"), cases[i].expected);
        cr_expect_null(field_get(field_get(pod, "spec"), "nodeName"));
    }
}

Test(pod_builder, preserves_special_characters_and_unknown_fields)
{
    g_autoptr(Node) node = test_create_node("n\"1\\", "");
    json_auto_t *pod = render_pod("{'spec':{'newer':{'a\\\"':['','%s \\u0000 }',0.5]},'tolerations':[{'key':'own'}]}}",
                                  BIND_BY_NODE_NAME, (PodParameters){.name = "p\"", .node = node, .canary = true});
    const json_t *spec = field_get(pod, "spec");
    expect_json(field_get(spec, "newer"), "{'a\\\"':['','%s \\u0000 }',0.5]}");
    cr_expect_str_eq(object_get_name(pod), "p\"");
    cr_expect_str_eq(field_get_string(spec, "nodeName"), node->name);
    cr_expect_str_eq(object_get_label(pod, LABEL_CANARY), "true");
    cr_expect_null(field_get(spec, "affinity"));
    cr_expect_eq(json_array_size(field_get(spec, "tolerations")), 8);
}

Test(pod_builder, template_overrides_the_drain_label)
{
    json_auto_t *pod = render_pod("{'metadata':{'labels':{'" LABEL_DRAIN "':'wait-completed'}}}", BIND_BY_AFFINITY,
                                  (PodParameters){0});
    cr_expect_str_eq(object_get_label(pod, LABEL_DRAIN), "wait-completed");
}

#define UNREACHABLE(fields) "{'key':'node.kubernetes.io/unreachable'," fields "}"

Test(pod_builder, default_toleration_replaces_a_matching_one)
{
    static const struct {
        const char *toleration;
        bool is_replaced;
    } cases[] = {
        {UNREACHABLE("'operator':'Exists','effect':'NoExecute'"), true},
        {UNREACHABLE("'operator':'Exists','effect':'NoExecute','value':'','tolerationSeconds':5"), true},
        {UNREACHABLE("'operator':'Exists','effect':'NoSchedule'"), false},
        {UNREACHABLE("'effect':'NoExecute','tolerationSeconds':5"), false},
        {"{'operator':'Exists'}", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *template = g_strdup_printf("{'spec':{'tolerations':[%s]}}", cases[i].toleration);
        json_auto_t *pod = render_pod(template, BIND_BY_AFFINITY, (PodParameters){0});
        const json_t *tolerations = field_get(field_get(pod, "spec"), "tolerations");
        cr_expect_eq(json_array_size(tolerations), cases[i].is_replaced ? 7 : 8, "row %zu", i);
        expect_json(json_array_get(tolerations, 0), cases[cases[i].is_replaced ? 0 : i].toleration);
    }
}

Test(pod_builder, resource_precedence_is_annotation_then_setting_then_template)
{
    json_auto_t *settings =
        test_parse_json("[{'metadata':{'name':'big'},'spec':{'reference':{'name':'agent'},'containers':["
                        "{'name':'a','resources':{'limits':{'cpu':2}}},"
                        "{'name':'b','resources':{'limits':{'cpu':2}}},"
                        "{'name':'init','resources':{'limits':{'cpu':2}}}]}}]");
    g_autoptr(ResourceOverrides) overrides = resource_overrides_new("ns", "agent", settings);
    g_autoptr(Node) node = test_create_node("n1", "");
    labels_set(&node->annotations, NODE_RESOURCES_PREFIX "ns.agent.a", "{\"requests\":{\"cpu\":3}}");
    labels_set(&node->annotations, NODE_RESOURCES_PREFIX "ns.agent.c", "malformed");
    json_auto_t *pod = render_pod("{'spec':{'initContainers':[{'name':'init'}],'containers':[{'name':'a'},"
                                  "{'name':'b','resources':{'requests':{'cpu':1}}},"
                                  "{'name':'c','resources':{'requests':{'cpu':1}}}]}}",
                                  BIND_BY_AFFINITY, (PodParameters){.node = node, .overrides = overrides});
    expect_json(field_get(field_get(pod, "spec"), "containers"),
                "[{'name':'a','resources':{'requests':{'cpu':3}}},{'name':'b','resources':{'limits':{'cpu':2}}},"
                "{'name':'c','resources':{'requests':{'cpu':1}}}]");
    expect_json(field_get(field_get(pod, "spec"), "initContainers"), "[{'name':'init'}]");
    cr_expect_str_eq(object_get_label(pod, LABEL_SETTING_NAME), "big");
    cr_expect_str_eq(object_get_label(pod, LABEL_SETTING_NAMESPACE), "ns");
    g_auto(NodeOverrides) resolved = resource_overrides_resolve(overrides, node);
    cr_expect_str_eq(object_get_annotation(pod, ANNOTATION_NODE_HASH), resolved.node_hash);
    cr_expect_str_eq(object_get_annotation(pod, ANNOTATION_SETTING_HASH), resolved.setting_hash);
}

#define PORT(fields) "'containers':[{'ports':[{'containerPort':80," fields "}]}]"

Test(host_ports, detects_conflicts)
{
    static const struct {
        const char *first, *second; /* `second` is NULL for an unknown template */
        bool expected_conflict;
    } cases[] = {
        {PORT("'name':'a'"), PORT("'name':'a'"), false},
        {PORT("'hostPort':1"), PORT("'hostPort':1,'protocol':'TCP'"), true},
        {PORT("'hostPort':1"), PORT("'hostPort':2"), false},
        {PORT("'hostPort':1"), PORT("'hostPort':1,'protocol':'UDP'"), false},
        {PORT("'hostPort':1"), PORT("'hostPort':1,'hostIP':'192.0.2.1'"), true},
        {PORT("'hostPort':1,'hostIP':'192.0.2.2'"), PORT("'hostPort':1,'hostIP':'192.0.2.1'"), false},
        {"'hostNetwork':true," PORT("'name':'a'"), "'initContainers':[{'ports':[{'hostPort':80}]}]", true},
        {PORT("'hostPort':1"), NULL, true},
        {PORT("'name':'a'"), NULL, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *first = test_parse_json("{'spec':{%s}}", cases[i].first);
        json_auto_t *second = cases[i].second ? test_parse_json("{'spec':{%s}}", cases[i].second) : NULL;
        cr_expect_eq(host_ports_conflict(first, second), cases[i].expected_conflict, "row %zu", i);
    }
}
