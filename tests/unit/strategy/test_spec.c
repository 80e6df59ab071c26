#include "strategy/spec/strategy.h"
#include "strategy/spec/template_validation.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <math.h>

#define CANARY(fields) "{'canary':{" fields "}}"
#define ROLLING_UPDATE(fields) "{'rollingUpdate':{" fields "}}"
#define METRIC(fields) CANARY("'analysis':{'metrics':[{'name':'m','provider':'p'," fields "}]}")
#define TIMEOUT_WITH_METRIC(steps, fields)                                                                            \
    CANARY(                                                                                                           \
        "'autoFail':{'canaryTimeout':'15m'},'steps':[" steps                                                          \
        "],'analysis':{'metrics':[{'name':'m','provider':'p','query':'rate(a[1h])','thresholdRange':{'max':1}" fields \
        "}]}")
#define WEBHOOK(fields) CANARY("'analysis':{'webhooks':[{" fields "}]}")

static Strategy *parse_strategy(const char *text, ValidationMode mode)
{
    json_auto_t *json = test_parse_json("%s", text);
    g_autoptr(GError) error = NULL;
    Strategy *strategy = strategy_parse(json, mode, &error);
    cr_assert(strategy, "%s: %s", text, error ? error->message : "");
    return strategy;
}

static bool int_or_percent_equals(IntOrPercent count, int value, bool is_percent)
{
    return count.value == value && count.is_percent == is_percent;
}

Test(spec, applies_rolling_update_defaults)
{
    g_autoptr(Strategy) strategy = strategy_parse(NULL, VALIDATION_AUTO, NULL);
    cr_expect(strategy->reconcile_frequency == 10 * SECOND && strategy->slow_start_interval == MINUTE);
    cr_expect(int_or_percent_equals(strategy->max_unavailable, 1, false) &&
              int_or_percent_equals(strategy->slow_start_increase, 1, false));
    cr_expect(int_or_percent_equals(strategy->max_surge, 0, false) &&
              int_or_percent_equals(strategy->max_scheduler_failures, 0, false));
    cr_expect(strategy->max_parallel_creation == 250 && strategy->history_limit == 5);
    cr_expect(strategy->min_ready_duration == 0 && strategy->progress_deadline == 10 * MINUTE);
    cr_expect(!strategy->canary && !strategy->topology_key);
}

Test(spec, applies_canary_defaults)
{
    g_autoptr(Strategy) strategy = parse_strategy(CANARY(""), VALIDATION_AUTO);
    const CanarySpec *canary = strategy->canary;
    cr_expect(int_or_percent_equals(canary->steps[0].replicas, 1, false) &&
              int_or_percent_equals(canary->tolerance, 2, true));
    cr_expect(canary->auto_pause && canary->auto_pause_max_restarts == 2 && canary->max_slow_start_duration == 0);
    cr_expect(canary->auto_fail && canary->auto_fail_max_restarts == 5 && !canary->timeout &&
              !canary->max_restarts_duration);
    cr_expect(canary->no_restarts_duration == 5 * MINUTE);
    cr_expect(canary->gate_count == 0 && canary->gate_interval == MINUTE && canary->gate_failure_limit == 0);
}

Test(spec, parses_step_end_conditions)
{
    static const struct {
        const char *json;
        ValidationMode mode;
        const char *expected_ends;
    } cases[] = {
        {CANARY(""), VALIDATION_AUTO, "10m"},
        {CANARY("'steps':[],'duration':'1h'"), VALIDATION_AUTO, "1h"},
        {CANARY("'duration':'1h','autoFail':{'canaryTimeout':'1m'}"), VALIDATION_MANUAL, "promoted"},
        {CANARY("'validationMode':'auto'"), VALIDATION_MANUAL, "10m"},
        {CANARY("'steps':[{'replicas':9},{'replicas':'5%','pause':{}},{'replicas':'9%','pause':{'duration':'2s'}}]"),
         VALIDATION_AUTO, "available promoted 2s"},
        {CANARY("'validationMode':'manual','steps':[{'replicas':1,'pause':{'duration':'2s'}},{'replicas':2}]"),
         VALIDATION_AUTO, "2s promoted"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Strategy) strategy = parse_strategy(cases[i].json, cases[i].mode);
        g_autoptr(GString) ends = g_string_new(NULL);
        for (size_t step_index = 0; step_index < strategy->canary->step_count; step_index++) {
            const Step *step = &strategy->canary->steps[step_index];
            g_autofree char *duration = duration_format(step->duration);
            const char *end_names[] = {
                [STEP_UNTIL_AVAILABLE] = "available", [STEP_TIMED] = duration, [STEP_UNTIL_PROMOTED] = "promoted"};
            g_string_append_printf(ends, "%s ", end_names[step->end_condition]);
        }
        cr_expect_str_eq(g_strchomp(ends->str), cases[i].expected_ends, "%s: got %s", cases[i].json, ends->str);
    }
}

Test(spec, manual_mode_ignores_no_restarts_duration)
{
    g_autoptr(Strategy) strategy = parse_strategy(CANARY("'noRestartsDuration':'1s'"), VALIDATION_MANUAL);
    cr_expect_eq(strategy->canary->no_restarts_duration, 5 * MINUTE);
}

Test(spec, fingerprint_depends_only_on_node_selection_fields)
{
    static const struct {
        const char *json;
        bool equals_default;
    } cases[] = {
        {CANARY("'replicas':1,'nodeSelector':{},'duration':'1m'"), true},
        {CANARY("'nodeSelector':{'matchLabels':{'a':'b'}},'steps':[{'replicas':1,'nodeSelector':{}}]"), true},
        {CANARY("'replicas':'1%'"), false},
        {CANARY("'nodeAntiAffinityKeys':['zone']"), false},
        {CANARY("'nodeSelector':{'matchLabels':{'a':'b'}},'steps':[{'replicas':1}]"), false},
    };
    g_autoptr(Strategy) default_strategy = parse_strategy(CANARY(""), VALIDATION_AUTO);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Strategy) strategy = parse_strategy(cases[i].json, VALIDATION_AUTO);
        cr_expect_eq(g_str_equal(default_strategy->canary->steps->fingerprint, strategy->canary->steps->fingerprint),
                     cases[i].equals_default, "%s", cases[i].json);
    }
}

Test(spec, parses_gates)
{
    g_autoptr(Strategy) strategy = parse_strategy(
        CANARY("'analysis':{'metrics':[{'name':'m','provider':'p','query':'up','thresholdRange':{'max':0.5}}],"
               "'webhooks':[{'name':'a','provider':'q','path':'/a'},"
               "{'name':'b','provider':'q','path':'/b','type':'confirm-promotion'}]}"),
        VALIDATION_AUTO);
    const Gate *gates = strategy->canary->gates;
    cr_assert_eq(strategy->canary->gate_count, 3);
    cr_expect(gates[0].kind == GATE_METRIC && gates[0].min == -INFINITY && gates[0].max == 0.5);
    cr_expect(gates[1].kind == GATE_WEBHOOK && g_str_equal(gates[1].path, "/a"));
    cr_expect(gates[2].kind == GATE_CONFIRM_PROMOTION && g_str_equal(gates[2].provider, "q"));
}

Test(spec, parses_initial_delay)
{
    static const struct {
        const char *strategy;
        Duration expected;
    } cases[] = {
        {METRIC("'query':'up','thresholdRange':{'max':1}"), MINUTE},
        {METRIC("'query':'rate(a[2m])','thresholdRange':{'max':1}"), 2 * MINUTE},
        {METRIC("'query':'rate(a[2m])','thresholdRange':{'max':1},'initialDelay':'5s'"), 5 * SECOND},
        {METRIC("'query':'rate(a[2m])','thresholdRange':{'max':1},'initialDelay':'0s'"), 0},
        {CANARY("'analysis':{'interval':'7s','metrics':[{'name':'m','provider':'p','query':'up','thresholdRange':{'max'"
                ":1}}]}"),
         7 * SECOND},
        {WEBHOOK("'name':'w','provider':'p','path':'/a'"), 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Strategy) strategy = parse_strategy(cases[i].strategy, VALIDATION_AUTO);
        cr_expect_eq(strategy->canary->gates[0].initial_delay, cases[i].expected, "%s", cases[i].strategy);
    }
}

Test(spec, parses_rollback_window)
{
    g_autoptr(Strategy) unset = parse_strategy("{'rollbackWindow':{}}", VALIDATION_AUTO);
    g_autoptr(Strategy) disabled = parse_strategy("{'rollbackWindow':{'revisions':0}}", VALIDATION_AUTO);
    cr_expect(unset->rollback_window == 1 && disabled->rollback_window == 0);
}

Test(spec, error_path_identifies_the_invalid_field)
{
    static const struct {
        const char *json, *path; /* `path` is NULL if `json` is valid */
    } cases[] = {
        {"{'canry':{}}", "canry"},
        {"{'canary':true}", "canary"},
        {"{'reconcileFrequency':'0s'}", NULL},
        {"{'reconcileFrequency':'-1s'}", "reconcileFrequency"},
        {"{'progressDeadline':'0'}", "progressDeadline"},
        {"{'minReadySeconds':-1}", "minReadySeconds"},
        {ROLLING_UPDATE("'maxUnavailable':'two'"), "rollingUpdate.maxUnavailable"},
        {ROLLING_UPDATE("'maxUnavailable':'0%'"), "rollingUpdate.maxUnavailable"},
        {ROLLING_UPDATE("'maxUnavailable':0,'maxSurge':'1%'"), NULL},
        {ROLLING_UPDATE("'maxParallelPodCreation':0"), "rollingUpdate.maxParallelPodCreation"},
        {ROLLING_UPDATE("'slowStartIntervalDuration':'0s'"), "rollingUpdate.slowStartIntervalDuration"},
        {ROLLING_UPDATE("'slowStartAdditiveIncrease':0"), "rollingUpdate.slowStartAdditiveIncrease"},
        {ROLLING_UPDATE("'topologyKey':'a b'"), "rollingUpdate.topologyKey"},
        {CANARY("'duration':'1d'"), "canary.duration"},
        {CANARY("'validationMode':'Auto'"), "canary.validationMode"},
        {CANARY("'autoPause':{'enable':false}"), "canary.autoPause.enable"},
        {CANARY("'autoPause':{'maxRestarts':5}"), NULL},
        {CANARY("'autoPause':{'maxRestarts':6}"), "canary.autoFail.maxRestarts"},
        {CANARY("'autoPause':{'maxRestarts':6,'enabled':false}"), NULL},
        {CANARY("'autoFail':{'canaryTimeout':'10m'}"), "canary.autoFail.canaryTimeout"},
        {CANARY("'autoFail':{'canaryTimeout':'0s'}"), "canary.autoFail.canaryTimeout"},
        {CANARY("'autoFail':{'canaryTimeout':'10m','enabled':false}"), NULL},
        {CANARY("'autoFail':{'canaryTimeout':'3m'},'steps':[{'replicas':1,'pause':{'duration':'2m'}},"
                "{'replicas':2,'pause':{'duration':'2m'}}]"),
         "canary.autoFail.canaryTimeout"},
        {CANARY("'nodeSelector':{'zone':'a'},'steps':[{'replicas':1}]"), "canary.nodeSelector.zone"},
        {CANARY("'steps':[{'replicas':1,'nodeSelector':{'zone':'a'}}]"), "canary.steps[0].nodeSelector.zone"},
        {CANARY("'steps':[null]"), "canary.steps[0]"},
        {CANARY("'steps':[{'pause':{}}]"), "canary.steps[0].replicas"},
        {CANARY("'steps':[{'replicas':1,'pause':'5m'}]"), "canary.steps[0].pause"},
        {CANARY("'steps':[{'replicas':3},{'replicas':'1%'},{'replicas':2}]"), "canary.steps[2].replicas"},
        {CANARY("'steps':[{'replicas':3},{'replicas':'0%'}]"), "canary.steps[1].replicas"},
        {CANARY("'analysis':{'interval':'999ms'}"), "canary.analysis.interval"},
        {METRIC("'thresholdRange':{'max':1}"), "canary.analysis.metrics[0].query"},
        {METRIC("'query':'{{ nodes }}','thresholdRange':{'max':1}"), "canary.analysis.metrics[0].query"},
        {METRIC("'query':'{{ canaryNodes','thresholdRange':{'max':1}"), "canary.analysis.metrics[0].query"},
        {METRIC("'query':'up','thresholdRange':{'max':1},'initialDelay':'-1s'"),
         "canary.analysis.metrics[0].initialDelay"},
        {TIMEOUT_WITH_METRIC("{'replicas':1}", ""), NULL},
        {TIMEOUT_WITH_METRIC("{'replicas':1}", ",'initialDelay':'15m'"), "canary.autoFail.canaryTimeout"},
        {TIMEOUT_WITH_METRIC("{'replicas':1,'pause':{}}", ",'initialDelay':'15m'"), NULL},
        {TIMEOUT_WITH_METRIC("{'replicas':1,'pause':{'duration':'10m'}}", ",'initialDelay':'10m'"), NULL},
        {TIMEOUT_WITH_METRIC("{'replicas':1},{'replicas':2}", ",'initialDelay':'8m'"), "canary.autoFail.canaryTimeout"},
        {"{'rollbackWindow':{'revisions':-1}}", "rollbackWindow.revisions"},
        {METRIC("'query':'up'"), "canary.analysis.metrics[0].thresholdRange"},
        {METRIC("'query':'up','thresholdRange':{'min':2,'max':1}"), "canary.analysis.metrics[0].thresholdRange"},
        {METRIC("'query':'up','thresholdRange':{'max':'1'}"), "canary.analysis.metrics[0].thresholdRange.max"},
        {WEBHOOK("'name':'w','provider':'http://x','path':'/'"), "canary.analysis.webhooks[0].provider"},
        {WEBHOOK("'name':'w','provider':'p','path':'check'"), "canary.analysis.webhooks[0].path"},
        {WEBHOOK("'name':'w','provider':'p','path':'/a\\n'"), "canary.analysis.webhooks[0].path"},
        {WEBHOOK("'name':'w','provider':'p','path':'/','url':'x'"), "canary.analysis.webhooks[0].url"},
        {WEBHOOK("'name':'w','provider':'p','path':'/'},{'name':'w','provider':'p','path':'/'"),
         "canary.analysis.webhooks[1].name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *json = test_parse_json("%s", cases[i].json);
        g_autoptr(GError) error = NULL;
        g_autoptr(Strategy) strategy = strategy_parse(json, VALIDATION_AUTO, &error);
        g_autofree char *path = strategy ? NULL : g_strndup(error->message, strcspn(error->message, ":"));
        cr_expect(g_strcmp0(path, cases[i].path) == 0, "%s: %s", cases[i].json, error ? error->message : "valid");
    }
}

Test(spec, template_gets_the_errors_of_a_daemonset)
{
    static const struct {
        const char *pod_spec_fields, *expected_error;
    } cases[] = {
        {"'restartPolicy':'Always','activeDeadlineSeconds':null", ""},
        {"'restartPolicy':''", ""},
        {"'restartPolicy':'Never'",
         "template.spec.restartPolicy: Unsupported value: \"Never\": supported values: \"Always\""},
        {"'activeDeadlineSeconds':0",
         "template.spec.activeDeadlineSeconds: Forbidden: activeDeadlineSeconds in DaemonSet is not Supported"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *spec = test_parse_json("{'template':{'spec':{%s}}}", cases[i].pod_spec_fields);
        g_autoptr(GError) error = NULL;
        cr_expect_str_eq(template_validate(spec, &error) ? "" : error->message, cases[i].expected_error);
    }
}
