/* The result of classifying one node: its phase, its effect on the budget, and its next operation.
 * docs/architecture.md has the state diagram. */
#pragma once

#include "strategy/revision/revision.h"

/* Which budget limits the operations on a node. */
typedef enum {
    BUDGET_ROLLING_UPDATE,
    BUDGET_CANARY,
    BUDGET_ROLLBACK,       /* from a failed, halted or unpromoted revision */
    BUDGET_UNHEALTHY_NODE, /* the node was not Ready, or under pressure, before the update reached it */
    BUDGET_CLASS_COUNT,
} BudgetClass;

/* A node is in exactly one phase. A new pod is up to date with the revision assigned to the node; an old pod is not. */
typedef enum {
    NODE_PHASE_NO_POD_NEEDED,
    NODE_PHASE_NEEDS_POD,
    NODE_PHASE_AWAITING_POD, /* a creation is in flight, or a terminating or finished pod is still there */
    NODE_PHASE_STARTING,     /* the new pod is not available */
    NODE_PHASE_UPDATED,
    NODE_PHASE_OUTDATED,     /* the old pod is to be replaced or deleted */
    NODE_PHASE_SURGING,      /* the same, and a surge pod exists or is being created */
    NODE_PHASE_ENDING_SURGE, /* two pods may still run, because the watch has not shown the effect of a write */
    NODE_PHASE_SKIPPED,      /* the old pod stays: the node is unreachable, or admits no new pod */
    NODE_PHASE_COUNT,
} NodeUpdatePhase;

/* Why a node counts against its budget. */
typedef enum {
    UNAVAILABLE_NONE,
    UNAVAILABLE_NO_AVAILABLE_POD,
    UNAVAILABLE_POD_STUCK,            /* the same, and its pod has been unscheduled or terminating for too long */
    UNAVAILABLE_POD_MODIFIED,         /* the pod that the controller created no longer matches its revision */
    UNAVAILABLE_NODE_DEGRADED,        /* it is less healthy than before the update reached it */
    UNAVAILABLE_DISRUPTED_INELIGIBLE, /* it stopped being eligible after the update reached it */
    UNAVAILABLE_DELETION_UNCONFIRMED, /* a deletion of its available pod may have taken effect */
    UNAVAILABLE_CAUSE_COUNT,
} UnavailableCause;

/* In this and the next three enums, each value after the first includes the ones before it, unless noted. */
typedef enum {
    READINESS_NO_POD,
    READINESS_CREATED,
    READINESS_READY,
    READINESS_AVAILABLE,
    READINESS_COUNT
} PodReadiness;

/* Of the pod that the active revision's current update has placed on the node, for the circuit breaker. */
typedef enum { UPDATED_POD_NONE, UPDATED_POD_EXISTS, UPDATED_POD_FAILING, UPDATED_POD_STATUS_COUNT } UpdatedPodStatus;

/* Of a Ready node that is eligible for the active revision. */
typedef enum {
    OUTAGE_NOT_APPLICABLE,
    OUTAGE_NONE,
    OUTAGE_TRANSIENT,  /* it has no available pod */
    OUTAGE_POD_BROKEN, /* its pod has restarted, has failed, or cannot be scheduled or started */
    OUTAGE_PROLONGED,  /* it has had no available pod for progressDeadline */
    OUTAGE_LEVEL_COUNT,
} OutageLevel;

typedef enum {
    CANARY_POD_NOT_SELECTED,
    CANARY_POD_NODE_LOST, /* this and the next are unready, and are not included in the later values */
    CANARY_POD_UNREADY,
    CANARY_POD_READY,
    CANARY_POD_AVAILABLE,
    CANARY_POD_STABLE, /* Ready without interruption for noRestartsDuration, or for the step's duration if shorter */
    CANARY_POD_STATUS_COUNT,
} CanaryPodStatus;

/* Of the node's DisruptionRecord. */
typedef enum {
    RECORD_NONE,
    RECORD_RESERVED, /* the replacement has not started */
    RECORD_ACTIVE,
    RECORD_OBSOLETE,
} RecordStatus;

/* What it would indicate if the node were deleted other than gracefully. */
typedef enum { LOSS_IGNORED, LOSS_OF_OUTDATED_NODE, LOSS_OF_UPDATED_NODE } LossKind;

typedef enum {
    NODE_OP_NONE,
    NODE_OP_WAIT, /* for a write, a backoff or a pod; blocks the later topology domains */
    NODE_OP_ADOPT_POD,
    NODE_OP_RELABEL_POD,
    NODE_OP_DELETE_POD_WITHOUT_NODE,
    NODE_OP_CLEAN_UP_POD, /* a duplicate, a finished pod, or one that its node no longer admits */

    /* The budget and the rate limits apply from here on. */
    NODE_OP_CREATE_POD,
    NODE_OP_CREATE_POD_ON_NEW_NODE, /* exempt from slow start */
    NODE_OP_REPLACE_FAILED_POD,     /* an unavailable pod of a failed revision, or one to roll back */
    NODE_OP_REPLACE_UNAVAILABLE_POD,
    NODE_OP_CREATE_SURGE_POD,
    NODE_OP_DELETE_SURGED_POD,   /* the old pod, after the surge pod has become available */
    NODE_OP_REPLACE_POD,         /* deletes an available pod first */
    NODE_OP_DELETE_EXCLUDED_POD, /* the assigned revision excludes the node */
    NODE_OP_COUNT,
} NodeOperationType;

typedef struct {
    NodeOperationType type;
    bool replaces_pod;     /* the node has no new pod yet, so a creation is part of the update */
    const Pod *target_pod; /* to delete or patch; NULL for a creation */
    Revision *revision;    /* of the pod to create, or the owner of the pod to adopt */
} NodeOperation;

/* Returns true for the operations that need a persisted DisruptionRecord. */
static inline bool node_operation_disrupts(NodeOperationType type)
{
    return type == NODE_OP_REPLACE_FAILED_POD || type == NODE_OP_REPLACE_UNAVAILABLE_POD ||
           type == NODE_OP_CREATE_SURGE_POD || type == NODE_OP_REPLACE_POD;
}

/* Its pods are borrowed from the NodeState, and stay valid until that is next marked dirty. */
typedef struct {
    BudgetClass budget_class : 8;
    NodeUpdatePhase phase : 8;
    UnavailableCause unavailable_cause : 8;
    PodReadiness readiness : 8;          /* of its best pod, for the EDS's status */
    PodReadiness revision_readiness : 8; /* of the pod that `counted_revision` counts */
    UpdatedPodStatus updated_pod : 8;
    OutageLevel outage : 8;
    RecordStatus record_status : 8;
    LossKind loss_kind : 8;
    CanaryPodStatus canary_pod_status : 8;

    /* Fields that are independent of the phase. */
    bool is_eligible : 1, is_canary_eligible : 1; /* for the active and for the canary revision */
    bool is_ignored : 1;                          /* counts in status.ignoredUnresponsiveNodes */
    bool is_unschedulable : 1;
    bool has_old_revision_pod : 1;     /* its old pod differs by more than resource overrides */
    bool has_superseded_overrides : 1; /* the current update created its old pod, with overrides that have changed */
    bool has_canary_failure : 1;       /* `canary_pod` has restarted, has failed or cannot start */
    bool is_canary_broken : 1;         /* it has lost its old pod, and the canary's is not Ready or was rejected */
    bool has_pending_write : 1, has_rejected_write : 1;
    bool has_ineffective_write : 1; /* admission or another controller has undone the last write */
    bool is_retry : 1;              /* the budget already counts `operation`, so it has priority in its queue */
    bool is_blocked_by_daemonset : 1;
    bool is_replacing_unavailable_pod : 1; /* and its new pod is not yet available */
    bool needs_failure_record : 1;         /* see DISRUPTION_NODE_FAILURE */
    bool has_newest_pod : 1; /* an available pod of the canary revision, or of the active one if there is no canary */

    NodeOperation operation;
    Revision *counted_revision; /* whose status counts the node's pod, or NULL */
    const Pod *canary_pod;      /* running or failed, or NULL */
    Atom topology_domain;
    Time expires_at; /* when the classification expires without an event, or 0 */
} NodeClassification;
