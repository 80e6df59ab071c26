/* The part of client.c that lists and watches use to decode a response incrementally. Private to kube/. */
#pragma once

#include "kube/client/api_types.h"
#include "kube/codec/wire.h"

#include <uv.h>

typedef struct {
    const char *accept; /* the Accept header; not copied */
    bool streaming;     /* a watch or a log: uses the watch pool and bypasses the concurrency limit */
    /* Runs only for a 2xx response: after the headers, then whenever body data arrives. Consumes a prefix of `input`,
     * and may cancel the call. */
    void (*on_data)(void *data, WireFormat format, Bytes *input);
    KubeResponseCallback *on_complete;
    void *data;
} KubeCallOptions;

KubeCall *kube_client_start_call(KubeClient *client, const KubeRequest *request, const KubeCallOptions *options);

/* Frees `call` without running `on_complete`. */
void kube_call_cancel(KubeCall *call);

/* Returns the bearer token that `call` was sent with, or NULL. */
const char *kube_call_get_token(const KubeCall *call);

uv_loop_t *kube_client_get_loop(const KubeClient *client);
void kube_client_count_watch_restart(KubeClient *client);

/* Returns the server-side timeout for the next watch. */
Duration kube_client_allocate_watch_timeout(KubeClient *client);
