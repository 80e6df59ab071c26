#include "cli/plan/node_usage.h"

#include "cli/plan/pod_requests.h"
#include "model/object_meta.h"

/* A list of KUBE_PODS returns Pod records, which lack the resources of init containers. This one returns JSON. */
static const KubeResource POD_OBJECTS = {"/api/v1", "pods"};

static json_t *summarize_pod(const json_t *pod)
{
    return json_pack("{s:s?,s:o}", "uid", object_get_uid(pod), "requests",
                     pod_requests_compute(field_get(pod, "spec"), NULL));
}

static json_t *build_usage(const json_t *node, const GPtrArray *pod_summaries, GHashTable *workload_uids)
{
    json_t *other_requests = json_object(), *workload_requests = json_object();
    for (size_t i = 0; i < pod_summaries->len; i++) {
        const json_t *pod = pod_summaries->pdata[i];
        bool is_workload_pod = g_hash_table_contains(workload_uids, field_get_string(pod, "uid") ?: "");
        resource_list_add(is_workload_pod ? workload_requests : other_requests, field_get(pod, "requests"));
    }
    return json_pack("{s:o,s:o,s:o}", USAGE_ALLOCATABLE,
                     resource_list_parse(field_get(field_get(node, "status"), "allocatable")), USAGE_OTHER_PODS,
                     other_requests, USAGE_WORKLOAD_PODS, workload_requests);
}

json_t *node_usage_fetch(BlockingClient *client, const PlanInput *input, const GPtrArray *nodes, GError **err)
{
    size_t node_count = MIN(nodes->len, MAX_USAGE_NODE_COUNT);
    ApiResult node_results[MAX_USAGE_NODE_COUNT] = {0}, pod_results[MAX_USAGE_NODE_COUNT] = {0};
    g_autoptr(GPtrArray) selectors = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < node_count; i++) {
        const char *name = ((const Node *)nodes->pdata[i])->name;
        g_ptr_array_add(selectors,
                        g_strdup_printf("spec.nodeName=%s,status.phase!=Succeeded,status.phase!=Failed", name));
        pod_results[i].transform = summarize_pod;
        blocking_client_start_request(client, &(KubeRequest){KUBE_GET, &KUBE_NODES, .name = name}, &node_results[i]);
        blocking_client_start_list(
            client, &(KubeQuery){&POD_OBJECTS, .field_selector = selectors->pdata[i], .allow_stale = true},
            &pod_results[i]);
    }
    blocking_client_wait_all(client);

    g_autoptr(GHashTable) workload_uids = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < input->workload_pods->len; i++)
        if (((const Pod *)input->workload_pods->pdata[i])->uid)
            g_hash_table_add(workload_uids, ((const Pod *)input->workload_pods->pdata[i])->uid);
    json_t *usage_by_node = json_object();
    for (size_t i = 0; i < node_count; i++) {
        if (api_result_check_success(&node_results[i], err) && api_result_check_success(&pod_results[i], err))
            json_object_set_new(usage_by_node, ((const Node *)nodes->pdata[i])->name,
                                build_usage(node_results[i].object, pod_results[i].records, workload_uids));
        else
            err = NULL;
        api_result_clear(&node_results[i]);
        api_result_clear(&pod_results[i]);
    }
    return usage_by_node;
}
