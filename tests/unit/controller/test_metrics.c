#include "controller/metrics/state_metrics.h"
#include "controller/metrics/text_format.h"
#include "model/json_fields.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define EDS_LABELS "{namespace=\"ns\",name=\"agent\""
#define ERS_LABELS "{namespace=\"ns\",name=\"agent-a\""
#define CANARY "'canary':{'replicaSet':'agent-a','nodes':['n1','n2'],'step':1}"
#define PAUSED "'conditions':[{'type':'Canary-Paused','status':'True','reason':'OOMKilled'}]"

static char *format_metrics(MetricSet *metrics)
{
    GString *text = g_string_new(NULL);
    metric_set_format(metrics, text);
    return g_string_free(text, FALSE);
}

Test(metrics, samples_are_grouped_by_name_and_label_values_are_escaped)
{
    g_autoptr(MetricSet) metrics = metric_set_new();
    metric_set_add(metrics, "b_total", "B.", NAMES("key", "\"a\\\n", "absent", NULL, "empty", ""), 1700000000);
    metric_set_add(metrics, "a", "A.", NULL, 0.25);
    metric_set_add(metrics, "b_total", "B.", NAMES("absent", NULL), 2);
    g_autofree char *text = format_metrics(metrics);
    cr_expect_str_eq(text, "# HELP a A.\n# TYPE a gauge\na 0.25\n# HELP b_total B.\n# TYPE b_total counter\n"
                           "b_total{key=\"\\\"a\\\\\\n\",empty=\"\"} 1700000000\nb_total 2\n");
}

Test(metrics, labels_and_status_are_exported_as_series)
{
    /* `labels` and `status` are set on both the EDS and its ERS. */
    static const struct {
        const char *labels, *status, *expected_line;
    } cases[] = {
        {"", "", "eds_created" EDS_LABELS "} 60"},
        {"", "", "ers_status_desired" ERS_LABELS "} 0"},
        {"'z':'1','app.kubernetes.io/name':'x'", "",
         "eds_labels" EDS_LABELS ",app_kubernetes_io_name=\"x\",z=\"1\"} 1"},
        {"'name':'x','namespace':'y'", "", "ers_labels" ERS_LABELS "} 1"},
        {"'a.b':'1','a_b':'2','a-b':'3'", "", "eds_labels" EDS_LABELS ",a_b=\"2\"} 1"},
        {"'3scale':''", "", "eds_labels" EDS_LABELS ",_3scale=\"\"} 1"},
        {"", "'upToDate':4", "eds_status_uptodate" EDS_LABELS "} 4"},
        {"", "'current':3,'status':'Active'", "ers_status_current" ERS_LABELS ",status=\"active\"} 3"},
        {"", "'current':3,'status':'Active'", "eds_status_current" EDS_LABELS "} 3"},
        {"", "", "eds_status_canary_activated" EDS_LABELS ",replicaset=\"\"} 0"},
        {"", CANARY, "eds_status_canary_activated" EDS_LABELS ",replicaset=\"agent-a\"} 1"},
        {"", CANARY, "eds_status_canary_node_number" EDS_LABELS "} 2"},
        {"", PAUSED, "eds_status_canary_paused" EDS_LABELS "} 0"},
        {"", CANARY, "eds_status_canary_paused" EDS_LABELS ",replicaset=\"agent-a\"} 0"},
        {"", CANARY "," PAUSED,
         "eds_status_canary_paused" EDS_LABELS ",replicaset=\"agent-a\",paused_reason=\"OOMKilled\"} 1"},
        {"", "'state':'RollingUpdate Paused'", "eds_status_rolling_update_paused" EDS_LABELS "} 1"},
        {"", "'state':'Rollout frozen'", "eds_status_rollout_frozen" EDS_LABELS "} 1"},
        {"", "'conditions':[{'type':'Canary-Failed','status':'True'}]", "ers_status_canary_failed" ERS_LABELS "} 1"},
        {"", "'activeReplicaSet':'agent-a'", "ers_rolling_update_stuck" ERS_LABELS "} 1"},
        {"", CANARY, "eds_canary_step" EDS_LABELS ",replicaset=\"agent-a\"} 1"},
        {"", PAUSED, "eds_condition" EDS_LABELS ",condition=\"Canary-Paused\",reason=\"OOMKilled\"} 1"},
    };
#define OBJECT(name)                              \
    "{'metadata':{'namespace':'ns','name':'" name \
    "','creationTimestamp':'1970-01-01T00:01:00Z','labels':{%s}},'status':{%s}}"
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *eds = test_parse_json(OBJECT("agent"), cases[i].labels, cases[i].status);
        json_auto_t *replica_sets = test_parse_json("[" OBJECT("agent-a") "]", cases[i].labels, cases[i].status);
        g_autoptr(MetricSet) metrics = metric_set_new();
        state_metrics_add_status(metrics, eds, replica_sets, true);
        state_metrics_add_progress(metrics, eds, replica_sets, true);
        g_autofree char *text = format_metrics(metrics);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        cr_expect(g_strv_contains((const char *const *)lines, cases[i].expected_line), "expected %s in\n%s",
                  cases[i].expected_line, text);
    }
}
