/* An asynchronous HTTP client with one connection pool. It adds no credentials and does not follow redirects.
 * `on_progress` and `on_complete` never run inside http_send or inside libcurl, so they may send calls, cancel calls
 * and destroy the client. */
#pragma once

#include "model/time.h"

#include <curl/curl.h>
#include <uv.h>

typedef struct HttpClient HttpClient;
typedef struct HttpCall HttpCall;

/* Valid only during the callback. */
typedef struct {
    int code;          /* HTTP status, or 0 if none was received */
    const char *error; /* transport error or NULL; can be set together with `code` */
    bool timed_out, too_large;
    bool disconnected;        /* aborted by http_disconnect */
    bool multiplexed;         /* HTTP/2 */
    const char *content_type; /* never NULL */
    Duration retry_after;
    const char *body; /* data that `on_progress` has not consumed; NUL-terminated */
    size_t size;
} HttpResponse;

/* Copied by http_send. */
typedef struct {
    const char *method, *url;
    const char *const *headers; /* optional; NULL-terminated "Name: value" strings */
    const char *connect_to;     /* optional; see CURLOPT_CONNECT_TO */
    GBytes *body;               /* optional */
    Duration timeout;           /* for the entire call; 0 disables it */
    size_t max_body_size;       /* maximum size of the buffered response body */

    /* Optional. Sets additional libcurl options, such as TLS options, before http_send returns. */
    void (*configure_curl_handle)(void *data, CURL *easy);
    /* Optional. Runs after the headers, then whenever body data arrives. Returns the number of bytes consumed. */
    size_t (*on_progress)(void *data, const HttpResponse *response);
    /* Runs once, unless the call is cancelled. The HttpCall is already invalid. */
    void (*on_complete)(void *data, const HttpResponse *response);
    void *data;
} HttpRequest;

HttpClient *http_create(uv_loop_t *loop);

/* Accepts NULL. Fails every pending call; their `on_complete` callbacks must not send new calls. */
void http_destroy(HttpClient *http);

HttpCall *http_send(HttpClient *http, const HttpRequest *request);
void http_cancel(HttpCall *call);

/* For use in `configure_curl_handle`. Without it, or if `url` is empty, a call uses no proxy, whatever the environment
 * variables are. */
void http_set_proxy(CURL *easy, const char *url);

/* Closes every connection, which libcurl would reuse even if dead, and fails every pending call with `error`. */
void http_disconnect(HttpClient *http, const char *error);

/* libcurl before 8.1.0 does not detect the end of an HTTP/2 response whose last frame overflows its buffer until the
 * server sends more data. On those versions `on_stall` runs when a response body stops before its end, and must send a
 * request, of any kind, through `http`. */
void http_set_stall_callback(HttpClient *http, void (*on_stall)(void *data), void *data);

/* Returns the time since any call last received data. */
Duration http_get_idle_time(const HttpClient *http);
