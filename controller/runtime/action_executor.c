#include "controller/runtime/action_executor.h"

#include "controller/log.h"
#include "controller/runtime/clock.h"
#include "model/api_constants.h"
#include "model/json_fields.h"
#include "model/packed_template.h"

/* Reference-counted, because a request can outlive its EDS. */
struct ActionExecutor {
    const Services *services;
    AffinityLister *affinity_lister;
    ControllerStats *stats;
    const RolloutHandle *eds; /* NULL after action_executor_destroy */
};

typedef struct {
    ActionExecutor *executor;
    Action *action;
} PendingAction;

static const struct {
    KubeVerb verb;
    const char *subresource, *query;
    const char *success_prefix, *failure_prefix; /* of the log message; the resource's `log_name` follows */
    LogLevel success_level;
} VERBS[] = {
    [ACTION_GET] = {KUBE_GET, NULL, NULL, "Read", "Cannot read", LOG_DEBUG},
    [ACTION_CREATE] = {KUBE_POST, NULL, NULL, "Created", "Cannot create", LOG_INFO},
    [ACTION_DRY_RUN] = {KUBE_POST, NULL, "dryRun=All", "Dry run succeeded for", "Dry run failed for", LOG_DEBUG},
    [ACTION_PATCH] = {KUBE_MERGE_PATCH, NULL, NULL, "Patched", "Cannot patch", LOG_DEBUG},
    [ACTION_PATCH_STATUS] = {KUBE_MERGE_PATCH, "status", NULL, "Updated status of", "Cannot update status of",
                             LOG_DEBUG},
    [ACTION_ADOPT] = {KUBE_MERGE_PATCH, NULL, NULL, "Adopted", "Cannot adopt", LOG_INFO},
    [ACTION_DELETE] = {KUBE_DELETE, NULL, NULL, "Deleted", "Cannot delete", LOG_INFO},
};

static const struct {
    const KubeResource *resource;
    const char *kind, *log_name;
} RESOURCES[] = {
    [RESOURCE_EDS] = {&KUBE_EDS, KIND_EDS, KIND_EDS},
    [RESOURCE_ERS] = {&KUBE_ERS, KIND_ERS, KIND_ERS},
    [RESOURCE_POD] = {&KUBE_PODS, "Pod", "pod"},
};

ActionExecutor *action_executor_create(const Services *services, AffinityLister *affinity_lister,
                                       ControllerStats *stats, const RolloutHandle *eds)
{
    ActionExecutor *executor = g_rc_box_new(ActionExecutor);
    *executor = (ActionExecutor){services, affinity_lister, stats, eds};
    return executor;
}

void action_executor_destroy(ActionExecutor *executor)
{
    executor->eds = NULL;
    g_rc_box_release(executor);
}

static void complete_action(PendingAction *pending, const ActionResponse *response)
{
    const RolloutHandle *eds = pending->executor->eds;
    if (eds) {
        rollout_handle_response(eds->rollout, pending->action, response, clock_get_time());
        work_item_enqueue(eds->work_item);
    } else if (pending->action->verb == ACTION_LIST_AFFINITY) {
        affinity_snapshot_free(response->affinity_snapshot);
    }
    g_rc_box_release(pending->executor);
    action_free(pending->action);
    g_free(pending);
}

static void log_response(const RolloutHandle *eds, const Action *action, const KubeResponse *response)
{
    bool succeeded = kube_response_is_success(response);
    /* HTTP 404 and 409 are expected, because the informers lag behind the API server. */
    LogLevel failure_level = response->code == 404 || response->code == 409 ? LOG_DEBUG : LOG_WARN;
    LogLevel level = succeeded ? VERBS[action->verb].success_level : failure_level;
    if (!log_is_enabled(level))
        return;
    const char *prefix = succeeded ? VERBS[action->verb].success_prefix : VERBS[action->verb].failure_prefix;
    g_autofree char *message = g_strconcat(prefix, " ", RESOURCES[action->resource].log_name, NULL);
    log_message(level, message, "namespace", eds->namespace, "eds", eds->name, "kind", RESOURCES[action->resource].kind,
                "name", action->api.name, "node", action->resource == RESOURCE_POD ? action->api.node : NULL, "reason",
                action->api.reason, "error", succeeded ? NULL : response->message);
}

static void count_pod_write(ControllerStats *stats, const Action *action, const KubeResponse *response)
{
    if (action->resource != RESOURCE_POD || !kube_response_is_success(response))
        return;
    stats->created_pod_count += action->verb == ACTION_CREATE;
    stats->deleted_pod_count += action->verb == ACTION_DELETE;
}

static void handle_api_response(void *data, const KubeResponse *response)
{
    PendingAction *pending = data;
    const ActionExecutor *executor = pending->executor;
    if (executor->eds) {
        log_response(executor->eds, pending->action, response);
        count_pod_write(executor->stats, pending->action, response);
    }
    if (pending->action->resource == RESOURCE_ERS) /* the rollout can keep this object in place of the informer's */
        spec_pack_template(field_get(response->object, "spec"));
    complete_action(pending, &(ActionResponse){response->code, response->message,
                                               .api = {response->resource_version, response->object}});
}

static void handle_affinity_response(void *data, const KubeResponse *response, AffinitySnapshot *snapshot)
{
    complete_action(data, &(ActionResponse){response->code, response->message, .affinity_snapshot = snapshot});
}

static void handle_gate_result(void *data, GateResult result)
{
    complete_action(data, &(ActionResponse){.gate_result = result});
}

static void run_selection(void *data)
{
    selection_job_run(((const PendingAction *)data)->action->selection_job);
}

static void handle_selection_end(void *data)
{
    complete_action(data, &(ActionResponse){0});
}

static bool is_request_current(void *data)
{
    const PendingAction *pending = data;
    const RolloutHandle *eds = pending->executor->eds;
    return eds && rollout_is_request_current(eds->rollout, pending->action);
}

static void send_api_request(PendingAction *pending)
{
    const Action *action = pending->action;
    bool needs_object = action->verb == ACTION_GET || action->verb == ACTION_DRY_RUN ||
                        (action->verb == ACTION_CREATE && action->resource == RESOURCE_ERS);
    const char *query = VERBS[action->verb].query;
    g_autofree char *strict_query = action->api.strict ? g_strjoin("&", "fieldValidation=Strict", query, NULL) : NULL;
    KubeRequest request = {
        .verb = VERBS[action->verb].verb,
        .resource = RESOURCES[action->resource].resource,
        .namespace = pending->executor->eds->namespace,
        .name = VERBS[action->verb].verb == KUBE_POST ? NULL : action->api.name,
        .subresource = VERBS[action->verb].subresource,
        .query = strict_query ?: query,
        .body = action->api.body,
        .raw_body = action->api.rendered_body,
        .strategic = action->verb == ACTION_ADOPT,
        .metadata_only = !needs_object,
        .timeout = action->api.timeout,
    };
    kube_client_send(pending->executor->services->client, &request, handle_api_response, pending);
}

void action_executor_execute(ActionExecutor *executor, Action *action)
{
    PendingAction *pending = g_new(PendingAction, 1);
    *pending = (PendingAction){g_rc_box_acquire(executor), action};
    if (action->verb == ACTION_CHECK_GATE)
        provider_client_start_check(executor->services->provider_client, action->gate_check, is_request_current,
                                    handle_gate_result, pending);
    else if (action->verb == ACTION_LIST_AFFINITY)
        affinity_lister_start(executor->affinity_lister, action->affinity_query, is_request_current,
                              handle_affinity_response, pending);
    else if (action->verb == ACTION_SELECT_NODES)
        job_pool_submit(executor->services->job_pool, executor->eds->namespace,
                        &(JobHandler){run_selection, is_request_current, handle_selection_end, pending});
    else
        send_api_request(pending);
}
