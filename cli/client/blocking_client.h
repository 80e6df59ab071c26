/* A synchronous API client. It loads the kubeconfig and connects on first use, and honors Retry-After.
 * To run requests concurrently, start each one and then call blocking_client_wait_all. */
#pragma once

#include "kube/informer/pager.h"

typedef struct BlockingClient BlockingClient;

/* The error code in this domain is the HTTP status, or 0 if there was no response. */
#define API_ERROR g_quark_from_static_string("api")

/* Returns true if a retry of the request that failed with `error` can succeed. */
bool api_error_is_transient(const GError *error);

/* The result of one request or list. Must be zero-initialized. */
typedef struct {
    json_t *object;     /* the response body of a request, unless it is metadata_only */
    GPtrArray *records; /* the items of a list: Node, Pod or json_t, depending on KubeQuery.resource */
    GError *error;
    /* Optional, for a list of json_t. Returns the value to store in `records`, or NULL to skip `object`. */
    json_t *(*transform)(const json_t *object);
} ApiResult;

void api_result_clear(ApiResult *result);

/* Returns false and copies result->error to `err` if the request failed. */
bool api_result_check_success(const ApiResult *result, GError **err);

/* `flags` must outlive the client. `program` is the product name in the User-Agent header. */
BlockingClient *blocking_client_new(const KubeFlags *flags, const char *program);
void blocking_client_free(BlockingClient *client);

/* Returns --namespace if it is set, otherwise the context's namespace, otherwise "default". */
const char *blocking_client_get_namespace(BlockingClient *client);

/* Returns --namespace, or NULL if it is not set. */
const char *blocking_client_get_namespace_flag(const BlockingClient *client);

/* Makes requests time out at about `deadline`, a monotonic time. */
void blocking_client_set_deadline(BlockingClient *client, Time deadline);

/* `result`, and the memory that `request` or `query` points to, must stay valid until blocking_client_wait_all
 * returns. */
void blocking_client_start_request(BlockingClient *client, const KubeRequest *request, ApiResult *result);
void blocking_client_start_list(BlockingClient *client, const KubeQuery *query, ApiResult *result);
void blocking_client_wait_all(BlockingClient *client);

/* Start one request or list and wait for it. They return NULL on failure. The caller owns the result. */
json_t *blocking_client_send_request(BlockingClient *client, const KubeRequest *request, GError **err);
GPtrArray *blocking_client_list_objects(BlockingClient *client, const KubeQuery *query, GError **err);

/* Gets the object `name` in the client's namespace. */
json_t *blocking_client_get_object(BlockingClient *client, const KubeResource *resource, const char *name,
                                   GError **err);

/* Gets an object, modifies it with `mutate` and writes it back. Retries on a conflict. `subresource` may be NULL. */
typedef bool ObjectMutator(json_t *object, const void *data, GError **err);
bool blocking_client_update_object(BlockingClient *client, const KubeResource *resource, const char *name,
                                   const char *subresource, ObjectMutator *mutate, const void *data, GError **err);

/* For streaming requests. Returns the underlying client, or NULL if the kubeconfig cannot be loaded. */
KubeClient *blocking_client_connect(BlockingClient *client, GError **err);

/* Runs the event loop until callbacks have decremented *pending_count to 0. */
void blocking_client_run_loop(BlockingClient *client, const int *pending_count);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApiResult, api_result_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockingClient, blocking_client_free)
