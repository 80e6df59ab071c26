/* Decides when the canary nodes are selected, and replaces lost ones within the loss limit. selector/ computes each
 * selection. Each function with a context requires a canary. */
#pragma once

#include "strategy/canary/policy.h"
#include "strategy/canary/selection_request.h"

typedef struct {
    SelectionRequest request;
    PendingRequest affinity_request;
    AffinitySnapshot *affinity_snapshot; /* or NULL */
    Time affinity_listed_at;             /* 0 if the selection needs no snapshot */
    Time selected_at;                    /* 0 if there has been no selection under the current spec */
    unsigned node_generation;            /* the node table's, at `selected_at` */
    unsigned checked_labels_generation;  /* the node table's, when the nodes last satisfied the anti-affinity policy */
} NodeSelection;

/* Returns STAGE_CONTINUE if the persisted canary nodes are final for now, so that the step can advance. */
StageResult node_selection_run(NodeSelection *selection, ReconcileContext *context);

CanaryPosition node_selection_get_position(const ReconcileContext *context);
bool node_selection_exceeds_loss_limit(const ReconcileContext *context);

/* Takes ownership of the response's snapshot. */
void node_selection_handle_response(NodeSelection *selection, const Action *action, const ActionResponse *response,
                                    Time now);

/* Discards the snapshot, and any query or selection in flight. Call for a new step or spec, and as the destructor. */
void node_selection_reset_requests(NodeSelection *selection);
