#include "strategy/canary/selection_request.h"

static bool are_names_equal(const GPtrArray *a, const GPtrArray *b)
{
    return a->len == b->len && (a->len == 0 || memcmp(a->pdata, b->pdata, a->len * sizeof(Atom)) == 0);
}

bool selection_request_revalidate(SelectionRequest *request, const ReconcileContext *context,
                                  const SelectionInput *input)
{
    /* The job holds references, so neither address can have been reused. */
    if (request->job && request->job->input.placement == input->placement &&
        request->job->input.constraints == input->constraints &&
        are_names_equal(request->canary_nodes, context->nodes->canary_nodes))
        return true;
    selection_request_reset(request);
    return false;
}

void selection_request_start(SelectionRequest *request, ReconcileContext *context, const SelectionInput *input)
{
    selection_request_reset(request);
    request->job = selection_job_new(input);
    request->canary_nodes = g_ptr_array_ref(context->nodes->canary_nodes);
    request->node_generation = context->nodes->node_generation;
    int64_t max_inline_cost = context->config->max_inline_selection_cost;
    request->is_asynchronous = max_inline_cost && selection_estimate_cost(input) > max_inline_cost;
    if (!request->is_asynchronous) {
        selection_job_run(request->job);
        return;
    }
    Action *action = context_add_action(context, ACTION_SELECT_NODES, RESOURCE_EDS, NULL);
    action->selection_job = selection_job_ref(request->job);
    request->request_id = action->request_id;
}

/* `node` is the record that the job selected. */
static bool is_still_selectable(const Selection *selection, const NodeTable *nodes, const Node *node)
{
    const NodeState *state = node_table_find(nodes, node->name);
    if (!state || !state->node)
        return false;
    if (state->node == node)
        return true;
    if (selection_is_retained(selection, node))
        return assignment_get_canary_node_status(&nodes->assignment, state->node) != CANARY_NODE_LOST;
    return selection_is_candidate(selection, state->node);
}

GPtrArray *selection_request_list_selected_nodes(const SelectionRequest *request, const ReconcileContext *context,
                                                 bool *is_partial)
{
    const Selection *selection = request->job->result;
    GPtrArray *names = node_names_new();
    for (guint i = 0; i < selection->selected_nodes->len; i++) {
        const Node *node = selection->selected_nodes->pdata[i];
        if (is_still_selectable(selection, context->nodes, node))
            g_ptr_array_add(names, (void *)atom_ref(node->name));
    }
    *is_partial = names->len < selection->selected_nodes->len;
    return names;
}

void selection_request_handle_response(SelectionRequest *request, const Action *action)
{
    if (action->request_id != request->request_id)
        return;
    request->request_id = 0;
    if (!request->job->result) /* the caller did not run the job */
        selection_request_reset(request);
}

void selection_request_reset(SelectionRequest *request)
{
    if (request->job)
        selection_job_cancel(request->job);
    g_clear_pointer(&request->job, selection_job_unref);
    g_clear_pointer(&request->canary_nodes, g_ptr_array_unref);
    request->request_id = 0;
}
