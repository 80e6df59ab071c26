#include "strategy/action.h"

static void clear_api_request(ApiRequest *request)
{
    g_free(request->name);
    json_decref(request->body);
    g_bytes_unref(request->rendered_body);
    atom_unref(request->node);
    g_free(request->target_key);
    json_decref(request->object_before);
    json_decref(request->object_after);
}

void action_free(Action *action)
{
    if (action->verb == ACTION_LIST_AFFINITY)
        affinity_query_free(action->affinity_query);
    else if (action->verb == ACTION_CHECK_GATE)
        gate_check_free(action->gate_check);
    else if (action->verb == ACTION_SELECT_NODES)
        selection_job_unref(action->selection_job);
    else
        clear_api_request(&action->api);
    g_free(action);
}

bool response_complete_request(const ActionResponse *response, PendingRequest *request, const char *operation, Time now)
{
    if (response_is_success(response)) {
        pending_request_reset(request);
        return true;
    }
    bool is_persistent = response_is_rejection(response) || response_is_repeated_server_error(response, request);
    g_autofree char *error = is_persistent ? g_strdup_printf("Cannot %s: %s", operation, response->message) : NULL;
    pending_request_record_failure(request, error, now);
    return false;
}
