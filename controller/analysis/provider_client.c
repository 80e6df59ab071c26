#include "controller/analysis/provider_client.h"

#include "controller/analysis/provider_config.h"
#include "controller/log.h"
#include "kube/manifest/reader.h"
#include "kube/transport/http.h"
#include "model/json_fields.h"

enum {
    MAX_CONCURRENT_CHECKS = 4, /* per provider, so that a slow provider does not delay others */
    MAX_RESPONSE_BYTES = 1024 * 1024,
};

typedef struct {
    ProviderClient *client;
    const Provider *provider; /* NULL if the namespace is not authorized */
    const GateCheck *check;
    char *token, *password, *ca_bundle_pem;
    bool (*is_request_current)(void *data);
    void (*on_complete)(void *data, GateResult result);
    void *data;
} CheckRequest;

struct ProviderClient {
    Manifest *config_file;
    GArray *providers;
    HttpClient *http;
    GQueue queued, in_flight;
    uv_timer_t dispatch_timer;
};

static void handle_dispatch_timer(uv_timer_t *timer);

ProviderClient *provider_client_create(uv_loop_t *loop, const char *path, GError **err)
{
    g_autoptr(Manifest) config_file = path ? manifest_read_file(path, err) : NULL;
    if (path && !config_file)
        return NULL;
    GArray *providers = provider_config_parse(config_file ? manifest_get_value(config_file) : NULL, err);
    if (!providers) {
        manifest_add_error_location(config_file, err);
        return NULL;
    }
    ProviderClient *client = g_new(ProviderClient, 1);
    *client = (ProviderClient){.config_file = g_steal_pointer(&config_file),
                               .providers = providers,
                               .http = http_create(loop),
                               .dispatch_timer.data = client};
    uv_timer_init(loop, &client->dispatch_timer);
    return client;
}

static void complete_check(CheckRequest *request, GateResult result)
{
    request->on_complete(request->data, result);
    g_free(request->token);
    g_free(request->password);
    g_free(request->ca_bundle_pem);
    g_free(request);
}

static void complete_as_inconclusive(CheckRequest *request, const char *message)
{
    GateResult result = {GATE_INCONCLUSIVE};
    g_strlcpy(result.message, message, sizeof result.message);
    complete_check(request, result);
}

static void handle_close(uv_handle_t *handle)
{
    g_free(handle->data);
}

void provider_client_destroy(ProviderClient *client)
{
    http_destroy(client->http);
    while (client->queued.length > 0)
        complete_as_inconclusive(g_queue_pop_head(&client->queued), "the controller is stopping");
    g_array_unref(client->providers);
    manifest_unref(client->config_file);
    uv_close((uv_handle_t *)&client->dispatch_timer, handle_close);
}

bool provider_client_authorize_gate(const ProviderClient *client, const char *namespace, const Gate *gate, GError **err)
{
    return provider_config_authorize_gate(client->providers, namespace, gate, err) != NULL;
}

/* Counts the checks in flight to the provider of `request`. */
static int count_in_flight(const CheckRequest *request, bool same_namespace_only)
{
    int count = 0;
    for (const GList *link = request->client->in_flight.head; link; link = link->next) {
        const CheckRequest *other = link->data;
        count += other->provider == request->provider &&
                 (!same_namespace_only || g_str_equal(other->check->namespace, request->check->namespace));
    }
    return count;
}

static void handle_check_response(void *data, const HttpResponse *response)
{
    CheckRequest *request = data;
    g_queue_remove(&request->client->in_flight, request);
    uv_timer_start(&request->client->dispatch_timer, handle_dispatch_timer, 0, 0);
    if (response->error)
        log_message(LOG_WARN, "Gate check received no response", "provider", request->provider->name, "error",
                    response->error);
    if (response->too_large)
        complete_as_inconclusive(request, "the response is larger than 1 MiB");
    else
        complete_check(request, gate_check_evaluate(request->check, response->error ? 0 : response->code,
                                                    response->body, response->size));
}

static void set_curl_options(void *data, CURL *easy)
{
    const CheckRequest *request = data;
    /* Each check uses a new connection. An unresponsive connection then affects only one check, and libcurl never
     * resends a webhook request. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    if (request->provider->proxy_url) {
        http_set_proxy(easy, request->provider->proxy_url);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, ""); /* otherwise libcurl reads NO_PROXY */
    }
    if (request->password) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, request->provider->username);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, request->password);
    }
    if (request->ca_bundle_pem) {
        struct curl_blob ca_bundle = {request->ca_bundle_pem, strlen(request->ca_bundle_pem), CURL_BLOB_COPY};
        curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &ca_bundle);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

/* Does not modify *out if `path` is NULL. */
static bool read_trimmed_file(const char *path, char **out, GError **err)
{
    return !path || (g_file_get_contents(path, out, NULL, err) && g_strstrip(*out));
}

static bool read_credentials(CheckRequest *request, GError **err)
{
    const Provider *provider = request->provider;
    if (!read_trimmed_file(provider->token_file, &request->token, err) ||
        !read_trimmed_file(provider->password_file, &request->password, err) ||
        !read_trimmed_file(provider->ca_file, &request->ca_bundle_pem, err))
        return false;
    if (request->token && (!*request->token || strpbrk(request->token, "\r\n")))
        return error_set(err, "%s: expected a token on one line", provider->token_file);
    return true;
}

static char *build_url(const Provider *provider, const char *path)
{
    int length = (int)strlen(provider->address) - g_str_has_suffix(provider->address, "/");
    return g_strdup_printf("%.*s%s", length, provider->address, path);
}

/* Thanos reads partial_response, and VictoriaMetrics reads deny_partial_response. Prometheus ignores both. */
static char *encode_query_form(const char *query)
{
    g_autofree char *escaped = g_uri_escape_string(query, NULL, FALSE);
    return g_strconcat("query=", escaped, "&partial_response=false&deny_partial_response=1", NULL);
}

static void send_check(CheckRequest *request)
{
    const GateCheck *check = request->check;
    bool is_metric = check->kind == GATE_METRIC;
    g_autofree char *url = build_url(request->provider, is_metric ? "/api/v1/query" : check->path);
    char *text = is_metric ? encode_query_form(check->body) : g_strdup(check->body);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    const char *content_type =
        is_metric ? "Content-Type: application/x-www-form-urlencoded" : "Content-Type: application/json";
    g_autofree char *authorization =
        request->token ? g_strconcat("Authorization: Bearer ", request->token, NULL) : NULL;
    g_queue_push_tail(&request->client->in_flight, request);
    http_send(request->client->http,
              &(HttpRequest){.method = "POST",
                             .url = url,
                             .headers = NAMES("User-Agent: eds-controller/" EDS_VERSION, content_type, authorization),
                             .body = body,
                             .timeout = request->provider->timeout,
                             .max_body_size = MAX_RESPONSE_BYTES,
                             .configure_curl_handle = set_curl_options,
                             .on_complete = handle_check_response,
                             .data = request});
}

/* `idle_namespaces_only` skips namespaces that already have a check in flight to the provider, so that a namespace
 * with many checks cannot starve the others. */
static void dispatch_queued_checks(ProviderClient *client, bool idle_namespaces_only)
{
    for (guint remaining_count = client->queued.length; remaining_count > 0; remaining_count--) {
        CheckRequest *request = g_queue_pop_head(&client->queued);
        g_autoptr(GError) error = NULL;
        if (!request->is_request_current(request->data)) {
            complete_as_inconclusive(request, "the request was cancelled");
        } else if (!request->provider) {
            complete_as_inconclusive(request, "the provider is not granted to this namespace");
        } else if (!request->check->body) {
            complete_as_inconclusive(request, "the expanded query is larger than " MAX_QUERY_SIZE_TEXT);
        } else if (count_in_flight(request, false) >= MAX_CONCURRENT_CHECKS ||
                   (idle_namespaces_only && count_in_flight(request, true))) {
            g_queue_push_tail(&client->queued, request);
        } else if (read_credentials(request, &error)) {
            send_check(request);
        } else {
            log_message(LOG_ERROR, "Cannot read provider credentials", "provider", request->provider->name, "error",
                        error->message);
            complete_as_inconclusive(request, "the provider's credentials cannot be read");
        }
    }
}

static void handle_dispatch_timer(uv_timer_t *timer)
{
    dispatch_queued_checks(timer->data, true);
    dispatch_queued_checks(timer->data, false);
}

void provider_client_start_check(ProviderClient *client, const GateCheck *check, bool (*is_request_current)(void *data),
                                 void (*on_complete)(void *data, GateResult result), void *data)
{
    Gate gate = {.kind = check->kind, .provider = check->provider, .path = check->path};
    CheckRequest *request = g_new(CheckRequest, 1);
    *request =
        (CheckRequest){.client = client,
                       .provider = provider_config_authorize_gate(client->providers, check->namespace, &gate, NULL),
                       .check = check,
                       .is_request_current = is_request_current,
                       .on_complete = on_complete,
                       .data = data};
    g_queue_push_tail(&client->queued, request);
    uv_timer_start(&client->dispatch_timer, handle_dispatch_timer, 0, 0);
}
