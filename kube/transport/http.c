#include "kube/transport/http.h"

#include "kube/transport/curl_multi.h"

enum { CONNECT_TIMEOUT_SECONDS = 10, MIN_CALLS_FOR_READ_BATCHING = 8 };
/* With Linux's default of 9 probes, TCP keepalive detects a lost peer in 60 s. */
enum { KEEPALIVE_IDLE_SECONDS = 15, KEEPALIVE_INTERVAL_SECONDS = 5 };
enum { UPLOAD_BUFFER_SIZE = 16 << 10, MAX_RETAINED_BUFFER_SIZE = 256 << 10 };

/* Http and HttpCall are reference-counted, because a callback may destroy either. */
struct HttpClient {
    uv_loop_t *loop;
    MultiHandle *multi; /* created by the first call */
    GQueue calls;
    GQueue pending_callbacks; /* calls with a pending `on_progress` or `on_complete` */
    uint64_t last_received_at;
    void (*on_stall)(void *data);
    void *stall_data;
};

struct HttpCall {
    HttpClient *http; /* NULL after completion or cancellation */
    GList calls_link, pending_link;
    CURL *easy;
    struct curl_slist *headers, *connect_to;
    GBytes *request_body;
    GString *response_body;
    size_t max_body_size;
    bool finished, too_large;
    bool received_body_data; /* body data arrived since the last forced read */
    CURLcode result;
    char error[CURL_ERROR_SIZE];
    size_t (*on_progress)(void *data, const HttpResponse *response);
    void (*on_complete)(void *data, const HttpResponse *response);
    void *data;
};

HttpClient *http_create(uv_loop_t *loop)
{
    HttpClient *http = g_rc_box_new0(HttpClient);
    http->loop = loop;
    http->last_received_at = uv_now(loop);
    return http;
}

Duration http_get_idle_time(const HttpClient *http)
{
    return (Duration)(uv_now(http->loop) - http->last_received_at) * MILLISECOND;
}

static void call_clear(void *data)
{
    HttpCall *call = data;
    curl_easy_cleanup(call->easy);
    curl_slist_free_all(call->headers);
    curl_slist_free_all(call->connect_to);
    g_bytes_unref(call->request_body);
    g_string_free(call->response_body, true);
}

static void detach_call(HttpCall *call)
{
    HttpClient *http = g_steal_pointer(&call->http);
    if (call->pending_link.data)
        g_queue_unlink(&http->pending_callbacks, &call->pending_link);
    g_queue_unlink(&http->calls, &call->calls_link);
    if (http->multi)
        curl_multi_remove_handle(multi_handle_get_curl(http->multi), call->easy);
}

void http_cancel(HttpCall *call)
{
    detach_call(call);
    g_rc_box_release_full(call, call_clear);
}

static void enqueue_callbacks(HttpCall *call)
{
    if (call->pending_link.data)
        return;
    call->pending_link.data = call;
    g_queue_push_tail_link(&call->http->pending_callbacks, &call->pending_link);
}

static HttpResponse build_response(const HttpCall *call)
{
    long code = 0;
    long version = 0;
    curl_off_t retry_after = 0;
    const char *type = NULL;
    curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_getinfo(call->easy, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &retry_after);
    curl_easy_getinfo(call->easy, CURLINFO_CONTENT_TYPE, &type);
    return (HttpResponse){.code = (int)code,
                          .multiplexed = version == CURL_HTTP_VERSION_2_0,
                          .content_type = type ? type : "",
                          .retry_after = CLAMP(retry_after, 0, INT32_MAX) * SECOND,
                          .body = call->response_body->str,
                          .size = call->response_body->len};
}

static void run_progress_callback(HttpCall *call)
{
    HttpResponse response = build_response(call);
    if (response.code < 200)
        return;
    size_t consumed_size = call->on_progress(call->data, &response);
    GString *response_body = call->response_body;
    if (consumed_size > 0 && response_body->allocated_len > MAX_RETAINED_BUFFER_SIZE) {
        call->response_body =
            g_string_new_len(response_body->str + consumed_size, (gssize)(response_body->len - consumed_size));
        g_string_free(response_body, true);
    } else {
        g_string_erase(response_body, 0, (gssize)consumed_size);
    }
}

static void run_completion_callback(HttpCall *call)
{
    HttpResponse response = build_response(call);
    response.timed_out = call->result == CURLE_OPERATION_TIMEDOUT;
    response.disconnected = call->result == CURLE_ABORTED_BY_CALLBACK;
    response.too_large = call->too_large;
    if (call->too_large)
        g_snprintf(call->error, sizeof call->error, "the response exceeds the limit of %zu bytes", call->max_body_size);
    if (call->result != CURLE_OK)
        response.error = call->error[0] ? call->error : curl_easy_strerror(call->result);
    detach_call(call);
    call->on_complete(call->data, &response);
    g_rc_box_release_full(call, call_clear);
}

static void run_pending_callbacks(HttpClient *http)
{
    g_rc_box_acquire(http);
    for (GList *link; (link = g_queue_pop_head_link(&http->pending_callbacks));) {
        HttpCall *call = g_rc_box_acquire(g_steal_pointer(&link->data));
        if (call->on_progress)
            run_progress_callback(call);
        if (call->finished && call->http)
            run_completion_callback(call);
        g_rc_box_release_full(call, call_clear);
    }
    g_rc_box_release(http);
}

static void on_multi_activity(void *data)
{
    HttpClient *http = data;
    int remaining_count;
    for (const CURLMsg *message;
         (message = curl_multi_info_read(multi_handle_get_curl(http->multi), &remaining_count));) {
        void *private_data = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &private_data);
        HttpCall *call = private_data;
        call->finished = true;
        call->result = message->data.result;
        multi_handle_schedule_forced_read(http->multi);
        enqueue_callbacks(call);
    }
    run_pending_callbacks(http);
}

void http_set_stall_callback(HttpClient *http, void (*on_stall)(void *data), void *data)
{
    http->on_stall = on_stall;
    http->stall_data = data;
}

static void detect_stalled_responses(void *data)
{
    const HttpClient *http = data;
    bool is_stalled = false;
    for (const GList *link = http->calls.head; link; link = link->next) {
        HttpCall *call = link->data;
        is_stalled |= call->received_body_data && build_response(call).multiplexed;
        call->received_body_data = false;
    }
    if (is_stalled && http->on_stall)
        http->on_stall(http->stall_data);
}

void http_disconnect(HttpClient *http, const char *error)
{
    if (!http->multi)
        return;
    for (const GList *link = http->calls.head; link; link = link->next) {
        HttpCall *call = link->data;
        curl_multi_remove_handle(multi_handle_get_curl(http->multi), call->easy);
        if (call->finished)
            continue;
        call->finished = true;
        call->on_progress = NULL; /* the caller may be this callback */
        call->result = CURLE_ABORTED_BY_CALLBACK;
        g_strlcpy(call->error, error, sizeof call->error);
        enqueue_callbacks(call);
    }
    multi_handle_destroy(g_steal_pointer(&http->multi));
    run_pending_callbacks(http);
}

void http_destroy(HttpClient *http)
{
    if (!http)
        return;
    http_disconnect(http, "shutting down");
    run_pending_callbacks(http);
    g_rc_box_release(http);
}

static void record_received_data(HttpCall *call)
{
    call->http->last_received_at = uv_now(call->http->loop);
    multi_handle_schedule_forced_read(call->http->multi);
    if (call->on_progress)
        enqueue_callbacks(call);
}

static size_t on_header(const char *line, size_t item_size, size_t size, void *data)
{
    if (size > 0 && (line[0] == '\r' || line[0] == '\n'))
        record_received_data(data);
    return size;
}

static size_t on_body(const char *bytes, size_t item_size, size_t size, void *data)
{
    HttpCall *call = data;
    call->too_large = size > call->max_body_size - call->response_body->len;
    if (call->too_large)
        return 0;
    g_string_append_len(call->response_body, bytes, (gssize)size);
    call->received_body_data = true;
    record_received_data(call);
    return size;
}

static struct curl_slist *build_header_list(const char *const *headers)
{
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    for (; headers && *headers; headers++)
        curl_slist_append(list, *headers);
    /* libcurl does not escape CR or LF, which would allow header injection. */
    for (struct curl_slist *header = list; header; header = header->next)
        g_strdelimit(header->data, "\r\n", ' ');
    return list;
}

static void set_curl_options(HttpCall *call, const HttpRequest *request)
{
    CURL *easy = call->easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->error);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* otherwise libcurl reads http_proxy, HTTPS_PROXY and ALL_PROXY */
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, call->connect_to);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)((request->timeout + MILLISECOND - 1) / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_INTERVAL_SECONDS);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER_SIZE);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* otherwise aborting a DNS lookup blocks the loop */
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    if (call->request_body) {
        gsize size;
        const char *bytes = g_bytes_get_data(call->request_body, &size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, bytes ? bytes : "");
    }
}

void http_set_proxy(CURL *easy, const char *url)
{
    /* In Go the SOCKS proxy resolves the host name, which may not resolve locally. libcurl's scheme for that is
     * socks5h. */
    bool is_socks = g_strcmp0(g_uri_peek_scheme(url), "socks5") == 0;
    g_autofree char *curl_url = is_socks ? g_strconcat("socks5h", strchr(url, ':'), NULL) : g_strdup(url);
    curl_easy_setopt(easy, CURLOPT_PROXY, curl_url);
}

HttpCall *http_send(HttpClient *http, const HttpRequest *request)
{
    if (!http->multi)
        http->multi = multi_handle_create(http->loop, on_multi_activity, detect_stalled_responses, http);
    /* With few calls in flight, batching reads would leave the server idle. With many, it stays busy. */
    if (http->calls.length < MIN_CALLS_FOR_READ_BATCHING)
        multi_handle_reset_read_throttle(http->multi);
    HttpCall *call = g_rc_box_new(HttpCall);
    *call = (HttpCall){.http = http,
                       .calls_link.data = call,
                       .easy = curl_easy_init(),
                       .headers = build_header_list(request->headers),
                       .connect_to = request->connect_to ? curl_slist_append(NULL, request->connect_to) : NULL,
                       .request_body = request->body ? g_bytes_ref(request->body) : NULL,
                       .response_body = g_string_new(NULL),
                       .max_body_size = request->max_body_size,
                       .on_progress = request->on_progress,
                       .on_complete = request->on_complete,
                       .data = request->data};
    set_curl_options(call, request);
    if (request->configure_curl_handle)
        request->configure_curl_handle(request->data, call->easy);
    g_queue_push_tail_link(&http->calls, &call->calls_link);
    curl_multi_add_handle(multi_handle_get_curl(http->multi), call->easy);
    return call;
}
