/* Sends gate checks to the Prometheus servers and webhooks that the cluster administrator has configured. */
#pragma once

#include "strategy/analysis/check.h"

#include <uv.h>

typedef struct ProviderClient ProviderClient;

/* `path` is the providers file; NULL means no providers. Returns NULL if the file is unreadable or malformed. */
ProviderClient *provider_client_create(uv_loop_t *loop, const char *path, GError **err);

/* Completes every unfinished check with GATE_INCONCLUSIVE. */
void provider_client_destroy(ProviderClient *client);

/* Returns true if `namespace` may use the gate's provider. See provider_config_authorize_gate for the errors. */
bool provider_client_authorize_gate(const ProviderClient *client, const char *namespace, const Gate *gate,
                                    GError **err);

/* Calls `on_complete` exactly once, after this function has returned. `check` must stay valid until then. A queued
 * check is not sent if `is_request_current` returns false. */
void provider_client_start_check(ProviderClient *client, const GateCheck *check, bool (*is_request_current)(void *data),
                                 void (*on_complete)(void *data, GateResult result), void *data);
