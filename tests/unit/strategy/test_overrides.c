#include "model/api_constants.h"
#include "strategy/pod/resource_overrides.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define MAIN_ANNOTATION NODE_RESOURCES_PREFIX "ns.agent.main"
#define THREE_CPUS "{\"limits\":{\"cpu\":\"3\"}}"

/* Unless `cpu` is NULL, includes a Setting that sets that limit for the container "main" on nodes with size=big. */
static ResourceOverrides *create_overrides(const char *cpu)
{
    json_auto_t *settings =
        cpu ? test_parse_json("[{'metadata':{'name':'big'},'spec':{'reference':{'name':'agent'},"
                              "'nodeSelector':{'matchLabels':{'size':'big'}},"
                              "'containers':[{'name':'main','resources':{'limits':{'cpu':'%s'}}}]}}]",
                              cpu)
            : NULL;
    return resource_overrides_new("ns", "agent", settings);
}

static Node *create_big_node(const char *annotation)
{
    Node *node = test_create_node("n1", "size=big");
    if (annotation)
        labels_set(&node->annotations, MAIN_ANNOTATION, annotation);
    return node;
}

Test(overrides, node_hash_matches_upstream)
{
    g_autoptr(ResourceOverrides) overrides = resource_overrides_new("bar", "foo", NULL);
    g_autoptr(Node) node = test_create_node("n1", "");
    labels_set(&node->annotations, NODE_RESOURCES_PREFIX "bar.foo.daemons", "{\"limits\":{\"cpu\": \"1\"}}");
    labels_set(&node->annotations, NODE_RESOURCES_PREFIX "bar.food.daemons", "{}");
    g_auto(NodeOverrides) resolved = resource_overrides_resolve(overrides, node);
    cr_expect_str_eq(resolved.node_hash, "bc9eacb89b7a44531492e87a37922dc3");
}

Test(overrides, pod_is_outdated_only_if_its_overrides_changed)
{
    static const struct {
        const char *name, *old_cpu, *new_cpu, *old_annotation, *new_annotation;
        bool expected_match;
    } cases[] = {
        {"no overrides", NULL, NULL, NULL, NULL, true},
        {"resources changed only by admission", "2", "2", NULL, NULL, true},
        {"the Setting's quantity reformatted", "2", "2000m", NULL, NULL, true},
        {"the Setting edited", "2", "4", NULL, NULL, false},
        {"the Setting added", NULL, "2", NULL, NULL, false},
        {"the Setting deleted", "2", NULL, NULL, NULL, false},
        {"an annotation added", "2", "2", NULL, THREE_CPUS, false},
        {"an annotation removed", NULL, NULL, THREE_CPUS, NULL, false},
        {"the Setting edited while an annotation overrides it", "2", "4", THREE_CPUS, THREE_CPUS, true},
        {"the Setting deleted while an annotation overrides it", "2", NULL, THREE_CPUS, THREE_CPUS, true},
        {"no change with a malformed annotation", "2", "2", "{", "{", true},
        {"the Setting edited with a malformed annotation", "2", "4", "{", "{", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ResourceOverrides) old_overrides = create_overrides(cases[i].old_cpu);
        g_autoptr(Node) old_node = create_big_node(cases[i].old_annotation);
        g_auto(NodeOverrides) resolved = resource_overrides_resolve(old_overrides, old_node);
        g_autoptr(Pod) pod = pod_new();
        pod->node_hash = atom_new(resolved.node_hash);
        pod->setting_hash = atom_new(resolved.setting_hash);
        pod->resources = test_parse_labels("main/limits/cpu=7");

        g_autoptr(ResourceOverrides) new_overrides = create_overrides(cases[i].new_cpu);
        g_autoptr(Node) new_node = create_big_node(cases[i].new_annotation);
        cr_expect_eq(resource_overrides_match_pod(new_overrides, new_node, pod), cases[i].expected_match, "%s",
                     cases[i].name);
    }
}

Test(overrides, ignores_containers_that_the_pod_does_not_have)
{
    g_autoptr(ResourceOverrides) old_overrides = create_overrides("2");
    g_autoptr(Node) node = create_big_node(NULL);
    g_auto(NodeOverrides) resolved = resource_overrides_resolve(old_overrides, node);
    json_auto_t *settings = test_parse_json("[{'metadata':{'name':'big'},'spec':{'reference':{'name':'agent'},"
                                            "'nodeSelector':{'matchLabels':{'size':'big'}},'containers':["
                                            "{'name':'no/such,name','resources':{}},"
                                            "{'name':'side','resources':{'limits':{'cpu':'1'}}},"
                                            "{'name':'main','resources':{'limits':{'cpu':'2'}}}]}}]");
    g_autoptr(ResourceOverrides) new_overrides = resource_overrides_new("ns", "agent", settings);
    for (int has_sidecar = 0; has_sidecar < 2; has_sidecar++) {
        g_autoptr(Pod) pod = pod_new();
        pod->setting_hash = atom_new(resolved.setting_hash);
        pod->container_names = atom_new(has_sidecar ? "/main/side/" : "/main/");
        cr_expect_eq(resource_overrides_match_pod(new_overrides, node, pod), !has_sidecar);
        g_auto(NodeOverrides) new_resolved = resource_overrides_resolve(new_overrides, node);
        atom_unref(pod->setting_hash);
        pod->setting_hash = atom_new(new_resolved.setting_hash);
        cr_expect(resource_overrides_match_pod(new_overrides, node, pod));
    }
}

Test(overrides, pod_without_a_setting_hash_is_compared_by_quantities)
{
    static const struct {
        const char *name, *cpu, *resources;
        bool expected_match;
        const char *containers; /* NULL: only "main" */
    } cases[] = {
        {"equal in value", "0.5", "main/limits/cpu=500m", true},
        {"rounded by the API server", "0.0001", "main/limits/cpu=1m", true},
        {"additional resources", "2", "main/limits/cpu=2,main/requests/cpu=2", true},
        {"the Setting deleted", NULL, "main/limits/cpu=2", true},
        {"a different quantity", "2", "main/limits/cpu=1", false},
        {"only a request", "2", "main/requests/cpu=2", false},
        {"no resources", "2", "", false},
        {"no such container", "2", "", true, "/domain/mainly/"},
    };
    g_autoptr(Node) node = create_big_node(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ResourceOverrides) overrides = create_overrides(cases[i].cpu);
        g_autoptr(Pod) pod = pod_new();
        pod->container_names = atom_new(cases[i].containers ? cases[i].containers : "/main/");
        pod->resources = test_parse_labels(cases[i].resources);
        cr_expect_eq(resource_overrides_match_pod(overrides, node, pod), cases[i].expected_match, "%s", cases[i].name);
    }
}

Test(overrides, error_names_the_malformed_annotation)
{
    static const char *const cases[] = {"", "{", "[]", "{\"limit\":{}}", "{\"limits\":{\"cpu\":\"fast\"}}"};
    g_autoptr(ResourceOverrides) overrides = create_overrides(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Node) node = create_big_node(cases[i]);
        g_autoptr(GError) error = NULL;
        cr_assert_not(resource_overrides_validate_node(overrides, node, &error), "%s", cases[i]);
        cr_expect(g_str_has_prefix(error->message, "annotation " MAIN_ANNOTATION ": "), "%s: %s", cases[i],
                  error->message);
    }
    g_autoptr(Node) node = create_big_node(THREE_CPUS);
    labels_set(&node->annotations, MAIN_ANNOTATION ".other", "for the EDS agent.main");
    cr_expect(resource_overrides_validate_node(overrides, node, NULL));
}

Test(overrides, keys_are_equal_only_for_equal_overrides)
{
    g_autoptr(ResourceOverrides) overrides = create_overrides("2");
    Node *nodes[] = {test_create_node("n1", ""), create_big_node(NULL), create_big_node(THREE_CPUS),
                     test_create_node("n2", "size=big,a=b")};
    char *keys[G_N_ELEMENTS(nodes)];
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++)
        keys[i] = resource_overrides_get_key(overrides, nodes[i]);
    cr_expect_null(keys[0]);
    cr_expect_str_neq(keys[1], keys[2]);
    cr_expect_str_eq(keys[1], keys[3]);
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        g_free(keys[i]);
        node_unref(nodes[i]);
    }
}

Test(overrides, annotation_field_names_are_case_insensitive)
{
    g_autoptr(ResourceOverrides) overrides = create_overrides(NULL);
    g_autoptr(Node) node = create_big_node("{\"Requests\":{\"example.com/Widget\":1}}");
    g_auto(NodeOverrides) resolved = resource_overrides_resolve(overrides, node);
    json_auto_t *expected = test_parse_json("{'main':{'requests':{'example.com/Widget':1}}}");
    cr_expect(json_equal(resolved.resources, expected));
}

static json_t *create_setting(const char *name, const char *selector, int cpu, const char *status)
{
    return test_parse_json("{'metadata':{'name':'%s'},'status':{'status':'%s'},'spec':{'reference':{'name':'agent'},"
                           "'nodeSelector':{%s},'containers':[{'name':'main','resources':{'limits':{'cpu':%d}}}]}}",
                           name, status, selector, cpu);
}

Test(overrides, invalid_setting_is_not_applied_and_does_not_replace_pods)
{
    static const struct {
        const char *name, *setting, *selector;
        bool expected_match;
    } cases[] = {
        {"in conflict", "big", "'matchLabels':{'size':'big'}", true},
        {"in conflict, and no longer matching the node", "big", "'matchLabels':{'size':'huge'}", false},
        {"malformed", "big", "'matchExpressions':[{'key':'size','operator':'in'}]", true},
        {"malformed, and not the pod's Setting", "other", "'matchExpressions':[{'key':'size','operator':'in'}]", false},
    };
    g_autoptr(Node) node = create_big_node(NULL);
    g_autoptr(ResourceOverrides) old_overrides = create_overrides("2");
    g_auto(NodeOverrides) resolved = resource_overrides_resolve(old_overrides, node);
    g_autoptr(Pod) pod = pod_new();
    pod->setting_hash = atom_new(resolved.setting_hash);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *settings = json_pack("[o]", create_setting(cases[i].setting, cases[i].selector, 4, "error"));
        g_autoptr(ResourceOverrides) new_overrides = resource_overrides_new("ns", "agent", settings);
        g_autofree char *key = resource_overrides_get_key(new_overrides, node);
        cr_expect_null(key, "%s", cases[i].name);
        cr_expect_eq(resource_overrides_match_pod(new_overrides, node, pod), cases[i].expected_match, "%s",
                     cases[i].name);
    }
}

Test(overrides, incremental_update_equals_rebuild_and_affects_only_matching_nodes)
{
    static const struct {
        const char *selector, *matching_nodes; /* one digit per index into node_labels */
    } selectors[] = {
        {"'matchLabels':{'a':'0'}", "0"},
        {"'matchLabels':{'a':'1','b':''}", "1"},
        {"'matchExpressions':[{'key':'a','operator':'In','values':['1','2','1']}]", "12"},
        {"'matchExpressions':[{'key':'b','operator':'DoesNotExist'}]", "023"},
    };
    static const char *const node_labels[] = {"a=0", "a=1,b=", "a=2", ""};
    g_autoptr(ResourceOverrides) overrides = resource_overrides_new("ns", "agent", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    json_auto_t *settings = json_array();
    g_autoptr(GArray) selector_indexes = g_array_new(FALSE, FALSE, sizeof(int));
    for (int iteration = 0; iteration < 200; iteration++) {
        int selector_index = g_rand_int_range(random, 0, G_N_ELEMENTS(selectors));
        guint removed_index = g_rand_int_range(random, 0, 6);
        if (removed_index < selector_indexes->len) {
            selector_index = g_array_index(selector_indexes, int, removed_index);
            g_array_remove_index(selector_indexes, removed_index);
            json_array_remove(settings, removed_index);
        } else {
            g_autofree char *name = g_strdup_printf("s%d", iteration);
            g_array_append_val(selector_indexes, selector_index);
            json_array_append_new(settings,
                                  create_setting(name, selectors[selector_index].selector, iteration, "valid"));
        }
        g_autoptr(SettingIndex) changes = resource_overrides_set_settings(overrides, settings);
        g_autoptr(ResourceOverrides) rebuilt = resource_overrides_new("ns", "agent", settings);
        for (int i = 0; i < (int)G_N_ELEMENTS(node_labels); i++) {
            g_autoptr(Node) node = test_create_node("n", node_labels[i]);
            g_autofree char *key = resource_overrides_get_key(overrides, node);
            g_autofree char *expected = resource_overrides_get_key(rebuilt, node);
            cr_assert_eq(g_strcmp0(key, expected), 0, "iteration %d, node %d", iteration, i);
            cr_assert_eq(setting_index_affects_node(changes, &node->labels),
                         strchr(selectors[selector_index].matching_nodes, '0' + i) != NULL, "iteration %d, node %d",
                         iteration, i);
        }
    }
}

Test(overrides, unknown_container_is_reported_once_until_it_is_fixed)
{
    static const struct {
        const char *container_name;
        unsigned expected_count;
    } templates[] = {{"main", 1}, {"main", 0}, {"proxy", 0}, {"main", 1}};
    json_auto_t *settings = test_parse_json("[{'metadata':{'name':'big'},'spec':{'reference':{'name':'agent'},"
                                            "'containers':[{'name':'proxy','resources':{'limits':{'cpu':2}}}]}}]");
    g_autoptr(ResourceOverrides) overrides = resource_overrides_new("ns", "agent", settings);
    g_autoptr(Node) node = test_create_node("n1", "");
    cr_expect_str_eq(resource_overrides_get_setting_name(overrides, node), "big");
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++) {
        json_auto_t *template = test_parse_json("{'spec':{'containers':[{'name':'%s'}]}}", templates[i].container_name);
        g_auto(GStrv) warnings = resource_overrides_get_new_warnings(overrides, template);
        cr_expect_eq(g_strv_length(warnings), templates[i].expected_count, "row %zu", i);
        cr_expect(!*warnings || strstr(*warnings, "big overrides the container \"proxy\""), "%s", *warnings);
    }
}
