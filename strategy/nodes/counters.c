#include "strategy/nodes/counters.h"

#define BIT(counter) COUNTER_BIT(COUNTER_##counter)
#define BIT_IF(condition, counter) ((condition) ? BIT(counter) : 0)

G_STATIC_ASSERT(COUNTER_COUNT <= 8 * sizeof(NodeCounterSet));

static const NodeCounterSet BY_PHASE[NODE_PHASE_COUNT] = {
    [NODE_PHASE_NEEDS_POD] = BIT(NEEDS_POD),
    [NODE_PHASE_OUTDATED] = BIT(OUTDATED),
    [NODE_PHASE_SURGING] = BIT(OUTDATED) | BIT(SURGING),
    [NODE_PHASE_ENDING_SURGE] = BIT(SURGING),
};

static const NodeCounterSet BY_READINESS[READINESS_COUNT] = {
    [READINESS_CREATED] = BIT(CURRENT),
    [READINESS_READY] = BIT(CURRENT) | BIT(READY),
    [READINESS_AVAILABLE] = BIT(CURRENT) | BIT(READY) | BIT(AVAILABLE),
};

static const NodeCounterSet BY_UPDATED_POD[UPDATED_POD_STATUS_COUNT] = {
    [UPDATED_POD_EXISTS] = BIT(UPDATED_POD),
    [UPDATED_POD_FAILING] = BIT(UPDATED_POD) | BIT(UPDATED_POD_FAILING),
};

static const NodeCounterSet BY_OUTAGE[OUTAGE_LEVEL_COUNT] = {
    [OUTAGE_NONE] = BIT(READY_NODE),
    [OUTAGE_TRANSIENT] = BIT(READY_NODE) | BIT(OUTAGE),
    [OUTAGE_POD_BROKEN] = BIT(READY_NODE) | BIT(OUTAGE) | BIT(BROKEN_POD),
    [OUTAGE_PROLONGED] = BIT(READY_NODE) | BIT(OUTAGE) | BIT(BROKEN_POD) | BIT(PROLONGED_OUTAGE),
};

static const NodeCounterSet BY_CANARY_POD[CANARY_POD_STATUS_COUNT] = {
    [CANARY_POD_NODE_LOST] = BIT(CANARY_UNREADY) | BIT(CANARY_LOST),
    [CANARY_POD_UNREADY] = BIT(CANARY_UNREADY),
    [CANARY_POD_READY] = BIT(CANARY_READY),
    [CANARY_POD_AVAILABLE] = BIT(CANARY_READY) | BIT(CANARY_AVAILABLE),
    [CANARY_POD_STABLE] = BIT(CANARY_READY) | BIT(CANARY_AVAILABLE) | BIT(CANARY_STABLE),
};

NodeCounterSet counters_from_classification(const NodeClassification *node)
{
    return BY_PHASE[node->phase] | BY_READINESS[node->readiness] | BY_UPDATED_POD[node->updated_pod] |
           BY_OUTAGE[node->outage] | BY_CANARY_POD[node->canary_pod_status] |
           BIT_IF(node->unavailable_cause != UNAVAILABLE_NONE, UNAVAILABLE) |
           BIT_IF(node->unavailable_cause == UNAVAILABLE_POD_STUCK, STUCK) |
           BIT_IF(node->record_status == RECORD_OBSOLETE, OBSOLETE_RECORD) | BIT_IF(node->is_eligible, ELIGIBLE) |
           BIT_IF(node->is_canary_eligible, CANARY_ELIGIBLE) | BIT_IF(node->is_ignored, IGNORED) |
           BIT_IF(node->is_unschedulable, UNSCHEDULABLE) | BIT_IF(node->has_old_revision_pod, OLD_REVISION) |
           BIT_IF(node->has_superseded_overrides, SUPERSEDED_OVERRIDES) |
           BIT_IF(node->has_canary_failure, CANARY_FAILING) | BIT_IF(node->is_canary_broken, CANARY_BROKEN) |
           BIT_IF(node->has_pending_write, PENDING_WRITE) | BIT_IF(node->has_rejected_write, REJECTED_WRITE) |
           BIT_IF(node->has_ineffective_write, INEFFECTIVE_WRITE) |
           BIT_IF(node->is_blocked_by_daemonset, BLOCKED_BY_DAEMONSET) |
           BIT_IF(node->is_replacing_unavailable_pod, REPLACING_UNAVAILABLE_POD) |
           BIT_IF(node->needs_failure_record, NEEDS_FAILURE_RECORD);
}
