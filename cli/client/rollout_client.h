/* API requests that several commands share. Namespaced objects are in the client's namespace. */
#pragma once

#include "cli/client/blocking_client.h"
#include "cli/view/rollout_view.h"

/* Up to this many objects, individual GET requests are faster than a list of one object per cluster node. */
enum { MAX_GET_REQUEST_COUNT = 200 };

/* Reads and decodes the EDS `name`, without its revisions. Returns NULL on failure. */
Eds *rollout_client_get_eds(BlockingClient *client, const char *name, GError **err);

/* Reads the EDS `name` and its ERSs, and initializes `view`. */
bool rollout_client_get_view(BlockingClient *client, const char *name, RolloutView *view, GError **err);

/* Lists the Pods with `label`=`value`. Unless `node` is NULL, lists only those bound to it ("" for unbound pods).
 * The result comes from the API server's cache and can be stale, so use it only for display. */
GPtrArray *rollout_client_list_pods(BlockingClient *client, const char *label, const char *value, const char *node,
                                    GError **err);

/* Returns a table from node name to Node with at least those of `names` that exist and are readable. It is never NULL.
 * Sets `err` if a node cannot be read for a reason other than HTTP 404. `allow_stale` permits reads from the API
 * server's cache. */
GHashTable *rollout_client_get_nodes(BlockingClient *client, const GPtrArray *names, bool allow_stale, GError **err);

/* Applies the JSON merge patch `patch` to the EDS `name`. Takes ownership of `patch`. */
bool rollout_client_patch_eds(BlockingClient *client, const char *name, json_t *patch, GError **err);

/* Patches the command annotations that differ between eds->persisted and eds->desired. */
bool rollout_client_write_commands(BlockingClient *client, const Eds *eds, GError **err);

/* Sets the Canary-Failed condition of the ERS `name` to True. */
bool rollout_client_fail_revision(BlockingClient *client, const char *name, GError **err);
