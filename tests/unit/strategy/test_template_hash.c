#include "strategy/revision/template_hash.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define POD(fields) "{'template':{'spec':{" fields "}}}"
#define CONTAINER(fields) POD("'containers':[{'name':'a'," fields "}]")
#define CLAIM(metadata) POD("'volumes':[{'name':'v','ephemeral':{'volumeClaimTemplate':{'metadata':{" metadata "}}}}]")
#define PROFILE(fields) "{'template':{},'nodeProfile':{" fields "}}"

static TemplateHash compute_hash(const char *text)
{
    json_auto_t *spec = test_parse_json("%s", text);
    TemplateHash hash;
    cr_assert(template_hash_init(&hash, spec, NULL), "%s", text);
    return hash;
}

Test(template_hash, matches_hashes_recorded_from_upstream)
{
    json_auto_t *cases = json_load_file(RECORDED_HASHES, JSON_ALLOW_NUL, NULL);
    cr_assert_gt(json_array_size(cases), 0);
    size_t i;
    json_t *recorded;
    json_array_foreach (cases, i, recorded) {
        g_auto(TemplateHash) hash = {0};
        cr_assert(template_hash_init(&hash, recorded, NULL), "case %zu", i);
        cr_expect_str_eq(hash.template, json_string_value(json_object_get(recorded, "hash")), "case %zu", i);
        cr_expect_null(hash.extra, "case %zu", i);
    }
}

Test(template_hash, differs_only_for_semantic_changes)
{
    static const struct {
        const char *name, *first, *second;
        bool same_template, same_extra;
    } cases[] = {
        {"a new image", CONTAINER("'image':'1'"), CONTAINER("'image':'2'"), false, true},
        {"an empty protocol equals its default", CONTAINER("'ports':[{'containerPort':1,'protocol':''}]"),
         CONTAINER("'ports':[{'containerPort':1,'protocol':'TCP'}]"), true, true},
        {"a quantity is canonicalized twice", POD("'overhead':{'memory':'62.5Ki'}"), POD("'overhead':{'memory':'64k'}"),
         true, true},
        {"nulls", POD("'nodeSelector':{'a':null},'newer':null"), POD(""), true, true},
        {"a time in another zone", "{'template':{'metadata':{'creationTimestamp':'1970-01-01T01:00:00.5+01:00'}}}",
         "{'template':{'metadata':{'creationTimestamp':'1970-01-01T00:00:00Z'}}}", true, true},
        {"a pruned owner reference", "{'template':{'metadata':{'ownerReferences':[{}]}}}",
         "{'template':{'metadata':{'ownerReferences':[{'apiVersion':'','kind':'','name':'','uid':''}]}}}", true, true},
        {"a field that Kubernetes has removed", "{'template':{'metadata':{'clusterName':'c'}}}", POD(""), true, true},
        {"an unknown field", POD("'resources':{'limits':{'cpu':1}}"), POD(""), true, false},
        {"an unknown field that is false", POD("'newer':false"), POD(""), true, false},
        {"an unknown field in another order", POD("'x':{'a':1,'b':2},'y':1"), POD("'y':1,'x':{'b':2,'a':1}"), true,
         true},
        {"an unknown field on another container", POD("'containers':[{'x':1},{}]"), POD("'containers':[{},{'x':1}]"),
         true, false},
        {"a claim's labels", CLAIM("'labels':{'a':'b'}"), CLAIM(""), true, false},
        {"a claim's empty metadata", CLAIM("'labels':{},'creationTimestamp':null"), CLAIM(""), true, true},
        {"a profile", PROFILE("'gpus':0"), PROFILE(""), true, false},
        {"a reformatted profile", PROFILE("'cpu':8,'zones':[]"), PROFILE("'cpu':'8000m'"), true, true},
        {"an empty profile", PROFILE(""), "{'template':{}}", true, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(TemplateHash) first = compute_hash(cases[i].first);
        g_auto(TemplateHash) second = compute_hash(cases[i].second);
        cr_expect_eq(first.template == second.template, cases[i].same_template, "%s", cases[i].name);
        cr_expect_eq(first.extra == second.extra, cases[i].same_extra, "%s", cases[i].name);
    }
}

Test(template_hash, error_names_the_field_with_the_wrong_type)
{
    static const struct {
        const char *json, *message;
    } cases[] = {
        {"{}", "template: is required"},
        {"{'template':[]}", "template: expected a mapping"},
        {POD("'containers':{}"), "template.spec.containers: expected a list"},
        {POD("'containers':[null]"), "template.spec.containers[0]: expected a mapping"},
        {POD("'hostPID':'yes'"), "template.spec.hostPID: expected true or false"},
        {POD("'priority':1.5"), "template.spec.priority: expected an integer"},
        {POD("'nodeSelector':{'gpu':true}"), "template.spec.nodeSelector.gpu: expected a string"},
        {CONTAINER("'env':[{'name':'A'},{'value':1}]"), "template.spec.containers[0].env[1].value: expected a string"},
        {POD("'overhead':{'memory':'1GB'}"), "template.spec.overhead.memory: expected a quantity"},
        {PROFILE("'zones':'a'"), "nodeProfile.zones: expected a list"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *spec = test_parse_json("%s", cases[i].json);
        g_autoptr(GError) error = NULL;
        g_auto(TemplateHash) hash = {0};
        cr_assert_not(template_hash_init(&hash, spec, &error), "%s", cases[i].json);
        cr_expect(g_str_has_prefix(error->message, cases[i].message), "%s: %s", cases[i].json, error->message);
    }
}
