/* The resources, requests and responses of the API client. */
#pragma once

#include "model/time.h"

#include <jansson.h>

typedef struct KubeClient KubeClient;
typedef struct KubeCall KubeCall;

typedef struct {
    const char *prefix; /* such as "/api/v1" */
    const char *plural;
} KubeResource;

extern const KubeResource KUBE_NODES, KUBE_PODS, KUBE_NAMESPACES, KUBE_EVENTS, KUBE_POD_TEMPLATES, KUBE_DAEMONSETS,
    KUBE_LEASES, KUBE_EDS, KUBE_ERS, KUBE_SETTINGS;

typedef enum { KUBE_GET, KUBE_POST, KUBE_PUT, KUBE_MERGE_PATCH, KUBE_DELETE } KubeVerb;

/* Returns the HTTP method, such as "PATCH". */
const char *kube_verb_get_method(KubeVerb verb);

/* The client copies the request, and URL-escapes `namespace`, `name` and `subresource`. */
typedef struct {
    KubeVerb verb;
    const KubeResource *resource;
    const char *namespace, *name, *subresource; /* optional */
    const char *query;                          /* optional; already URL-escaped */
    const json_t *body;                         /* optional */
    GBytes *raw_body;                           /* serialized JSON; overrides `body` */
    bool strategic;     /* send a strategic merge patch, which custom resources do not support */
    bool metadata_only; /* decode only `resource_version` of the response, which is much cheaper */
    bool urgent;        /* bypass the concurrency limit, Retry-After and the write guard */
    Duration timeout;   /* 0 selects the default */
} KubeRequest;

/* Valid only during the callback. */
typedef struct {
    int code;                     /* HTTP status, or 0 for no response. After 0 or 5xx, a write may still be applied */
    const char *reason, *message; /* on failure: from the Status, or set by the client. Never NULL */
    json_t *object;               /* on success, unless `metadata_only` is set */
    uint64_t resource_version;    /* on success */
    Duration retry_after;         /* on failure: the delay that the server requests, or 0 */
    bool timed_out;               /* on failure: the call timed out, or its connection was closed as dead */
} KubeResponse;

typedef void KubeResponseCallback(void *data, const KubeResponse *response);

static inline bool kube_response_is_success(const KubeResponse *response)
{
    return response->code / 100 == 2;
}

/* Returns whether the error is permanent for this request, as opposed to transient. */
static inline bool kube_response_is_rejection(const KubeResponse *response)
{
    return response->code == 400 || response->code == 403 || response->code == 404 || response->code == 414;
}
