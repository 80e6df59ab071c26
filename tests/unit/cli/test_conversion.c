#include "cli/commands/daemonset_conversion.h"
#include "model/api_constants.h"
#include "model/object_meta.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define TEMPLATE "{'metadata': {'labels': {'app': 'a'}}, 'spec': {'containers': [{'name': 'c', 'image': 'i'}]}}"
#define NO_SLOW_START "'slowStartAdditiveIncrease': '100%'"

static json_t *build_daemonset(const char *metadata, const char *extra_spec_fields)
{
    return test_parse_json(
        "{'metadata': %s, 'status': {}, 'spec': {'selector': {'matchLabels': {'app': 'a'}}, 'template': %s%s%s}}",
        metadata, TEMPLATE, *extra_spec_fields ? "," : "", extra_spec_fields);
}

Test(conversion, copies_the_strategy_but_not_the_selector)
{
    static const struct {
        const char *name, *spec, *strategy;
        bool paused;
    } cases[] = {
        {"defaults", "", "{'rollingUpdate': {" NO_SLOW_START "}}"},
        {"surge",
         "'updateStrategy': {'type': 'RollingUpdate', 'rollingUpdate': {'maxUnavailable': 0, 'maxSurge': '10%'}}",
         "{'rollingUpdate': {'maxUnavailable': 0, 'maxSurge': '10%', " NO_SLOW_START "}}"},
        {"limits", "'minReadySeconds': 5, 'revisionHistoryLimit': 0",
         "{'minReadySeconds': 5, 'revisionHistoryLimit': 0, 'rollingUpdate': {" NO_SLOW_START "}}"},
        {"OnDelete", "'updateStrategy': {'type': 'OnDelete'}", "{'rollingUpdate': {" NO_SLOW_START "}}", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *source = build_daemonset("{'name': 'a'}", cases[i].spec);
        json_auto_t *eds = daemonset_convert_to_eds(source, NULL);
        json_auto_t *expected_spec = test_parse_json("{'template': %s, 'strategy': %s}", TEMPLATE, cases[i].strategy);
        json_object_set_new(field_get(expected_spec, "strategy"), "reconcileFrequency", json_string("1s"));
        cr_expect(json_equal(field_get(eds, "spec"), expected_spec), "%s", cases[i].name);
        cr_expect_eq(object_annotation_is_true(eds, ANNOTATION_ROLLING_UPDATE_PAUSED), cases[i].paused, "%s",
                     cases[i].name);
    }
}

Test(conversion, keeps_only_user_specified_metadata)
{
    json_auto_t *source =
        build_daemonset("{'name': 'a', 'namespace': 'n', 'uid': 'u', 'resourceVersion': '1', 'labels': {'l': '1'},"
                        " 'annotations': {'k': 'v', 'deprecated.daemonset.template.generation': '1'}}",
                        "");
    json_auto_t *eds = daemonset_convert_to_eds(source, NULL);
    json_auto_t *expected_metadata =
        test_parse_json("{'name': 'a', 'namespace': 'n', 'labels': {'l': '1'}, 'annotations': {'k': 'v'}}");
    cr_expect(json_equal(field_get(eds, "metadata"), expected_metadata));
    cr_expect_null(field_get(eds, "status"));
}

Test(conversion, error_contains_the_field_path)
{
    static const struct {
        const char *spec, *path;
    } cases[] = {
        {"'minReadySecond': 5", "spec.minReadySecond: "},
        {"'minReadySeconds': '5'", "spec.minReadySeconds: "},
        {"'updateStrategy': 'OnDelete'", "spec.updateStrategy: "},
        {"'updateStrategy': {'type': 'Recreate'}", "spec.updateStrategy.type: "},
        {"'updateStrategy': {'rollingUpdate': {'maxSurge': 'all'}}", "spec.updateStrategy.rollingUpdate.maxSurge: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *source = build_daemonset("{'name': 'a'}", cases[i].spec);
        g_autoptr(GError) err = NULL;
        cr_assert_null(daemonset_convert_to_eds(source, &err), "%s", cases[i].spec);
        cr_expect(g_str_has_prefix(err->message, cases[i].path), "%s: got %s", cases[i].spec, err->message);
    }
}
