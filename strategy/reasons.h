/* The machine-readable strings that the controller writes to conditions, Events and status fields. Users' programs
 * depend on them. Code compares these constants, never message text. */
#pragma once

#include "model/api_constants.h"

/* Of the Ready, Reconciling and Stalled conditions. phase.c maps them to and from RolloutPhase. */
#define REASON_PROGRESSING "Progressing"
#define REASON_HOLDING "Holding"
#define REASON_BAKING "Baking"
#define REASON_AWAITING_GATES "AwaitingGates"
#define REASON_AWAITING_APPROVAL "AwaitingApproval"
#define REASON_PAUSED "Paused"
#define REASON_FROZEN "Frozen"
#define REASON_CANARY_FAILED "CanaryFailed"
#define REASON_HALTED "Halted"
#define REASON_PROGRESS_DEADLINE_EXCEEDED "ProgressDeadlineExceeded"
#define REASON_INVALID_SPEC "InvalidSpec"
#define REASON_COMPLETE "Complete"
#define REASON_NO_ELIGIBLE_NODES "NoEligibleNodes"
#define REASON_NO_AVAILABLE_PODS "NoAvailablePods"
#define REASON_DEGRADED "Degraded"

/* Of the Waiting condition: what blocks the rollout, or why a node has no available pod. */
#define WAIT_INPUT_UNREADABLE "InputUnreadable"
#define WAIT_REVISION_UNREADABLE "RevisionUnreadable"
#define WAIT_REVISION_WRITE_FAILED "RevisionWriteFailed"
#define WAIT_ACTIVE_REVISION_MISSING "ActiveRevisionMissing"
#define WAIT_AFFINITY_LIST_FAILED "AffinityListFailed"
#define WAIT_NO_CANDIDATE REASON_NO_CANDIDATE
#define WAIT_OLD_DAEMONSET "OldDaemonSet"
#define WAIT_SURGE_CONFLICT "SurgeConflict"
#define WAIT_POD_REJECTED "PodRejected"
#define WAIT_POD_MODIFIED "PodModified"
#define WAIT_POD_UNSCHEDULABLE "PodUnschedulable"
#define WAIT_POD_CANNOT_START "PodCannotStart"
#define WAIT_POD_CRASHING "PodCrashing"
#define WAIT_POD_NOT_READY "PodNotReady"
#define WAIT_POD_STARTING "PodStarting"
#define WAIT_POD_TERMINATING "PodTerminating"
#define WAIT_NODE_UNREACHABLE "NodeUnreachable"
#define WAIT_NODE_NOT_READY "NodeNotReady"
#define WAIT_NODE_UNDER_PRESSURE "NodeUnderPressure"
#define WAIT_NODE_INELIGIBLE "NodeIneligible"

/* Of the ReconcileError condition, unless it is REASON_INVALID_SPEC. */
#define REASON_BLOCKED "Blocked"

/* Of the CanaryNodesChosen condition. */
#define REASON_CHOSEN "Chosen"
#define REASON_NO_CANDIDATE "NoCandidate"

/* Of the Canary-Paused and Canary-Failed conditions, in addition to the reasons that kubelets report. */
#define REASON_UNKNOWN "Unknown"
#define REASON_CANARY_NODES_LOST "CanaryNodesLost"
#define REASON_SLOW_START_TIMEOUT_EXCEEDED "SlowStartTimeoutExceeded"
#define REASON_ANALYSIS_FAILED "AnalysisFailed"
#define REASON_RESTARTS_TIMEOUT_EXCEEDED "RestartsTimeoutExceeded"
#define REASON_TIMEOUT_EXCEEDED "TimeoutExceeded"
#define REASON_SUPERSEDED "Superseded"

/* Of Events, in addition to the reasons of the Stalled condition. */
#define EVENT_REPLICA_SET_CREATED "Create " KIND_ERS
#define EVENT_ROLLOUT_STARTED "RolloutStarted"
#define EVENT_ROLLOUT_COMPLETE "RolloutComplete"
#define EVENT_CANARY_STARTED "CanaryStarted"
#define EVENT_CANARY_STEP "CanaryStep"
#define EVENT_CANARY_NODES_CHOSEN "CanaryNodesChosen"
#define EVENT_CANARY_PAUSED "CanaryPaused"
#define EVENT_CANARY_UNPAUSED "CanaryUnpaused"
#define EVENT_CANARY_PROMOTED "CanaryPromoted"
#define EVENT_CHECK_FAILED "CheckFailed"
#define EVENT_RECONCILE_ERROR "ReconcileError"
#define EVENT_WRITE_REVERTED "WriteReverted"
#define EVENT_INVALID_NODE_ANNOTATION "InvalidNodeAnnotation"
#define EVENT_UNKNOWN_CONTAINER "UnknownContainer"
#define EVENT_SELECTOR_NOT_APPLIED "SelectorNotApplied"

/* An EDS's status.state. */
#define EDS_STATE_RUNNING "Running"
#define EDS_STATE_CANARY "Canary"
#define EDS_STATE_CANARY_PAUSED "Canary Paused"
#define EDS_STATE_CANARY_FAILED "Canary Failed"
#define EDS_STATE_ROLLING_UPDATE_PAUSED "RollingUpdate Paused"
#define EDS_STATE_FROZEN "Rollout frozen"

/* An ERS's status.status. */
#define ERS_ROLE_ACTIVE "active"
#define ERS_ROLE_CANARY "canary"
#define ERS_ROLE_CANARY_FAILED "canary-failed"
#define ERS_ROLE_UNKNOWN "unknown"

/* DataDog's message for an EDS's Canary-Failed condition, which the name of the failed ERS follows. */
#define CANARY_FAILED_MESSAGE_PREFIX "canary failed with ers: "
