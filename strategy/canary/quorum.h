/* Decides whether enough canary nodes have reached a status. */
#pragma once

#include "strategy/context.h"

/* Caches the coverage check, which visits every canary node. */
typedef struct {
    unsigned status_generation; /* the node table's `canary_status_generation` that the sets are valid for */
    NodeCounterSet checked, covered;
} QuorumCache;

/* Returns true if the canary nodes that `counter` counts satisfy canary.tolerance and the coverage keys. */
bool quorum_is_met(QuorumCache *cache, const ReconcileContext *context, NodeCounter counter);
