/* The stage that writes pods. It takes nodes from the node table's queues for as long as the budget, the topology
 * order, the rate limit and the dry run allow. It runs only when the roles and the canary nodes are persisted. It
 * reserves a record for each node that it is about to disrupt, and replaces that pod in a later reconcile. */
#pragma once

#include "strategy/storage/object_store.h"
#include "strategy/update/disrupted_nodes.h"
#include "strategy/update/dry_run.h"
#include "strategy/update/rate_limit.h"

typedef struct {
    RateLimit rate_limit;
    DryRuns dry_runs;
    DisruptedNodes disrupted_nodes;
    bool is_budget_exhausted; /* budget_is_exhausted, as of the last run */
} RollingUpdate;

/* Requires an active revision. */
void rolling_update_run(RollingUpdate *update, ObjectStore *store, ReconcileContext *context);
