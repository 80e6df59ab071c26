#include "kube/transport/curl_multi.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/ioctl.h>

/* A leaky bucket per socket: after MAX_BURST_READS reads in a burst, it is read once per READ_INTERVAL_MS. */
enum { MAX_BURST_READS = 32, READ_INTERVAL_MS = 25 };
enum { FORCED_READ_DELAY_MS = 2 * READ_INTERVAL_MS };

typedef struct {
    uv_poll_t poll;
    MultiHandle *multi;
    curl_socket_t fd;
    int events;
    bool throttled;
    uint64_t bucket_empty_at; /* loop time in ms; each read adds READ_INTERVAL_MS */
} Socket;

struct MultiHandle {
    CURLM *handle;
    uv_timer_t curl_timer, throttle_timer, forced_read_timer;
    int open_timer_count;
    GPtrArray *sockets;
    bool needs_forced_reads;
    MultiHandleCallback *on_activity, *on_forced_read;
    void *data;
};

/* Before 8.1.0, libcurl pauses nghttp2 when a frame overflows a transfer's buffer, and then polls the socket although
 * later frames are already buffered. 8.1.0 replaced the pause with per-stream buffers (curl commit 744dcf22fa). */
static bool has_http2_stall_bug(void)
{
    return curl_version_info(CURLVERSION_NOW)->version_num < CURL_VERSION_BITS(8, 1, 0);
}

static void on_socket_ready(uv_poll_t *poll, int status, int events);

static void start_polling(Socket *socket)
{
    socket->throttled = false;
    uv_poll_start(&socket->poll, socket->events, on_socket_ready);
}

static void on_throttle_timer(uv_timer_t *timer)
{
    const MultiHandle *multi = timer->data;
    for (guint i = 0; i < multi->sockets->len; i++) {
        Socket *socket = multi->sockets->pdata[i];
        if (socket->throttled)
            start_polling(socket);
    }
}

void multi_handle_reset_read_throttle(MultiHandle *multi)
{
    for (guint i = 0; i < multi->sockets->len; i++)
        ((Socket *)multi->sockets->pdata[i])->bucket_empty_at = 0;
    on_throttle_timer(&multi->throttle_timer);
}

static void throttle_reads(MultiHandle *multi, Socket *socket)
{
    int unread_size = 0;
    if (socket->events != UV_READABLE || ioctl(socket->fd, FIONREAD, &unread_size) != 0 || unread_size > 0)
        return; /* the current batch is not finished */
    uint64_t now = uv_now(multi->throttle_timer.loop);
    uint64_t bucket_limit = now + (uint64_t)MAX_BURST_READS * READ_INTERVAL_MS;
    socket->bucket_empty_at = CLAMP(socket->bucket_empty_at + READ_INTERVAL_MS, now, bucket_limit);
    if (socket->bucket_empty_at < bucket_limit)
        return;
    socket->throttled = true;
    uv_poll_stop(&socket->poll);
    if (!uv_is_active((uv_handle_t *)&multi->throttle_timer))
        uv_timer_start(&multi->throttle_timer, on_throttle_timer, READ_INTERVAL_MS, 0);
}

/* Makes libcurl process any HTTP/2 frames that it has buffered; see has_http2_stall_bug. */
static void on_forced_read_timer(uv_timer_t *timer)
{
    MultiHandle *multi = timer->data;
    /* Copies the descriptors, because a read can close a socket. */
    g_autoptr(GArray) readable_fds = g_array_new(false, false, sizeof(curl_socket_t));
    for (guint i = 0; i < multi->sockets->len; i++) {
        const Socket *socket = multi->sockets->pdata[i];
        if (socket->events & UV_READABLE)
            g_array_append_val(readable_fds, socket->fd);
    }
    int running_count;
    for (guint i = 0; i < readable_fds->len; i++)
        curl_multi_socket_action(multi->handle, g_array_index(readable_fds, curl_socket_t, i), CURL_CSELECT_IN,
                                 &running_count);
    multi->on_forced_read(multi->data);
    multi->on_activity(multi->data);
}

void multi_handle_schedule_forced_read(MultiHandle *multi)
{
    if (multi->needs_forced_reads)
        uv_timer_start(&multi->forced_read_timer, on_forced_read_timer, FORCED_READ_DELAY_MS, 0);
}

static void on_socket_ready(uv_poll_t *poll, int status, int events)
{
    Socket *socket = poll->data;
    MultiHandle *multi = socket->multi;
    int ready_flags = (events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    if (status < 0) {
        /* libuv stops polling after an error. libcurl gets the error, and any remaining data, from its next socket
         * operation. */
        ready_flags = CURL_CSELECT_IN | CURL_CSELECT_OUT;
        start_polling(socket);
    }
    int running_count;
    curl_multi_socket_action(multi->handle, socket->fd, ready_flags, &running_count);
    if (ready_flags == CURL_CSELECT_IN && !uv_is_closing((uv_handle_t *)poll))
        throttle_reads(multi, socket);
    multi_handle_schedule_forced_read(multi);
    multi->on_activity(multi->data);
}

static void on_curl_timer(uv_timer_t *timer)
{
    MultiHandle *multi = timer->data;
    int running_count;
    curl_multi_socket_action(multi->handle, CURL_SOCKET_TIMEOUT, 0, &running_count);
    multi->on_activity(multi->data);
}

static void on_socket_closed(uv_handle_t *handle)
{
    g_free(handle->data);
}

static void close_socket(void *socket)
{
    uv_close(socket, on_socket_closed);
}

static int on_curl_socket_change(CURL *easy, curl_socket_t fd, int action, void *data, void *socket_data)
{
    MultiHandle *multi = data;
    Socket *socket = socket_data;
    if (action == CURL_POLL_REMOVE) {
        g_ptr_array_remove_fast(multi->sockets, socket);
        return 0;
    }
    if (!socket) {
        socket = g_new(Socket, 1);
        *socket = (Socket){.multi = multi, .fd = fd};
        if (uv_poll_init_socket(multi->curl_timer.loop, &socket->poll, fd) != 0)
            g_error("cannot poll socket descriptor %d", fd);
        socket->poll.data = socket;
        g_ptr_array_add(multi->sockets, socket);
        curl_multi_assign(multi->handle, fd, socket);
    }
    socket->events = (action & CURL_POLL_IN ? UV_READABLE : 0) | (action & CURL_POLL_OUT ? UV_WRITABLE : 0);
    if (!socket->throttled || socket->events != UV_READABLE)
        start_polling(socket);
    return 0;
}

static int on_curl_timeout_change(CURLM *handle, long timeout_ms, void *data)
{
    MultiHandle *multi = data;
    if (timeout_ms < 0)
        uv_timer_stop(&multi->curl_timer);
    else
        uv_timer_start(&multi->curl_timer, on_curl_timer, (uint64_t)timeout_ms, 0);
    return 0;
}

MultiHandle *multi_handle_create(uv_loop_t *loop, MultiHandleCallback *on_activity, MultiHandleCallback *on_forced_read,
                                 void *data)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    MultiHandle *multi = g_new(MultiHandle, 1);
    *multi = (MultiHandle){.handle = curl_multi_init(),
                           .sockets = g_ptr_array_new_with_free_func(close_socket),
                           .needs_forced_reads = has_http2_stall_bug(),
                           .on_activity = on_activity,
                           .on_forced_read = on_forced_read,
                           .data = data};
    uv_timer_init(loop, &multi->curl_timer);
    uv_timer_init(loop, &multi->throttle_timer);
    uv_timer_init(loop, &multi->forced_read_timer);
    multi->curl_timer.data = multi->throttle_timer.data = multi->forced_read_timer.data = multi;
    multi->open_timer_count = 3;
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, on_curl_socket_change);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, on_curl_timeout_change);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
    return multi;
}

static void on_timer_closed(uv_handle_t *timer)
{
    MultiHandle *multi = timer->data;
    if (--multi->open_timer_count == 0)
        g_free(multi);
}

void multi_handle_destroy(MultiHandle *multi)
{
    curl_multi_cleanup(multi->handle);
    curl_global_cleanup();
    g_ptr_array_unref(multi->sockets);
    uv_close((uv_handle_t *)&multi->curl_timer, on_timer_closed);
    uv_close((uv_handle_t *)&multi->throttle_timer, on_timer_closed);
    uv_close((uv_handle_t *)&multi->forced_read_timer, on_timer_closed);
}

CURLM *multi_handle_get_curl(const MultiHandle *multi)
{
    return multi->handle;
}
