/* The counters that the node table keeps for each budget class, and which of them a classification increments. */
#pragma once

#include "strategy/nodes/classification.h"

/* counters.c derives each from a field of NodeClassification, which describes it. */
typedef enum {
    COUNTER_ELIGIBLE,
    COUNTER_CURRENT,
    COUNTER_READY,
    COUNTER_AVAILABLE,
    COUNTER_IGNORED,
    COUNTER_NEEDS_POD,
    COUNTER_OUTDATED,
    COUNTER_OLD_REVISION,
    COUNTER_SUPERSEDED_OVERRIDES,
    COUNTER_UPDATED_POD,
    COUNTER_STUCK,
    COUNTER_REPLACING_UNAVAILABLE_POD,
    COUNTER_PENDING_WRITE,
    COUNTER_OBSOLETE_RECORD,
    COUNTER_READY_NODE,
    COUNTER_OUTAGE,
    COUNTER_PROLONGED_OUTAGE,
    COUNTER_CANARY_ELIGIBLE,
    COUNTER_CANARY_READY,
    COUNTER_CANARY_AVAILABLE,
    COUNTER_CANARY_STABLE,
    COUNTER_CANARY_BROKEN,

    /* The node table also lists the nodes of each counter from COUNTER_FIRST_LISTED. */
    COUNTER_FIRST_LISTED,
    COUNTER_UNAVAILABLE = COUNTER_FIRST_LISTED,
    COUNTER_SURGING,
    COUNTER_UPDATED_POD_FAILING,
    COUNTER_BROKEN_POD,
    COUNTER_UNSCHEDULABLE,
    COUNTER_REJECTED_WRITE,
    COUNTER_INEFFECTIVE_WRITE,
    COUNTER_NEEDS_FAILURE_RECORD,
    COUNTER_BLOCKED_BY_DAEMONSET,
    COUNTER_CANARY_UNREADY,
    COUNTER_CANARY_FAILING,
    COUNTER_CANARY_LOST,
    COUNTER_COUNT,
} NodeCounter;

/* One bit for each NodeCounter. */
typedef uint64_t NodeCounterSet;

#define COUNTER_BIT(counter) ((NodeCounterSet)1 << (counter))

NodeCounterSet counters_from_classification(const NodeClassification *node);

static inline bool counters_contain(NodeCounterSet counters, NodeCounter counter)
{
    return (counters >> counter) & 1U;
}
