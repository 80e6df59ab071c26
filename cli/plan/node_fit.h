/* Warns about canary nodes that lack the resources for the canary pod, by the scheduler's NodeResourcesFit rule. */
#pragma once

#include "cli/plan/input.h"

/* Appends newly allocated strings to `warnings`. Uses `client` only if input->from_cluster is true. `nodes` contains
 * Nodes. */
void node_fit_check(BlockingClient *client, const PlanInput *input, const GPtrArray *nodes, GPtrArray *warnings);
