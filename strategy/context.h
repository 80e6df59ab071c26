/* What every stage of one reconcile receives. A stage keeps its in-memory state in a struct of its own, and changes an
 * EDS or ERS only through its desired state. reconcile/reconcile.c runs the stages. */
#pragma once

#include "strategy/nodes/node_table.h"
#include "strategy/reasons.h"
#include "strategy/revision/roles.h"
#include "strategy/rollout.h"

typedef enum {
    STAGE_CONTINUE,
    STAGE_PERSIST, /* the desired state must be persisted first; the stage continues in a later reconcile */
    STAGE_BLOCKED, /* it waits for a response, a timer or a user */
} StageResult;

typedef struct {
    const RolloutConfig *config;
    const ReconcileInput *input;
    Time now;
    Eds *eds;
    NodeTable *nodes;
    RoleAssignment roles;

    GPtrArray *actions;
    unsigned *last_request_id;
    ReconcileResult result;
    const char *error, *error_reason; /* the first error that blocks the rollout, and its WAIT_* reason; borrowed */
} ReconcileContext;

/* Appends a new action to `actions`, and returns it. */
Action *context_add_action(ReconcileContext *context, ActionVerb verb, ActionResource resource, const char *name);

/* Returns true if `time` has been reached. Otherwise requests a reconcile at `time`. */
bool context_has_reached(ReconcileContext *context, Time time);

/* Returns true if another action can be sent. Otherwise requests a reconcile when one can. */
bool context_has_capacity(ReconcileContext *context);

/* Returns true if `request` is not in flight and its backoff has ended. */
bool context_is_request_due(ReconcileContext *context, const PendingRequest *request);

/* Keeps the first error. Ignores a NULL `error`. */
void context_report_error(ReconcileContext *context, const char *reason, const char *error);

static inline size_t context_get_step_index(const ReconcileContext *context)
{
    return eds_get_step_index(context->eds, context->roles.desired.canary);
}

/* Requires a canary. */
static inline const Step *context_get_step(const ReconcileContext *context)
{
    return &context->eds->strategy->canary->steps[context_get_step_index(context)];
}

static inline bool context_is_canary_paused(const ReconcileContext *context)
{
    return roles_is_canary_paused(context->eds, context->roles.desired.canary);
}
