#include "model/canonical_json.h"
#include "model/object_meta.h"
#include "strategy/spec/setting.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define CONFLICT "conflict with another ExtendedDaemonsetSetting: "

static void add_setting(json_t *settings, const char *name, int creation_second, const char *selector)
{
    json_array_append_new(settings,
                          test_parse_json("{'metadata':{'name':'%s','creationTimestamp':'2024-01-01T00:00:%02dZ'},"
                                          "'spec':{'reference':{'name':'agent'},'nodeSelector':%s}}",
                                          name, creation_second, selector));
}

static SettingValidator *create_validator(json_t *settings)
{
    SettingValidator *validator = setting_validator_new();
    setting_validator_reset(validator, settings);
    return validator;
}

static json_t *get_errors(const SettingValidator *validator)
{
    json_t *errors = json_object();
    json_auto_t *results = setting_validator_get_results(validator, errors);
    size_t i;
    json_t *result;
    json_array_foreach (results, i, result)
        cr_expect_eq(!field_get(result, "status"), !field_get(errors, object_get_name(result)), "%s",
                     object_get_name(result));
    return errors;
}

static bool update_node(SettingValidator *validator, const char *name, const char *label_pairs)
{
    g_autoptr(Node) node = test_create_node(name, label_pairs ? label_pairs : "");
    return setting_validator_update_node(validator, node->name, label_pairs ? &node->labels : NULL);
}

Test(settings, older_setting_is_invalid_while_a_node_matches_a_newer_one)
{
    static const struct {
        const char *node, *labels, *errors; /* NULL `labels` removes the node */
        bool changed;
    } updates[] = {
        {"n1", "size=big", "{}", false},
        {"n2", "size=big,gpu=1", "{'big':'" CONFLICT "gpu'}", true},
        {"n3", "size=big,gpu=2", "{'big':'" CONFLICT "gpu'}", false},
        {"n2", NULL, "{'big':'" CONFLICT "gpu'}", false},
        {"n3", "size=big,gpu=2,zone=a", "{'big':'" CONFLICT "zone','gpu':'" CONFLICT "zone'}", true},
        {"n3", "zone=a", "{}", true},
    };
    json_auto_t *settings = json_array();
    add_setting(settings, "gpu", 2, "{'matchExpressions':[{'key':'gpu','operator':'Exists'}]}");
    add_setting(settings, "zone", 2, "{'matchExpressions':[{'key':'zone','operator':'In','values':['a']}]}");
    add_setting(settings, "big", 1, "{'matchLabels':{'size':'big'}}");
    g_autoptr(SettingValidator) validator = create_validator(settings);
    for (size_t i = 0; i < G_N_ELEMENTS(updates); i++) {
        cr_expect_eq(update_node(validator, updates[i].node, updates[i].labels), updates[i].changed, "row %zu", i);
        json_auto_t *expected = test_parse_json("%s", updates[i].errors);
        json_auto_t *errors = get_errors(validator);
        g_autofree char *text = canonical_json_format(errors);
        cr_expect(json_equal(errors, expected), "row %zu: %s", i, text);
    }
}

Test(settings, malformed_setting_does_not_invalidate_others)
{
    static const struct {
        const char *spec, *error;
    } cases[] = {
        {"{'reference':{'name':''}}", "missing reference in spec"},
        {"{'reference':{'name':'agent'},'nodeSelector':{'matchExpressions':[{'key':'a','operator':'Near'}]}}",
         "spec.nodeSelector.matchExpressions[0].operator: "},
        {"{'reference':{'name':'agent'},'containers':[{'name':'a','resources':{'limits':{'cpu':'1K'}}}]}",
         "spec.containers[0].resources.limits.cpu: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *settings = test_parse_json(
            "[{'metadata':{'name':'bad','creationTimestamp':'2025-01-01T00:00:00Z'},'spec':%s}]", cases[i].spec);
        add_setting(settings, "good", 0, "{}");
        g_autoptr(SettingValidator) validator = create_validator(settings);
        update_node(validator, "n1", "a=b");
        json_auto_t *errors = get_errors(validator);
        cr_assert_eq(json_object_size(errors), 1, "%s", cases[i].spec);
        const char *error = json_string_value(json_object_get(errors, "bad"));
        cr_expect(g_str_has_prefix(error, cases[i].error), "%s: %s", cases[i].spec, error);
    }
}

Test(settings, incremental_validation_equals_recomputation)
{
    static const char *const names[] = {"n0", "n1", "n2"};
    static const char *const label_sets[] = {NULL, "", "a=0", "a=1", "b=0", "a=0,b=0", "a=1,b=0", "a=1,b=1"};
    json_auto_t *settings = json_array();
    add_setting(settings, "s0", 0, "{'matchLabels':{'a':'1'}}");
    add_setting(settings, "s1", 1, "{'matchLabels':{'b':'0'}}");
    add_setting(settings, "s2", 2, "{'matchLabels':{'a':'1','b':'1'}}");
    add_setting(settings, "s3", 3, "{'matchExpressions':[{'key':'a','operator':'NotIn','values':['1']}]}");
    g_autoptr(SettingValidator) validator = create_validator(settings);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const char *node_labels[G_N_ELEMENTS(names)] = {0};
    for (int iteration = 0; iteration < 300; iteration++) {
        int node = g_rand_int_range(random, 0, G_N_ELEMENTS(names));
        node_labels[node] = label_sets[g_rand_int_range(random, 0, G_N_ELEMENTS(label_sets))];
        json_auto_t *before = get_errors(validator);
        bool changed = update_node(validator, names[node], node_labels[node]);
        json_auto_t *after = get_errors(validator);

        g_autoptr(SettingValidator) recomputed = create_validator(settings);
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
            update_node(recomputed, names[i], node_labels[i]);
        json_auto_t *expected = get_errors(recomputed);
        cr_assert(json_equal(after, expected), "iteration %d", iteration);
        cr_assert(changed || json_equal(before, after),
                  "iteration %d: a status changed, but update_node returned false", iteration);
    }
}
