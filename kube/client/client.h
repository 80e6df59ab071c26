/* The asynchronous API client. No function blocks, and none runs a request's callback before it returns, except
 * kube_client_destroy. */
#pragma once

#include "kube/auth/client_config.h"
#include "kube/client/api_types.h"

#include <uv.h>

/* Takes ownership of `config`. */
KubeClient *kube_client_create(uv_loop_t *loop, KubeConfig *config, const char *user_agent);

/* Completes every pending request with code 0. Destroy informers and cancel pagers first. Accepts NULL. */
void kube_client_destroy(KubeClient *client);

/* Calls `on_complete`, which may be NULL, exactly once. Requests are queued while the concurrency limit is reached or
 * a Retry-After delay is in effect. The client retries only HTTP 401. */
void kube_client_send(KubeClient *client, const KubeRequest *request, KubeResponseCallback *on_complete, void *data);

/* Returns how many more requests would start immediately. A caller with many requests should send no more than this,
 * so that no request becomes outdated in the queue. */
int kube_client_get_available_request_count(const KubeClient *client);

/* `on_capacity` runs when the available request count rises above 0, for example when a Retry-After delay ends. */
void kube_client_set_capacity_callback(KubeClient *client, void (*on_capacity)(void *data), void *data);

/* `is_write_allowed` runs immediately before each non-urgent write is sent. False fails the write with code 0. */
void kube_client_set_write_guard(KubeClient *client, bool (*is_write_allowed)(void *data), void *data);

/* Returns the number of writes that are queued or in flight. */
int kube_client_get_pending_write_count(const KubeClient *client);

typedef void KubeStreamCallback(void *data, const char *text, size_t size);

/* Streams a plain-text GET, such as a pod log, to `on_text` in chunks with arbitrary boundaries. The call bypasses the
 * concurrency limit and has no default timeout. `on_complete` runs once, unless the call is cancelled first. */
KubeCall *kube_client_open_stream(KubeClient *client, const KubeRequest *request, KubeStreamCallback *on_text,
                                  KubeResponseCallback *on_complete, void *data);

enum { KUBE_VERB_COUNT = KUBE_DELETE + 1, KUBE_CODE_CLASS_COUNT = 6 };

/* Counters since the client was created. */
typedef struct {
    /* Completed requests, indexed by verb and by HTTP status / 100. Index 0 counts requests without a response. */
    uint64_t requests[KUBE_VERB_COUNT][KUBE_CODE_CLASS_COUNT];
    uint64_t watch_restarts;
} KubeStats;

const KubeStats *kube_client_get_stats(const KubeClient *client);
