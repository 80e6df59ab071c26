/* A read-only HTTP server. It runs on the event loop's thread, so that the probes fail if the loop is blocked. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

typedef struct HttpServer HttpServer;

typedef struct {
    const char *path, *content_type;
    bool (*handle_request)(void *data, GString *body); /* returns true for HTTP 200, false for HTTP 503 */
} HttpRoute;

/* `address` has the form ":8080", "127.0.0.1:80", "[::1]:80" or "localhost:80". `routes` is terminated by an entry with
 * a NULL path, and must outlive the server. Returns NULL if it cannot listen on `address`. */
HttpServer *http_server_create(uv_loop_t *loop, const char *address, const HttpRoute *routes, void *data, GError **err);
void http_server_destroy(HttpServer *server);
