/* A call is queued, waits for credentials, is sent, and is retried at most once after HTTP 401. */
#include "kube/client/client.h"

#include "kube/client/request_builder.h"
#include "kube/client/response.h"
#include "kube/client/stream_internal.h"
#include "kube/transport/connection_health.h"
#include "model/canonical_json.h"

enum { MAX_IN_FLIGHT = 32 };
/* nghttp2 limits headers to 64 KiB. Above that, libcurl closes the connection and fails all of its calls. */
enum { MAX_URL_LENGTH = 48 << 10 };
static const KubeResponse URL_TOO_LONG = {414, "URITooLong", "the request URL exceeds the limit of 48 KiB"};
enum { MAX_READ_AHEAD_SIZE = WIRE_MAX_SIZE }; /* data that can follow an object before `on_data` runs */

/* The server's own timeouts are 34 s for a write and 60 s for a list page. */
#define DEFAULT_TIMEOUT (35 * SECOND)
#define PAGE_TIMEOUT (62 * SECOND)
#define ACCEPT_METADATA MEDIA_PROTOBUF ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," MEDIA_JSON

struct KubeClient {
    KubeConfig *config;
    RequestBuilder request_builder;
    Credentials *credentials;
    unsigned credentials_generation; /* lets concurrent 401 responses share one refresh */
    char *refresh_error;
    ConnectionPools pools;
    bool closing;

    GQueue priority_queue; /* unsent urgent and streaming calls */
    GQueue limited_queue;  /* unsent calls that MAX_IN_FLIGHT and Retry-After apply to */
    int in_flight_count;   /* calls sent from `limited_queue` */
    int pending_write_count;
    uint64_t throttled_until; /* end of a Retry-After delay, in loop milliseconds */
    bool had_capacity;
    uv_timer_t dispatch_timer, probe_timer;

    bool (*is_write_allowed)(void *data);
    void (*on_capacity)(void *data);
    void *write_guard_data, *capacity_data;
    KubeStats stats;
};

struct KubeCall {
    KubeClient *client;
    KubeVerb verb;
    bool strategic;
    char *url;
    GBytes *body;
    Duration timeout;
    bool is_limited, retried;
    DecodeMode decode_mode;
    KubeCallOptions options;
    KubeStreamCallback *on_text;

    HttpCall *http_call;             /* NULL while the call is queued */
    const Identity *identity;        /* valid only during send_call */
    char *token;                     /* the bearer token that was sent */
    unsigned credentials_generation; /* the client's value when the call was sent */
};

static void on_dispatch_timer(uv_timer_t *timer);

static bool is_throttled(const KubeClient *client)
{
    return uv_now(client->dispatch_timer.loop) < client->throttled_until;
}

int kube_client_get_available_request_count(const KubeClient *client)
{
    return is_throttled(client) ? 0
                                : MAX(0, MAX_IN_FLIGHT - client->in_flight_count - (int)client->limited_queue.length);
}

static void schedule_dispatch(KubeClient *client)
{
    client->had_capacity = client->had_capacity && kube_client_get_available_request_count(client) > 0;
    uv_timer_start(&client->dispatch_timer, on_dispatch_timer, 0, 0);
}

static GQueue *get_call_queue(const KubeCall *call)
{
    return call->is_limited ? &call->client->limited_queue : &call->client->priority_queue;
}

static HttpClient *get_call_pool(const KubeCall *call)
{
    return call->options.streaming ? call->client->pools.watch_pool : call->client->pools.request_pool;
}

static void free_call(KubeCall *call)
{
    call->client->pools.streaming_call_count -= call->options.streaming;
    call->client->pending_write_count -= call->verb != KUBE_GET;
    g_free(call->url);
    g_free(call->token);
    g_bytes_unref(call->body);
    g_free(call);
}

static void complete_call(KubeCall *call, const KubeResponse *response)
{
    KubeCallOptions options = call->options;
    free_call(call);
    if (options.on_complete)
        options.on_complete(options.data, response);
}

static void fail_call(KubeCall *call, const char *message)
{
    KubeResponse response = response_from_client_error(message);
    complete_call(call, &response);
}

static void release_call_capacity(KubeCall *call)
{
    call->http_call = NULL;
    call->client->in_flight_count -= call->is_limited;
    schedule_dispatch(call->client);
}

void kube_call_cancel(KubeCall *call)
{
    if (call->http_call) {
        http_cancel(call->http_call);
        release_call_capacity(call);
    } else {
        g_queue_remove(get_call_queue(call), call);
    }
    free_call(call);
}

static size_t on_http_progress(void *data, const HttpResponse *response)
{
    const KubeCall *call = data;
    if (response->code / 100 != 2)
        return 0;
    Bytes input = {response->body, response->size};
    if (call->options.on_data) {
        call->options.on_data(call->options.data, wire_get_format(response->content_type), &input);
        return response->size - input.size;
    }
    if (input.size > 0)
        call->on_text(call->options.data, input.data, input.size);
    return input.size;
}

static bool prepare_auth_retry(KubeCall *call)
{
    KubeClient *client = call->client;
    if (call->retried || client->closing)
        return false;
    if (call->credentials_generation == client->credentials_generation) {
        if (!credentials_invalidate(client->credentials))
            return false;
        client->credentials_generation++;
    }
    call->retried = true;
    return true;
}

static void handle_http_response(void *data, const HttpResponse *http)
{
    KubeCall *call = data;
    KubeClient *client = call->client;
    g_auto(OwnedResponse) response = response_from_http(http, call->decode_mode, call->token);
    response.base.timed_out = http->timed_out || http->disconnected;
    client->stats.requests[call->verb][MIN(http->code / 100, KUBE_CODE_CLASS_COUNT - 1)]++;
    if (!call->on_text)
        connection_pools_record_response(&client->pools, http, call->timeout, call->options.streaming);
    if (response.base.retry_after > 0 && !call->options.streaming) {
        uint64_t retry_at = uv_now(client->dispatch_timer.loop) + (uint64_t)(response.base.retry_after / MILLISECOND);
        client->throttled_until = MAX(client->throttled_until, retry_at);
    }
    release_call_capacity(call);
    if (http->code == 401 && prepare_auth_retry(call)) {
        g_queue_push_head(get_call_queue(call), call);
        return;
    }
    complete_call(call, &response.base);
}

static void configure_curl_handle(void *data, CURL *easy)
{
    const KubeCall *call = data;
    const KubeClient *client = call->client;
    request_builder_set_curl_options(&client->request_builder, call->identity, easy);
    /* Logs use HTTP/1.1, because HTTP/2 stalls (see http_set_stall_callback) are detected only in the request pool.
     * Other concurrent calls wait to share one connection, unless the server is known not to support HTTP/2. */
    if (call->on_text)
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    else if (g_str_has_prefix(call->url, "https:") &&
             (client->pools.multiplexed || !client->pools.has_received_response))
        curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
}

static void send_call(KubeCall *call, const Identity *identity)
{
    KubeClient *client = call->client;
    const char *patch_type =
        call->strategic ? "application/strategic-merge-patch+json" : "application/merge-patch+json";
    const char *content_type = call->verb == KUBE_MERGE_PATCH ? patch_type : MEDIA_JSON;
    g_auto(GStrv) headers = request_builder_format_headers(&client->request_builder, identity, call->options.accept,
                                                           call->body ? content_type : NULL);
    call->identity = identity;
    g_free(call->token);
    call->token = g_strdup(identity->token);
    call->credentials_generation = client->credentials_generation;
    client->in_flight_count += call->is_limited;
    call->http_call =
        http_send(get_call_pool(call),
                  &(HttpRequest){.method = kube_verb_get_method(call->verb),
                                 .url = call->url,
                                 .headers = (const char *const *)headers,
                                 .connect_to = client->request_builder.connect_to,
                                 .body = call->body,
                                 .timeout = call->timeout,
                                 .max_body_size = WIRE_MAX_SIZE + (call->options.on_data ? MAX_READ_AHEAD_SIZE : 0),
                                 .configure_curl_handle = configure_curl_handle,
                                 .on_progress = call->options.on_data || call->on_text ? on_http_progress : NULL,
                                 .on_complete = handle_http_response,
                                 .data = call});
}

static GQueue *find_ready_queue(KubeClient *client)
{
    if (client->priority_queue.length > 0)
        return &client->priority_queue;
    bool is_ready =
        client->limited_queue.length > 0 && client->in_flight_count < MAX_IN_FLIGHT && !is_throttled(client);
    return is_ready ? &client->limited_queue : NULL;
}

static void send_ready_calls(KubeClient *client)
{
    g_autofree char *refresh_error = g_steal_pointer(&client->refresh_error);
    for (GQueue *queue; (queue = find_ready_queue(client));) {
        const Identity *identity = refresh_error ? NULL : credentials_get_identity(client->credentials);
        if (!identity && !refresh_error)
            return;
        KubeCall *call = g_queue_pop_head(queue);
        if (refresh_error)
            fail_call(call, refresh_error);
        else if (strlen(call->url) > MAX_URL_LENGTH)
            complete_call(call, &URL_TOO_LONG);
        else if (call->is_limited && call->verb != KUBE_GET && client->is_write_allowed &&
                 !client->is_write_allowed(client->write_guard_data))
            fail_call(call, "write not sent: this process is not the active leader");
        else
            send_call(call, identity);
    }
}

static void on_dispatch_timer(uv_timer_t *timer)
{
    KubeClient *client = timer->data;
    connection_pools_disconnect_dead(&client->pools);
    send_ready_calls(client);
    if (client->closing)
        return;
    if (is_throttled(client))
        uv_timer_start(timer, on_dispatch_timer, client->throttled_until - uv_now(timer->loop), 0);
    bool had_capacity = client->had_capacity;
    client->had_capacity = kube_client_get_available_request_count(client) > 0;
    if (client->had_capacity && !had_capacity && client->on_capacity)
        client->on_capacity(client->capacity_data);
}

static GBytes *serialize_body(const KubeRequest *request)
{
    if (request->raw_body)
        return g_bytes_ref(request->raw_body);
    char *text = request->body ? canonical_json_format(request->body) : NULL;
    return text ? g_bytes_new_take(text, strlen(text)) : NULL;
}

KubeCall *kube_client_start_call(KubeClient *client, const KubeRequest *request, const KubeCallOptions *options)
{
    KubeCall *call = g_new(KubeCall, 1);
    *call = (KubeCall){.client = client,
                       .verb = request->verb,
                       .strategic = request->strategic,
                       .url = request_builder_format_url(&client->request_builder, request),
                       .body = serialize_body(request),
                       .timeout = request->timeout,
                       .is_limited = !request->urgent && !options->streaming,
                       .options = *options};
    if (call->timeout == 0 && !options->streaming)
        call->timeout = client->config->request_timeout;
    if (call->timeout == 0 && !options->streaming)
        call->timeout = options->on_data ? PAGE_TIMEOUT : DEFAULT_TIMEOUT;
    client->pools.streaming_call_count += options->streaming;
    client->pending_write_count += request->verb != KUBE_GET;
    g_queue_push_tail(get_call_queue(call), call);
    schedule_dispatch(client);
    return call;
}

void kube_client_send(KubeClient *client, const KubeRequest *request, KubeResponseCallback *on_complete, void *data)
{
    bool metadata_only = request->metadata_only || !on_complete;
    KubeCallOptions options = {
        .accept = metadata_only ? ACCEPT_METADATA : MEDIA_JSON, .on_complete = on_complete, .data = data};
    kube_client_start_call(client, request, &options)->decode_mode =
        metadata_only ? DECODE_RESOURCE_VERSION : DECODE_OBJECT;
}

KubeCall *kube_client_open_stream(KubeClient *client, const KubeRequest *request, KubeStreamCallback *on_text,
                                  KubeResponseCallback *on_complete, void *data)
{
    KubeCallOptions options = {
        .accept = MEDIA_JSON ",*/*", .streaming = true, .on_complete = on_complete, .data = data};
    KubeCall *call = kube_client_start_call(client, request, &options);
    call->on_text = on_text;
    return call;
}

const char *kube_call_get_token(const KubeCall *call)
{
    return call->token;
}

Duration kube_client_allocate_watch_timeout(KubeClient *client)
{
    return connection_pools_allocate_watch_timeout(&client->pools,
                                                   (Time)uv_now(client->dispatch_timer.loop) * MILLISECOND);
}

/* Sends GET /version, the cheapest request, through the watch pool if `streaming` is set, else the request pool. */
static void send_probe(KubeClient *client, bool streaming)
{
    static const KubeResource version_resource = {"", "version"};
    kube_client_start_call(
        client, &(KubeRequest){.resource = &version_resource, .timeout = SERVER_QUEUE_TIMEOUT, .urgent = true},
        &(KubeCallOptions){.accept = MEDIA_JSON, .streaming = streaming});
}

static void on_stall(void *client)
{
    send_probe(client, false);
}

/* Runs at least every 30 s. */
static void on_probe_timer(uv_timer_t *timer)
{
    KubeClient *client = timer->data;
    kube_config_reload_certificates(client->config);
    Duration next_check_delay;
    if (connection_pools_is_probe_due(&client->pools, &next_check_delay))
        send_probe(client, true);
    uv_timer_start(timer, on_probe_timer, (uint64_t)(next_check_delay / MILLISECOND), 0);
}

static void on_credentials_refreshed(void *data, const char *error)
{
    KubeClient *client = data;
    g_free(client->refresh_error);
    client->refresh_error = g_strdup(error);
    schedule_dispatch(client);
}

KubeClient *kube_client_create(uv_loop_t *loop, KubeConfig *config, const char *user_agent)
{
    KubeClient *client = g_new(KubeClient, 1);
    *client = (KubeClient){.config = config, .had_capacity = true};
    connection_pools_init(&client->pools, loop);
    http_set_stall_callback(client->pools.request_pool, on_stall, client);
    request_builder_init(&client->request_builder, config, user_agent);
    uv_timer_init(loop, &client->dispatch_timer);
    uv_timer_init(loop, &client->probe_timer);
    client->dispatch_timer.data = client->probe_timer.data = client;
    uv_unref((uv_handle_t *)&client->probe_timer);
    on_probe_timer(&client->probe_timer);
    client->credentials = credentials_create(loop, config, on_credentials_refreshed, client);
    return client;
}

static void on_probe_timer_closed(uv_handle_t *probe_timer)
{
    g_free(probe_timer->data);
}

static void on_dispatch_timer_closed(uv_handle_t *dispatch_timer)
{
    KubeClient *client = dispatch_timer->data;
    uv_close((uv_handle_t *)&client->probe_timer, on_probe_timer_closed);
}

void kube_client_destroy(KubeClient *client)
{
    if (!client)
        return;
    client->closing = true;
    connection_pools_clear(&client->pools);
    while (client->priority_queue.length + client->limited_queue.length > 0)
        fail_call(
            g_queue_pop_head(client->priority_queue.length > 0 ? &client->priority_queue : &client->limited_queue),
            "shutting down");
    credentials_destroy(client->credentials);
    request_builder_clear(&client->request_builder);
    kube_config_free(client->config);
    g_free(client->refresh_error);
    uv_timer_stop(&client->probe_timer);
    uv_close((uv_handle_t *)&client->dispatch_timer, on_dispatch_timer_closed);
}

void kube_client_set_capacity_callback(KubeClient *client, void (*on_capacity)(void *data), void *data)
{
    client->on_capacity = on_capacity;
    client->capacity_data = data;
}

void kube_client_set_write_guard(KubeClient *client, bool (*is_write_allowed)(void *data), void *data)
{
    client->is_write_allowed = is_write_allowed;
    client->write_guard_data = data;
}

int kube_client_get_pending_write_count(const KubeClient *client)
{
    return client->pending_write_count;
}

const KubeStats *kube_client_get_stats(const KubeClient *client)
{
    return &client->stats;
}

void kube_client_count_watch_restart(KubeClient *client)
{
    client->stats.watch_restarts++;
}

uv_loop_t *kube_client_get_loop(const KubeClient *client)
{
    return client->dispatch_timer.loop;
}
