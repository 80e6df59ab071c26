#include "controller/runtime/http_server.h"

#include "model/error.h"

#include <errno.h>
#include <microhttpd.h>
#include <unistd.h>

enum {
    MAX_CONNECTIONS = 64,
    CONNECTION_MEMORY_BYTES = 16 * 1024, /* also limits the size of a request's headers */
    IDLE_TIMEOUT_SECONDS = 10,
};

struct HttpServer {
    const HttpRoute *routes;
    void *data;
    struct MHD_Daemon *daemon;
    GQueue connections; /* oldest first */
    uv_poll_t poll;
    uv_timer_t timer;
    int open_handle_count;
};

/* Sets *host to NULL if `address` has no host, which means all interfaces. */
static bool split_address(const char *address, char **host, const char **port, GError **err)
{
    const char *colon = strrchr(address, ':');
    size_t length = colon ? (size_t)(colon - address) : 0;
    size_t bracket_length = length >= 2 && address[0] == '[' && colon[-1] == ']';
    if (!colon || (!bracket_length && memchr(address, ':', length)) ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL))
        return error_set(err, "expected an address such as :8080, 127.0.0.1:8080 or [::1]:8080, got \"%s\"", address);
    *host = length > 0 ? g_strndup(address + bracket_length, length - 2 * bracket_length) : NULL;
    *port = colon + 1;
    return true;
}

/* Returns the socket, or a negated errno. */
static int create_listening_socket(const struct addrinfo *candidate)
{
    static const int enabled = 1;
    static const int disabled = 0;
    int fd = socket(candidate->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) == 0 &&
        (candidate->ai_family != AF_INET6 ||
         setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &disabled, sizeof disabled) == 0) &&
        bind(fd, candidate->ai_addr, candidate->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int error_code = -errno;
    close(fd);
    return error_code;
}

/* As in Go's net.Listen, an empty host means one dual-stack socket if IPv6 is available, and a host name prefers
 * IPv4. */
static bool open_listener(const char *address, int *fd, GError **err)
{
    g_autofree char *host = NULL;
    const char *port = NULL;
    if (!split_address(address, &host, &port, err))
        return false;
    struct addrinfo *candidates = NULL;
    int error_code =
        getaddrinfo(host, port, &(struct addrinfo){.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM}, &candidates);
    if (error_code)
        return error_set(err, "cannot listen on %s: %s", address, gai_strerror(error_code));

    const int families[] = {host ? AF_INET : AF_INET6, host ? AF_INET6 : AF_INET};
    *fd = -EAFNOSUPPORT;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const struct addrinfo *candidate = candidates; candidate && *fd == -EAFNOSUPPORT;
             candidate = candidate->ai_next)
            if (candidate->ai_family == families[i])
                *fd = create_listening_socket(candidate);
    freeaddrinfo(candidates);
    return *fd >= 0 || error_set(err, "cannot listen on %s: %s", address, g_strerror(-*fd));
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned code, const char *content_type,
                                     const char *body)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

/* Responds as soon as the headers have arrived, so the request body is not read and the connection is closed. */
static enum MHD_Result dispatch_request(void *data, struct MHD_Connection *connection, const char *path,
                                        const char *method, const char *version, const char *upload,
                                        size_t *upload_size, void **state)
{
    const HttpServer *server = data;
    const HttpRoute *route = server->routes;
    while (route->path && !g_str_equal(route->path, path))
        route++;
    if (!route->path)
        return send_response(connection, MHD_HTTP_NOT_FOUND, "text/plain", "not found\n");
    if (!g_str_equal(method, MHD_HTTP_METHOD_GET) && !g_str_equal(method, MHD_HTTP_METHOD_HEAD))
        return send_response(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "text/plain", "method not allowed\n");
    g_autoptr(GString) body = g_string_new(NULL);
    bool succeeded = route->handle_request(server->data, body);
    return send_response(connection, succeeded ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, route->content_type,
                         body->str);
}

/* Closes the oldest connection above MAX_CONNECTIONS. Rejecting the newest instead would let stalled clients fail
 * the liveness probe. */
static void handle_connection_change(void *data, struct MHD_Connection *connection, void **state,
                                     enum MHD_ConnectionNotificationCode change)
{
    HttpServer *server = data;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_queue_remove(&server->connections, connection);
        return;
    }
    g_queue_push_tail(&server->connections, connection);
    if (server->connections.length > MAX_CONNECTIONS) {
        struct MHD_Connection *oldest = g_queue_pop_head(&server->connections);
        shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    }
}

static void run_daemon(uv_timer_t *timer)
{
    HttpServer *server = timer->data;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    /* libuv reruns a timer with timeout 0 without polling for I/O, which could starve the loop. */
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        uv_timer_start(timer, run_daemon, MAX(timeout_ms, 1), 0);
    else
        uv_timer_stop(timer);
}

static void handle_readable(uv_poll_t *poll, int status, int events)
{
    HttpServer *server = poll->data;
    run_daemon(&server->timer);
}

HttpServer *http_server_create(uv_loop_t *loop, const char *address, const HttpRoute *routes, void *data, GError **err)
{
    int listen_fd = -1;
    if (!open_listener(address, &listen_fd, err))
        return NULL;
    g_autofree HttpServer *server = g_new(HttpServer, 1);
    *server =
        (HttpServer){.routes = routes, .data = data, .poll.data = server, .timer.data = server, .open_handle_count = 2};
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listen_fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t)MAX_CONNECTIONS * 2, NULL}, /* includes closing connections */
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)handle_connection_change, server},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, dispatch_request, server, MHD_OPTION_ARRAY, options,
                                      MHD_OPTION_END);
    if (!server->daemon) {
        error_set(err, "cannot start the HTTP server on %s", address);
        return NULL;
    }
    uv_timer_init(loop, &server->timer);
    uv_poll_init(loop, &server->poll, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(&server->poll, UV_READABLE, handle_readable);
    return g_steal_pointer(&server);
}

static void handle_close(uv_handle_t *handle)
{
    HttpServer *server = handle->data;
    if (--server->open_handle_count == 0)
        g_free(server);
}

void http_server_destroy(HttpServer *server)
{
    uv_close((uv_handle_t *)&server->poll, handle_close);
    uv_close((uv_handle_t *)&server->timer, handle_close);
    MHD_stop_daemon(server->daemon);
}
