#include "cli/client/blocking_client.h"

#include "kube/informer/object_type.h"
#include "model/error.h"
#include "model/string_utils.h"

enum { MAX_ATTEMPTS = 10, MAX_CONFLICT_RETRIES = 20 };

struct BlockingClient {
    const KubeFlags *flags;
    char *user_agent;
    uv_loop_t loop;
    KubeClient *kube_client; /* after ensure_connected, either this or `config_error` is set */
    GError *config_error;
    KubeConfig *config; /* owned by `kube_client` */
    Time deadline;
    GPtrArray *calls; /* ApiCall: started since the last blocking_client_wait_all */
    int pending_count;
};

typedef struct {
    BlockingClient *client;
    KubeRequest request;
    KubeQuery query; /* zeroed unless the call is a list */
    ApiResult *result;
    bool should_retry; /* the response had Retry-After, and a retry is safe */
} ApiCall;

void api_result_clear(ApiResult *result)
{
    json_decref(result->object);
    g_clear_pointer(&result->records, g_ptr_array_unref);
    g_clear_error(&result->error);
    result->object = NULL;
}

bool api_result_check_success(const ApiResult *result, GError **err)
{
    if (result->error)
        g_propagate_error(err, g_error_copy(result->error));
    return !result->error;
}

BlockingClient *blocking_client_new(const KubeFlags *flags, const char *program)
{
    BlockingClient *client = g_new(BlockingClient, 1);
    *client = (BlockingClient){.flags = flags,
                               .deadline = NEVER,
                               .user_agent = g_strconcat(program, "/" EDS_VERSION, NULL),
                               .calls = g_ptr_array_new_with_free_func(g_free)};
    return client;
}

void blocking_client_free(BlockingClient *client)
{
    if (client->kube_client) {
        kube_client_destroy(client->kube_client);
        uv_run(&client->loop, UV_RUN_DEFAULT);
        uv_loop_close(&client->loop);
    }
    g_clear_error(&client->config_error);
    g_ptr_array_unref(client->calls);
    g_free(client->user_agent);
    g_free(client);
}

static void ensure_connected(BlockingClient *client)
{
    if (client->kube_client || client->config_error)
        return;
    KubeConfig *config = kube_config_load(client->flags, &client->config_error);
    if (!config)
        return;
    client->config = config;
    uv_loop_init(&client->loop);
    client->kube_client = kube_client_create(&client->loop, config, client->user_agent);
}

KubeClient *blocking_client_connect(BlockingClient *client, GError **err)
{
    ensure_connected(client);
    if (client->config_error)
        g_propagate_error(err, g_error_copy(client->config_error));
    return client->kube_client;
}

const char *blocking_client_get_namespace_flag(const BlockingClient *client)
{
    const char *namespace = client->flags->namespace;
    return string_is_set(namespace) ? namespace : NULL;
}

const char *blocking_client_get_namespace(BlockingClient *client)
{
    if (blocking_client_get_namespace_flag(client))
        return blocking_client_get_namespace_flag(client);
    ensure_connected(client);
    return client->config ? client->config->namespace : "default";
}

void blocking_client_set_deadline(BlockingClient *client, Time deadline)
{
    client->deadline = deadline;
}

static char *format_error_message(const ApiCall *call, const KubeResponse *response)
{
    const KubeRequest *request = &call->request;
    if (response->code == 401)
        return g_strdup_printf("%s: %s rejected the credentials; sign in again, or check the kubeconfig context",
                               response->message, call->client->config->server);
    if (g_str_equal(response->reason, "NotFound") && request->name && request->namespace && !request->subresource)
        return g_strdup_printf("%s in namespace %s; use -n to select another namespace", response->message,
                               request->namespace);
    return g_strdup(response->message);
}

static void handle_response(void *data, const KubeResponse *response)
{
    ApiCall *call = data;
    g_autofree char *message = kube_response_is_success(response) ? NULL : format_error_message(call, response);
    if (message)
        g_set_error_literal(&call->result->error, API_ERROR, response->code, message);
    else
        call->result->object = json_incref(response->object);
    /* The pager retries list pages itself. A write is not retried after a 5xx, because it may have been applied. */
    call->should_retry =
        !call->query.resource && response->retry_after && (response->code == 429 || call->request.verb == KUBE_GET);
    call->client->pending_count--;
}

static void handle_list_item(void *data, const void *record)
{
    ApiCall *call = data;
    void *retained = call->result->transform ? call->result->transform(record)
                                             : object_type_get(call->query.resource)->ref((void *)record);
    if (retained)
        g_ptr_array_add(call->result->records, retained);
}

static void send_call(ApiCall *call)
{
    api_result_clear(call->result);
    KubeClient *kube_client = blocking_client_connect(call->client, &call->result->error);
    if (!kube_client)
        return;
    if (call->client->deadline != NEVER)
        call->client->config->request_timeout = CLAMP(call->client->deadline - g_get_monotonic_time(), SECOND,
                                                      call->client->flags->request_timeout ?: MINUTE);
    call->client->pending_count++;
    if (!call->query.resource) {
        kube_client_send(kube_client, &call->request, handle_response, call);
        return;
    }
    call->result->records = g_ptr_array_new_with_free_func(object_type_get(call->query.resource)->unref);
    pager_start(kube_client, &call->query,
                &(PagerHandler){.on_item = handle_list_item, .on_complete = handle_response, .data = call});
}

static void start_call(const ApiCall *call)
{
    ApiCall *copy = g_memdup2(call, sizeof *call);
    g_ptr_array_add(call->client->calls, copy);
    send_call(copy);
}

void blocking_client_start_request(BlockingClient *client, const KubeRequest *request, ApiResult *result)
{
    start_call(&(ApiCall){.client = client, .request = *request, .result = result});
}

void blocking_client_start_list(BlockingClient *client, const KubeQuery *query, ApiResult *result)
{
    start_call(&(ApiCall){.client = client, .query = *query, .result = result});
}

void blocking_client_run_loop(BlockingClient *client, const int *pending_count)
{
    while (*pending_count > 0)
        uv_run(&client->loop, UV_RUN_ONCE);
}

/* KubeClient delays each request until Retry-After has elapsed. Returns true if any call was retried. */
static bool retry_throttled_calls(BlockingClient *client)
{
    for (size_t i = 0; i < client->calls->len; i++) {
        ApiCall *call = client->calls->pdata[i];
        if (call->should_retry)
            send_call(call);
    }
    return client->pending_count > 0;
}

void blocking_client_wait_all(BlockingClient *client)
{
    int attempt_count = 0;
    do
        blocking_client_run_loop(client, &client->pending_count);
    while (++attempt_count < MAX_ATTEMPTS && retry_throttled_calls(client));
    g_ptr_array_set_size(client->calls, 0);
}

json_t *blocking_client_send_request(BlockingClient *client, const KubeRequest *request, GError **err)
{
    g_auto(ApiResult) result = {0};
    blocking_client_start_request(client, request, &result);
    blocking_client_wait_all(client);
    if (!api_result_check_success(&result, err))
        return NULL;
    return result.object ? json_incref(result.object) : json_null();
}

GPtrArray *blocking_client_list_objects(BlockingClient *client, const KubeQuery *query, GError **err)
{
    g_auto(ApiResult) result = {0};
    blocking_client_start_list(client, query, &result);
    blocking_client_wait_all(client);
    return api_result_check_success(&result, err) ? g_ptr_array_ref(result.records) : NULL;
}

json_t *blocking_client_get_object(BlockingClient *client, const KubeResource *resource, const char *name, GError **err)
{
    KubeRequest request = {.resource = resource, .namespace = blocking_client_get_namespace(client), .name = name};
    return blocking_client_send_request(client, &request, err);
}

bool blocking_client_update_object(BlockingClient *client, const KubeResource *resource, const char *name,
                                   const char *subresource, ObjectMutator *mutate, const void *data, GError **err)
{
    for (int conflict_count = 0;; conflict_count++) {
        json_auto_t *object = blocking_client_get_object(client, resource, name, err);
        if (!object || !mutate(object, data, err))
            return false;
        KubeRequest request = {KUBE_PUT,
                               resource,
                               blocking_client_get_namespace(client),
                               name,
                               subresource,
                               .body = object,
                               .metadata_only = true};
        g_auto(ApiResult) result = {0};
        blocking_client_start_request(client, &request, &result);
        blocking_client_wait_all(client);
        if (conflict_count == MAX_CONFLICT_RETRIES || !g_error_matches(result.error, API_ERROR, 409))
            return api_result_check_success(&result, err);
    }
}

bool api_error_is_transient(const GError *error)
{
    return error->domain == API_ERROR && (error->code == 0 || error->code == 429 || error->code >= 500);
}
