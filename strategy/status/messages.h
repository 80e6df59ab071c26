/* The message of the Ready, Reconciling and Stalled conditions. It contains nothing that changes with time alone,
 * because each change costs a write. */
#pragma once

#include "strategy/analysis/scheduler.h"
#include "strategy/nodes/wait_cause.h"

typedef enum { BLOCKED_BY_NOTHING, BLOCKED_BY_ERROR, BLOCKED_BY_DAEMONSET, BLOCKED_BY_SURGE } BlockedReason;

/* Everything is borrowed. */
typedef struct {
    RolloutPhase phase;
    BlockedReason blocked_reason;
    const char *error, *pause_reason;
    GateStatus pending_gate;
    NodeCounter awaited_nodes;
    const WaitCause *cause; /* for one of `awaited_nodes` */
} PhaseDetails;

/* The caller frees the result. */
GString *messages_format_phase(const ReconcileContext *context, const PhaseDetails *details);
