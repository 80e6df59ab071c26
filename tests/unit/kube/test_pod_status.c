/* Tests the summary of a pod's container statuses. */
#include "kube/codec/decode.h"
#include "model/json_fields.h"
#include "tests/unit/kube/record_to_json.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define READY "'conditions':[{'type':'Ready','status':'True','message':'ignored'}],"
#define UNREADY "'conditions':[{'type':'Ready','status':'False','message':'unready'}],"
#define REGULAR(statuses) "'containerStatuses':[" statuses "]"
#define INIT(statuses) "'initContainerStatuses':[" statuses "],"
#define RUNNING(name, ready) "{'name':'" name "','ready':" ready ",'state':{'running':{}}}"
#define WAITING(name, reason, message) \
    "{'name':'" name "','state':{'waiting':{'reason':'" reason "','message':'" message "'}}}"
#define EXITED(name, code) "{'name':'" name "','state':{'terminated':{'exitCode':" code ",'message':'exited'}}}"
#define RESTARTED(name, count, code, reason)                                                               \
    "{'name':'" name "','ready':true,'restartCount':" count ",'lastState':{'terminated':{'exitCode':" code \
    ",'reason':'" reason "','startedAt':'2026-01-01T00:00:00Z','finishedAt':'2026-01-01T00:00:05Z'}}}"
#define DISRUPTED(message)                                      \
    "'conditions':[{'type':'DisruptionTarget','status':'True'," \
    "'reason':'TerminationByKubelet','message':'" message "'}]"

typedef struct {
    const char *name;
    int generation;
    const char *status_fields;
    const char *expected_fields; /* a subset of the record; null for a field that is 0 or NULL */
} StatusCase;

static const char POD_SPEC[] =
    "{'initContainers':[{'name':'init'},"
    "{'name':'sidecar','restartPolicy':'Always','resizePolicy':[{'restartPolicy':'RestartContainer'}]}],"
    "'containers':[{'name':'main','resizePolicy':[{'restartPolicy':'NotRequired'}]},"
    "{'name':'resizable','resizePolicy':[{'restartPolicy':'NotRequired'},{'restartPolicy':'RestartContainer'}]}]}";

static void expect_cases(const StatusCase *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_auto_t *object = test_parse_json("{'metadata':{'name':'x','generation':%d},'spec':%s,'status':{%s}}",
                                              cases[i].generation, POD_SPEC, cases[i].status_fields);
        g_autoptr(Pod) pod = pod_from_json(object, NULL);
        cr_assert_not_null(pod, "%s", cases[i].name);
        json_auto_t *actual = pod_record_to_json(pod);
        json_auto_t *expected = test_parse_json("{%s}", cases[i].expected_fields);
        g_autofree char *text = json_dumps(actual, 0);
        const char *key;
        json_t *value;
        json_object_foreach (expected, key, value)
            cr_expect(json_equal(field_get(actual, key) ?: json_null(), value), "%s: %s in %s", cases[i].name, key,
                      text);
    }
}

Test(pod_status, failing_container_and_message_are_reported)
{
    static const StatusCase cases[] = {
        {"healthy", 1, READY INIT(EXITED("init", "0")) REGULAR(RUNNING("main", "true")),
         "'failing_container':null,'status_message':null"},
        {"Ready between crashes", 1,
         READY REGULAR(RESTARTED("resizable", "1", "1", "Error") "," RESTARTED("main", "2", "1", "Error")),
         "'failing_container':'main','status_message':null,'last_run_duration':5000000"},
        {"first crash", 1, UNREADY INIT(EXITED("init", "0")) REGULAR(EXITED("main", "1")),
         "'failing_container':'main','status_message':'exited'"},
        {"failed init container", 1, UNREADY INIT(EXITED("init", "1")) REGULAR(WAITING("main", "PodInitializing", "")),
         "'failing_container':'init','status_message':'exited','is_initializing':null"},
        {"sidecar that exits with 0", 1, UNREADY INIT(EXITED("sidecar", "0")) REGULAR(RUNNING("main", "false")),
         "'failing_container':'sidecar'"},
        {"running init container", 1,
         UNREADY INIT(RUNNING("init", "false")) REGULAR(WAITING("main", "PodInitializing", "")),
         "'failing_container':'init','is_initializing':null"},
        {"no container has started", 1,
         UNREADY INIT(WAITING("init", "PodInitializing", "")) REGULAR(WAITING("main", "PodInitializing", "")),
         "'failing_container':'init','is_initializing':1,'status_message':'unready'"},
        {"failing probe", 1, UNREADY REGULAR(RESTARTED("resizable", "3", "1", "Error") "," RUNNING("main", "false")),
         "'failing_container':'main','status_message':'unready'"},
        {"missing image", 1, UNREADY REGULAR(EXITED("resizable", "1") "," WAITING("main", "ErrImagePull", "not found")),
         "'failing_container':'main','status_message':'not found'"},
        {"evicted", 1, UNREADY "'phase':'Failed','message':'low on memory'", "'status_message':'low on memory'"},
        {"unschedulable", 1,
         "'conditions':[{'type':'PodScheduled','status':'False','reason':'Unschedulable','message':'no cpu'}]",
         "'status_message':'no cpu','failing_container':null"},
        {"control characters", 1, "'message':'a\\u001b[2J\\u009bb\\n'", "'status_message':'a [2J b'"},
    };
    expect_cases(cases, G_N_ELEMENTS(cases));
}

Test(pod_status, exempt_restarts_are_not_counted)
{
    static const StatusCase cases[] = {
        {"ephemeral containers", 3,
         "'ephemeralContainerStatuses':[" RESTARTED("a", "5", "1", "Error") "," WAITING("b", "ErrImagePull", "x") "]",
         "'restart_count':null,'last_restart_at':null,'waiting_reason':null,'failing_container':null"},
        {"two resizes", 3,
         INIT(RESTARTED("sidecar", "2", "0", "Completed")) REGULAR(RESTARTED("resizable", "2", "143", "Error")),
         "'restart_count':null,'regular_restart_count':null,'last_restart_at':null,'failing_container':null"},
        {"stopped for a resize", 2, REGULAR(EXITED("resizable", "137")), "'failing_container':null"},
        {"more restarts than resizes", 2, REGULAR(RESTARTED("resizable", "4", "143", "Error")), "'restart_count':3"},
        {"crash in a resized pod", 5, REGULAR(RESTARTED("resizable", "1", "1", "Error")), "'restart_count':1"},
        {"OOM kill in a resized pod", 5, REGULAR(RESTARTED("resizable", "1", "137", "OOMKilled")), "'restart_count':1"},
        {"never resized", 1, REGULAR(RESTARTED("resizable", "1", "143", "Error")), "'restart_count':1"},
        {"resize without a restart policy", 2, REGULAR(RESTARTED("main", "1", "143", "Error")), "'restart_count':1"},
        {"generation of an ephemeral container", 2,
         "'ephemeralContainerStatuses':[{}]," REGULAR(RESTARTED("resizable", "1", "143", "Error")),
         "'restart_count':1"},
        {"stopped by a shutdown", 1, "'phase':'Failed','reason':'Terminated'," REGULAR(EXITED("main", "2")),
         "'ended_by_shutdown':1,'failing_container':null"},
        {"rejected during a shutdown", 1, "'phase':'Failed','reason':'NodeShutdown'", "'ended_by_shutdown':1"},
        {"shutdown condition", 1, "'phase':'Succeeded'," DISRUPTED("imminent node shutdown."), "'ended_by_shutdown':1"},
        {"eviction condition", 1, "'phase':'Failed'," DISRUPTED("low on memory"), "'ended_by_shutdown':null"},
        {"running after a shutdown", 1,
         "'phase':'Running','reason':'Terminated'," REGULAR(RESTARTED("main", "1", "255", "Unknown")),
         "'ended_by_shutdown':null,'restart_count':null"},
        {"running after a reboot without a shutdown", 1, REGULAR(RESTARTED("main", "1", "255", "Unknown")),
         "'restart_count':1"},
    };
    expect_cases(cases, G_N_ELEMENTS(cases));
}

Test(pod_status, message_is_bounded_and_valid_utf8)
{
    g_autoptr(GString) text = g_string_new("\xff\xe2\x82z");
    for (int i = 0; i < 200; i++)
        g_string_append(text, "€!");
    json_auto_t *object =
        json_pack("{s:{s:s},s:{s:o}}", "metadata", "name", "x", "status", "message", json_string_nocheck(text->str));
    g_autoptr(Pod) pod = pod_from_json(object, NULL);
    cr_expect(g_utf8_validate(pod->status_message, -1, NULL));
    cr_expect_eq(strlen(pod->status_message), 254);
}
