#include "cli/client/rollout_client.h"

#include "kube/codec/decode.h"
#include "model/merge_patch.h"
#include "strategy/storage/codec.h"
#include "strategy/storage/object_reader.h"

#include <string.h>

enum { MAX_GET_COUNT_WITHOUT_SELECTOR = 4 };

#define REASON_MANUALLY_FAILED "Manually failed" /* the same as in DataDog's plugin */

Eds *rollout_client_get_eds(BlockingClient *client, const char *name, GError **err)
{
    json_auto_t *object = blocking_client_get_object(client, &KUBE_EDS, name, err);
    return object ? object_reader_create_eds(object, NULL) : NULL;
}

bool rollout_client_get_view(BlockingClient *client, const char *name, RolloutView *view, GError **err)
{
    const char *namespace = blocking_client_get_namespace(client);
    g_autofree char *selector = g_strconcat(LABEL_EDS_NAME "=", name, NULL);
    g_auto(ApiResult) eds = {0};
    g_auto(ApiResult) revisions = {0};
    blocking_client_start_request(client, &(KubeRequest){KUBE_GET, &KUBE_EDS, namespace, name}, &eds);
    /* The controller updates the ERS before it removes a command annotation from the EDS, so read the EDS first. */
    blocking_client_wait_all(client);
    blocking_client_start_list(client, &(KubeQuery){&KUBE_ERS, namespace, selector}, &revisions);
    blocking_client_wait_all(client);
    /* Check the list first: only its error distinguishes a missing CRD from a missing object. */
    if (!api_result_check_success(&revisions, err) || !api_result_check_success(&eds, err))
        return false;
    rollout_view_init(view, eds.object, revisions.records);
    return true;
}

GPtrArray *rollout_client_list_pods(BlockingClient *client, const char *label, const char *value, const char *node,
                                    GError **err)
{
    g_autofree char *label_selector = g_strconcat(label, "=", value, NULL);
    if (node && strpbrk(node, ",=\\")) {
        error_set(err, "--node: \"%s\" is not a valid node name", node);
        return NULL;
    }
    g_autofree char *field_selector = node ? g_strconcat("spec.nodeName=", node, NULL) : NULL;
    return blocking_client_list_objects(client,
                                        &(KubeQuery){&KUBE_PODS, blocking_client_get_namespace(client), label_selector,
                                                     field_selector, .allow_stale = true},
                                        err);
}

static void insert_node(GHashTable *nodes, const Node *node)
{
    if (node)
        g_hash_table_replace(nodes, (void *)node->name, (void *)node);
}

static void insert_listed_nodes(BlockingClient *client, GHashTable *nodes, const char *selector, bool allow_stale,
                                GError **err)
{
    g_autoptr(GPtrArray) listed = blocking_client_list_objects(
        client, &(KubeQuery){&KUBE_NODES, NULL, selector, .allow_stale = allow_stale}, err);
    for (size_t i = 0; listed && i < listed->len; i++)
        insert_node(nodes, node_ref(listed->pdata[i]));
}

/* A field selector cannot match several names, but in most clusters the hostname label equals the node name. */
static char *format_hostname_selector(const GPtrArray *names)
{
    GString *selector = g_string_new("kubernetes.io/hostname in (");
    for (size_t i = 0; i < names->len; i++)
        g_string_append_printf(selector, "%s%s", (const char *)names->pdata[i], i + 1 < names->len ? "," : ")");
    return g_string_free(selector, FALSE);
}

GHashTable *rollout_client_get_nodes(BlockingClient *client, const GPtrArray *names, bool allow_stale, GError **err)
{
    GHashTable *nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)node_unref);
    if (names->len > MAX_GET_REQUEST_COUNT) {
        insert_listed_nodes(client, nodes, NULL, allow_stale, err);
        return nodes;
    }
    if (names->len > MAX_GET_COUNT_WITHOUT_SELECTOR) {
        g_autofree char *selector = format_hostname_selector(names);
        insert_listed_nodes(client, nodes, selector, allow_stale, NULL); /* on failure, falls back to GET */
    }
    ApiResult results[MAX_GET_REQUEST_COUNT] = {0};
    for (size_t i = 0; i < names->len; i++)
        if (!g_hash_table_contains(nodes, names->pdata[i]))
            blocking_client_start_request(client, &(KubeRequest){KUBE_GET, &KUBE_NODES, .name = names->pdata[i]},
                                          &results[i]);
    blocking_client_wait_all(client);
    bool succeeded = true;
    for (size_t i = 0; i < names->len; i++) {
        succeeded = succeeded &&
                    (g_error_matches(results[i].error, API_ERROR, 404) || api_result_check_success(&results[i], err));
        insert_node(nodes, results[i].object ? node_from_json(results[i].object, NULL) : NULL);
        api_result_clear(&results[i]);
    }
    return nodes;
}

bool rollout_client_patch_eds(BlockingClient *client, const char *name, json_t *patch, GError **err)
{
    KubeRequest request = {KUBE_MERGE_PATCH,     &KUBE_EDS, blocking_client_get_namespace(client), name, .body = patch,
                           .metadata_only = true};
    json_auto_t *response = blocking_client_send_request(client, &request, err);
    json_decref(patch);
    return response != NULL;
}

bool rollout_client_write_commands(BlockingClient *client, const Eds *eds, GError **err)
{
    json_auto_t *updated = json_incref(eds->object);
    codec_encode_rollout_state(&updated, &eds->persisted, &eds->desired);
    return rollout_client_patch_eds(client, object_get_name(eds->object), merge_patch_create(eds->object, updated),
                                    err);
}

static bool set_failed_condition(json_t *ers, const void *data, GError **err)
{
    json_auto_t *updated = json_incref(ers);

    /* A newly created ERS has no status, and the CRD schema requires the role and the counters. */
    g_auto(RevisionStatus) persisted_status = codec_decode_revision_status(ers);
    g_auto(RevisionStatus) desired_status = revision_status_copy(&persisted_status);
    desired_status.role = desired_status.role ?: atom_new(ERS_ROLE_UNKNOWN);
    desired_status.counters.exist = true;
    codec_encode_revision_status(&updated, &persisted_status, &desired_status);

    g_auto(RevisionState) persisted = codec_decode_revision_state(ers);
    g_auto(RevisionState) desired = revision_state_copy(&persisted);
    condition_clear(&desired.failed);
    condition_set(&desired.failed, (ConditionUpdate){true, REASON_MANUALLY_FAILED, .time = g_get_real_time()});
    codec_encode_revision_state(&updated, &persisted, &desired);
    json_object_set(ers, "status", field_get(updated, "status"));
    return true;
}

bool rollout_client_fail_revision(BlockingClient *client, const char *name, GError **err)
{
    return blocking_client_update_object(client, &KUBE_ERS, name, "status", set_failed_condition, NULL, err);
}
