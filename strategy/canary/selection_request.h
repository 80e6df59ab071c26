/* Computes a canary selection: inline if it is small, and otherwise through an ACTION_SELECT_NODES. */
#pragma once

#include "strategy/context.h"

typedef struct {
    unsigned request_id;      /* not 0 while the action is in flight */
    bool is_asynchronous;     /* `job` was passed to an action */
    SelectionJob *job;        /* or NULL */
    GPtrArray *canary_nodes;  /* the persisted names when `job` was created */
    unsigned node_generation; /* the node table's, when `job` was created */
} SelectionRequest;

/* Returns true if `request` has a job, finished or not, for the same step and persisted canary nodes. Otherwise
 * discards its job. Reads only `placement` and `constraints` of `input`. A change of any other Node does not discard
 * it, because a job would then never be used in a cluster with constant churn. */
bool selection_request_revalidate(SelectionRequest *request, const ReconcileContext *context,
                                  const SelectionInput *input);

/* Replaces the job with one for a snapshot of `input`. */
void selection_request_start(SelectionRequest *request, ReconcileContext *context, const SelectionInput *input);

static inline bool selection_request_is_in_flight(const SelectionRequest *request)
{
    return request->request_id != 0;
}

/* For a finished job. Returns the names of the selected nodes, without those that have since been deleted, or would no
 * longer be selected. Sets `*is_partial` if it omits any. */
GPtrArray *selection_request_list_selected_nodes(const SelectionRequest *request, const ReconcileContext *context,
                                                 bool *is_partial);

void selection_request_handle_response(SelectionRequest *request, const Action *action);

/* Cancels the job, and discards the response to an action in flight. Also the destructor. */
void selection_request_reset(SelectionRequest *request);
