/* Lists the pods and namespaces that the pod affinity terms of a canary selection refer to. It does not watch them. */
#pragma once

#include "kube/client/client.h"
#include "selector/canary/selection.h"

typedef struct AffinityLister AffinityLister;

/* Takes ownership of `snapshot`, which is NULL if any list request failed. It is never partial. */
typedef void AffinityCallback(void *data, const KubeResponse *response, AffinitySnapshot *snapshot);

/* Lists pods only in `namespaces`, which is borrowed. NULL means all namespaces. */
AffinityLister *affinity_lister_create(uv_loop_t *loop, KubeClient *client, GStrv namespaces);

/* Completes every unfinished listing with a failure. */
void affinity_lister_destroy(AffinityLister *lister);

/* Calls `on_complete` exactly once, after this function has returned. `query` must stay valid until then. Before the
 * listing starts, every other listing whose `is_request_current` returns false is completed with a failure. */
void affinity_lister_start(AffinityLister *lister, const AffinityQuery *query, bool (*is_request_current)(void *data),
                           AffinityCallback *on_complete, void *data);
