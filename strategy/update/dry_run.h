/* No pod is deleted for a replacement that the API server would reject. Before the first such deletion, a pod of the
 * new revision is created with dryRun. Each distinct set of resource overrides has its own dry run. Its response
 * also shows the node selector that admission adds to the revision's pods. */
#pragma once

#include "strategy/context.h"

typedef struct {
    GHashTable *by_key;             /* the revision's uid and the overrides key, to the state of that dry run */
    GHashTable *admitted_selectors; /* revision uid to the Labels that are still to be persisted */
    bool has_refreshed_admission;   /* since the controller started */
} DryRuns;

typedef enum {
    DRY_RUN_PASSED,
    DRY_RUN_PENDING,
    DRY_RUN_NODE_REQUEUED, /* it failed for this node's overrides, and other nodes can proceed */
} DryRunResult;

void dry_runs_init(DryRuns *dry_runs);
void dry_runs_clear(DryRuns *dry_runs);

/* Returns the result for the pod that the node's operation creates, and starts a dry run if one is due. */
DryRunResult dry_runs_check(DryRuns *dry_runs, ReconcileContext *context, NodeState *state);

/* For a revision's first pod: pending until a dry run has any result. */
DryRunResult dry_runs_probe_admission(DryRuns *dry_runs, ReconcileContext *context, NodeState *state);

/* Once after a start, checks whether admission still adds the node selector that the active revision has persisted. */
void dry_runs_refresh_admission(DryRuns *dry_runs, ReconcileContext *context);

void dry_runs_handle_response(DryRuns *dry_runs, const Eds *eds, const Action *action, const ActionResponse *response,
                              Time now);

/* Copies the node selectors from the responses into the revisions' desired state. */
void dry_runs_record_admitted_selectors(DryRuns *dry_runs, const Eds *eds);

void dry_runs_invalidate_all(DryRuns *dry_runs);

/* Call after a pod was rejected. The dry runs that failed keep their backoff. */
void dry_runs_invalidate_passed(DryRuns *dry_runs);
