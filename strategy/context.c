#include "strategy/context.h"

Action *context_add_action(ReconcileContext *context, ActionVerb verb, ActionResource resource, const char *name)
{
    if (++*context->last_request_id == 0) /* 0 means that no request is in flight */
        ++*context->last_request_id;
    Action *action = g_new(Action, 1);
    *action = (Action){
        .verb = verb, .resource = resource, .api.name = g_strdup(name), .request_id = *context->last_request_id};
    g_ptr_array_add(context->actions, action);
    return action;
}

bool context_has_reached(ReconcileContext *context, Time time)
{
    if (context->now < time)
        context->result.requeue_at = MIN(context->result.requeue_at, time);
    return context->now >= time;
}

bool context_has_capacity(ReconcileContext *context)
{
    if ((int)context->actions->len >= context->input->available_request_count)
        context->result.needs_capacity = true;
    return !context->result.needs_capacity;
}

bool context_is_request_due(ReconcileContext *context, const PendingRequest *request)
{
    return !pending_request_is_in_flight(request) && context_has_reached(context, request->backoff.retry_at);
}

void context_report_error(ReconcileContext *context, const char *reason, const char *error)
{
    if (error && !context->error) {
        context->error = error;
        context->error_reason = reason;
    }
}
