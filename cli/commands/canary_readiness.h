/* The precondition of `canary promote` and `canary validate`. */
#pragma once

#include "cli/client/blocking_client.h"
#include "cli/view/rollout_view.h"

/* Reads the canary's pods and nodes, and fails unless the controller's rules count the canary as Ready. If the nodes
 * cannot be read, the EDS status must report that the canary is Ready. */
bool canary_readiness_check(BlockingClient *client, const RolloutView *view, GError **err);
