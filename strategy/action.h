/* A request that a rollout asks its caller to perform, and the response that the caller returns. */
#pragma once

#include "model/pending_request.h"
#include "selector/canary/selection_job.h"
#include "strategy/analysis/check.h"

typedef enum {
    ACTION_GET,
    ACTION_CREATE,
    ACTION_DRY_RUN, /* a creation that stores nothing */
    ACTION_PATCH,
    ACTION_PATCH_STATUS,
    ACTION_ADOPT, /* a strategic merge patch, which adds to a pod's owners where a merge patch would replace them */
    ACTION_DELETE,
    ACTION_LIST_AFFINITY, /* lists the pods and namespaces that canary selection needs */
    ACTION_CHECK_GATE,    /* queries a gate's provider */
    ACTION_SELECT_NODES,  /* calls selection_job_run, on any thread */
} ActionVerb;

typedef enum { RESOURCE_EDS, RESOURCE_ERS, RESOURCE_POD } ActionResource;

/* The payload of the verbs up to ACTION_DELETE. */
typedef struct {
    char *name;            /* in the EDS's namespace */
    json_t *body;          /* or NULL */
    GBytes *rendered_body; /* a pod, in place of `body` */
    Duration timeout;      /* 0: the client's default */
    bool strict;           /* the server must reject a field that it would otherwise drop */
    Atom node;             /* of a pod */
    const char *reason;    /* a static CamelCase string for the log, or NULL */

    /* For the rollout's response handlers. */
    char *target_key;                     /* the uid of an EDS or ERS, or the key of a dry run */
    json_t *object_before, *object_after; /* of a patch to an EDS or ERS */
} ApiRequest;

typedef struct {
    ActionVerb verb; /* selects the member of the union */
    ActionResource resource;
    unsigned request_id;
    union {
        ApiRequest api;
        AffinityQuery *affinity_query;
        GateCheck *gate_check;
        SelectionJob *selection_job;
    };
} Action;

/* Borrowed, unless noted. The verb of the action selects the member of the union. */
typedef struct {
    int code; /* the HTTP status; 0 if no response arrived */
    const char *message;
    union {
        struct {
            uint64_t resource_version;
            json_t *object; /* of a GET, of a dry run, or of an ERS's creation */
        } api;
        AffinitySnapshot *affinity_snapshot; /* the rollout takes ownership */
        GateResult gate_result;
    };
} ActionResponse;

void action_free(Action *action);

static inline bool response_is_success(const ActionResponse *response)
{
    return response->code / 100 == 2;
}

/* Returns true if the request failed, but may have taken effect or may still do so. */
static inline bool response_is_ambiguous(const ActionResponse *response)
{
    return response->code == 0 || response->code >= 500;
}

/* One server error can be transient, but an admission webhook that is down causes HTTP 500 until it recovers. */
static inline bool response_is_repeated_server_error(const ActionResponse *response, const PendingRequest *request)
{
    return response->code >= 500 && request->backoff.failure_count > 0;
}

/* Returns true for an error that a retry alone does not resolve. */
static inline bool response_is_rejection(const ActionResponse *response)
{
    return response->code / 100 == 4 && response->code != 409 && response->code != 429;
}

/* Ends `request` with `response`, and returns true on success. After a rejection or a repeated server error, its
 * `last_error` is "Cannot <operation>: <the response's message>". */
bool response_complete_request(const ActionResponse *response, PendingRequest *request, const char *operation,
                               Time now);
