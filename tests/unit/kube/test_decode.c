/* Converts JSON to records. The end-to-end test_client.py checks that protobuf yields the same records. */
#include "model/json_fields.h"
#include "tests/unit/kube/record_to_json.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

typedef struct {
    const char *name, *input_fields, *expected_fields;
} DecodeCase;

static void expect_record(const DecodeCase *test_case, json_t *record_json)
{
    json_auto_t *actual = record_json;
    json_auto_t *expected = test_parse_json("{'name':'x',%s}", test_case->expected_fields);
    g_autofree char *text = json_dumps(actual, 0);
    cr_expect(json_equal(actual, expected), "%s: %s", test_case->name, text);
}

Test(decode, node_fields_are_decoded)
{
    static const DecodeCase cases[] = {
        {"GPUs are summed over vendors",
         "'status':{'allocatable':{'nvidia.com/gpu':'2','gpu.intel.com/xe':1,'example.com/gpu':'8'}}",
         "'gpus':3,'has_gpu_resource':1"},
        {"MIG devices and time slices are GPUs",
         "'status':{'capacity':{'nvidia.com/mig-1g.5gb':'7'},'allocatable':{'nvidia.com/gpu.shared':'4'}}",
         "'gpus':4,'gpu_capacity':7,'has_gpu_resource':1,'has_partitioned_gpus':1"},
        {"a GPU resource with a count of 0", "'status':{'capacity':{'amd.com/gpu':'0'}}", "'has_gpu_resource':1"},
        {"numeric, suffixed and null quantities", "'status':{'allocatable':{'cpu':0.1,'memory':'1Ki','pods':null}}",
         "'cpu_milli':100,'memory_bytes':1024"},
        {"Unknown is not Ready",
         "'status':{'conditions':[{'type':'Other','status':'True'},"
         "{'type':'Ready','status':'Unknown','lastTransitionTime':'2026-01-01T01:00:00+01:00'}]}",
         "'unreachable':1,'ready_changed_at':'2026-01-01T00:00:00Z'"},
        {"Ready=False is reachable", "'status':{'conditions':[{'type':'Ready','status':'False'}]}", "'name':'x'"},
        {"memory pressure", "'status':{'conditions':[{'type':'MemoryPressure','status':'True'}]}",
         "'under_pressure':1"},
        {"disk pressure", "'status':{'conditions':[{'type':'DiskPressure','status':'True'}]}", "'under_pressure':1"},
        {"PID pressure", "'status':{'conditions':[{'type':'PIDPressure','status':'True'}]}", "'under_pressure':1"},
        {"Unknown pressure is ignored",
         "'status':{'conditions':[{'type':'PIDPressure','status':'Unknown'},"
         "{'type':'NetworkUnavailable','status':'True'}]}",
         "'network_unavailable':1"},
        {"nulls are absent", "'spec':{'taints':[{'key':'k','value':null,'effect':'NoSchedule'}]},'status':null",
         "'taints':[['k','',1]]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *object = test_parse_json("{'metadata':{'name':'x'},%s}", cases[i].input_fields);
        g_autoptr(Node) node = node_from_json(object, NULL);
        cr_assert_not_null(node, "%s", cases[i].name);
        expect_record(&cases[i], node_record_to_json(node));
    }
}

#define NAME_AFFINITY(operator, values)                                                                    \
    "'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[{" \
    "'matchFields':[{'key':'metadata.name','operator':'"                                                   \
    operator"','values':[" values "]}]}]}}}"
#define WAITING(reason) "{'state':{'waiting':{'reason':'" reason "'}}}"
#define RESTARTED(count, reason, year)                                                               \
    "{'restartCount':" count ",'lastState':{'terminated':{'reason':'" reason "','finishedAt':'" year \
    "-01-01T00:00:00Z'}}}"
#define UNSCHEDULABLE "'status':{'conditions':[{'type':'PodScheduled','status':'False','reason':'Unschedulable'}]}"

Test(decode, pod_fields_are_decoded)
{
    static const DecodeCase cases[] = {
        {"node name from affinity", "'spec':{" NAME_AFFINITY("In", "'a'") "}," UNSCHEDULABLE,
         "'node':'a','unschedulable':1"},
        {"nodeName takes precedence over affinity",
         "'spec':{'nodeName':'b'," NAME_AFFINITY("In", "'a'") "}," UNSCHEDULABLE, "'node':'b','bound':1"},
        {"NotIn selects no node", "'spec':{" NAME_AFFINITY("NotIn", "'a'") "},'status':{'phase':'Running'}",
         "'phase':1"},
        {"an affinity with two names selects no node",
         "'spec':{" NAME_AFFINITY("In", "'a','b'") "},'status':{'phase':'Odd'}", "'phase':4"},
        {"resources of regular containers",
         "'spec':{'containers':[{'name':'a','resources':{'limits':{'cpu':2},'requests':{'memory':'1Gi'}}},{}],"
         "'initContainers':[{'name':'i','resources':{'limits':{'cpu':1}}}]}",
         "'resources':{'a/limits/cpu':'2','a/requests/memory':'1Gi'}"},
        {"reason from the highest restart count, time from the latest restart",
         "'status':{'containerStatuses':[" RESTARTED("1", "Error", "2026") "," RESTARTED(
             "2", "Error", "2024") "],"
                                   "'initContainerStatuses':[" RESTARTED("5", "OOMKilled", "2025") "," RESTARTED(
                                       "0", "Error", "2027") "]}",
         "'restart_count':5,'restart_reason':'OOMKilled','last_restart_at':'2026-01-01T00:00:00Z','regular_restart_"
         "count':3"},
        {"the drain label with any value", "'metadata':{'name':'x','labels':{'cluster.x-k8s.io/drain':''}}",
         "'labels':{'cluster.x-k8s.io/drain':''},'has_drain_label':1"},
        {"a restart with no last state", "'status':{'initContainerStatuses':[{'restartCount':1}]}",
         "'restart_count':1"},
        {"a cannot-start reason takes precedence over other waiting reasons",
         "'status':{'containerStatuses':[" WAITING("CrashLoopBackOff") "," WAITING("InvalidImageName") "," WAITING(
             "ContainerCreating") "]}",
         "'waiting_reason':'InvalidImageName','cannot_start':1,'is_initializing':1"},
        {"an init container's reason takes precedence over PodInitializing",
         "'status':{'containerStatuses':[" WAITING("PodInitializing") "],"
                                                                      "'initContainerStatuses':[" WAITING(
                                                                          "CrashLoopBackOff") "]}",
         "'waiting_reason':'CrashLoopBackOff','is_initializing':1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *object = test_parse_json("{'metadata':{'name':'x'},%s}", cases[i].input_fields);
        g_autoptr(Pod) pod = pod_from_json(object, NULL);
        cr_assert_not_null(pod, "%s", cases[i].name);
        expect_record(&cases[i], pod_record_to_json(pod));
    }
}

Test(decode, error_includes_the_field_path)
{
    static const struct {
        const char *object, *error;
    } cases[] = {
        {"[]", "expected a mapping"},
        {"{}", "metadata.name: expected a name"},
        {"{'metadata':{'labels':{'spot':true}}}", "metadata.labels.spot: expected a string"},
        {"{'metadata':{'labels':['a']}}", "metadata.labels: expected a mapping"},
        {"{'metadata':{'creationTimestamp':'today'}}", "metadata.creationTimestamp: expected an RFC 3339 timestamp"},
        {"{'spec':{'unschedulable':'true'}}", "spec.unschedulable: expected true or false"},
        {"{'spec':{'taints':{}}}", "spec.taints: expected a list"},
        {"{'metadata':{'name':'x'},'spec':{'taints':[{'effect':'Never'}]}}", "spec.taints[0].effect: expected one of"},
        {"{'status':{'conditions':[{},{'status':true}]}}", "status.conditions[1].status: expected a string"},
        {"{'status':{'allocatable':{'memory':'1 GB'}}}", "status.allocatable.memory: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *object = test_parse_json("%s", cases[i].object);
        g_autoptr(GError) error = NULL;
        cr_assert_null(node_from_json(object, &error), "%s", cases[i].object);
        cr_expect(g_str_has_prefix(error->message, cases[i].error), "%s: %s", cases[i].object, error->message);
    }
}

Test(decode, object_larger_than_the_arena_is_decoded)
{
    json_t *labels = json_object();
    for (int i = 0; i < 3000; i++) {
        g_autofree char *key = g_strdup_printf("key-%d", i);
        json_object_set_new(labels, key, json_string(key));
    }
    json_auto_t *object = json_pack("{s:{s:s,s:o}}", "metadata", "name", "x", "labels", labels);
    g_autoptr(Node) node = node_from_json(object, NULL);
    cr_expect_eq(node->labels.count, 3000);
    cr_expect_str_eq(labels_find(&node->labels, "key-2999"), "key-2999");
}

Test(decode, truncated_protobuf_is_rejected)
{
    static const char pod[] = "\012\011\012\001p\032\001n\062\0015";
    for (size_t size = 0; size < sizeof pod; size++) {
        g_autofree char *bytes = g_memdup2(pod, size);
        g_autoptr(Pod) decoded = pod_from_protobuf(bytes, size, NULL);
        cr_expect_eq(decoded != NULL, size == sizeof pod - 1, "%zu bytes", size);
    }
}
