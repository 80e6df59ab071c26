/* Runs reconciles as controller/resources/reconciler.c does, and sends their actions over a simulated network that
 * delays, throttles and drops requests. */
#include "model/canonical_json.h"
#include "tests/simulation/cluster/simulator.h"

#define REQUEST_TIMEOUT (5 * SECOND)
#define REQUEST_FIELDS_FORMAT "name=%s node=%s timeout=%" G_GINT64_FORMAT " %s"

typedef enum {
    FAULT_NONE,
    FAULT_THROTTLED,             /* HTTP 429 */
    FAULT_REQUEST_LOST,          /* does not reach the server */
    FAULT_RESPONSE_LOST,         /* is applied, but the controller gets a timeout */
    FAULT_APPLIED_AFTER_TIMEOUT, /* is applied shortly after REQUEST_TIMEOUT */
} RequestFault;

typedef struct {
    Action *action;
    RequestFault fault;
    SimPod *target_pod;       /* the pod to delete, or NULL */
    SimObject *target_object; /* the EDS or ERS to read, patch or delete, or NULL */
    Time sent_at;
    ActionResponse response;
    bool processed, response_delivered;
} Request;

/* Indexed by ActionVerb. */
static const char *const VERB_NAMES[] = {"read",  "create", "dry-run", "patch", "patch-status",
                                         "adopt", "delete", "survey",  "check"};

static void free_request_if_done(Simulator *sim, Request *request)
{
    if (!request->processed || !request->response_delivered)
        return;
    g_ptr_array_remove(sim->requests, request);
    if (is_api_request(request->action))
        json_decref(request->response.api.object);
    action_free(request->action);
    g_free(request);
}

static GateResult query_provider(const Simulator *sim, const Action *action)
{
    const SimErs *canary = api_find_ers(sim, eds_status_get_canary_name(sim->eds.actual));
    if (sim->provider_unavailable)
        return (GateResult){GATE_INCONCLUSIVE, "no response"};
    bool passed = action->gate_check->kind == GATE_CONFIRM_PROMOTION
                      ? sim->promotion_confirmed
                      : !canary || sim->releases[canary->release].defect != DEFECT_FAILS_METRICS;
    return (GateResult){passed ? GATE_PASSED : GATE_FAILED, "simulated result"};
}

static ActionResponse build_error_response(const Action *action, int code, const char *message)
{
    ActionResponse response = {.code = code, .message = message};
    if (action->verb == ACTION_CHECK_GATE)
        response.gate_result = (GateResult){GATE_INCONCLUSIVE, "no response"};
    return response;
}

static void process_request(Simulator *sim, Request *request)
{
    const Action *action = request->action;
    request->processed = true;
    bool dropped = request->fault == FAULT_THROTTLED || request->fault == FAULT_REQUEST_LOST;
    if (dropped) {
        request->response = build_error_response(action, request->fault == FAULT_THROTTLED ? 429 : 0, "failed");
    } else if (action->verb == ACTION_CHECK_GATE) {
        request->response = (ActionResponse){.gate_result = query_provider(sim, action)};
    } else if (action->verb == ACTION_LIST_AFFINITY) {
        request->response = (ActionResponse){200};
    } else {
        request->response = api_handle_request(sim, action);
        if (response_is_success(&request->response) && action->verb != ACTION_GET && action->verb != ACTION_DRY_RUN) {
            sim->write_count++;
            sim->last_change_at = sim->now;
        }
    }
    /* A failed deletion stops counting, except after HTTP 404 or 409 for a pod that no longer exists: those tell the
     * controller that the pod is deleted, which a dropped request does not. */
    if (request->target_pod && !response_is_success(&request->response) &&
        (dropped || request->target_pod->actual.exists))
        request->target_pod->deletion_count--;
}

static bool is_object_write(const Action *action)
{
    return (action->verb == ACTION_PATCH || action->verb == ACTION_PATCH_STATUS) && action->resource != RESOURCE_POD;
}

bool controller_process_is_persisting(const Simulator *sim)
{
    for_each_item (sim->requests, Request, request)
        if (is_object_write(request->action))
            return true;
    for_each_item (sim->replica_sets, SimErs, ers)
        if (ers->object.write_failed && ers->object.observed)
            return true;
    return sim->eds.write_failed;
}

static void deliver_request(Simulator *sim, const SimEvent *event)
{
    process_request(sim, event->target);
    free_request_if_done(sim, event->target);
}

static void deliver_response(Simulator *sim, const SimEvent *event)
{
    Request *request = event->target;
    const Action *action = request->action;
    ActionResponse response = request->response;
    if (request->fault >= FAULT_RESPONSE_LOST)
        response = build_error_response(action, random_bool(sim, 50) ? 504 : 0, "timed out");
    if (!response_is_success(&response) && action->verb != ACTION_CHECK_GATE)
        simulator_trace(sim, "  request %u failed with status %d", action->request_id, response.code);
    if (is_api_request(action) && response.api.object && action->resource != RESOURCE_POD && action->verb != ACTION_GET)
        sim_object_observe(sim, api_find_object_by_uid(sim, object_get_uid(response.api.object)), response.api.object);
    /* An ERS that is created and deleted between two lists has no watch event: only a response shows its
     * deletion. */
    SimObject *ers = action->resource == RESOURCE_ERS ? request->target_object : NULL;
    if (ers && !ers->last_watched &&
        (response.code == 404 || (action->verb == ACTION_DELETE && response.code == 200))) {
        g_clear_pointer(&ers->observed, json_decref);
        sim->objects_changed = true;
    }
    if (action->verb == ACTION_LIST_AFFINITY && response_is_success(&response))
        response.affinity_snapshot = affinity_snapshot_new();
    if (action->verb == ACTION_CHECK_GATE)
        sim->hooks->on_gate_result(sim, action->gate_check->kind, request->sent_at, response.gate_result.outcome);
    if (is_object_write(action) && request->target_object)
        request->target_object->write_failed = !response_is_success(&response);
    rollout_handle_response(sim->rollout, action, &response, sim->now);
    sim->reconcile_pending = true;
    request->response_delivered = true;
    free_request_if_done(sim, request);
}

/* A status patch contains every condition. Appends only those that differ from the `observed` object's. */
static void describe_patch(GString *text, const Action *action, const json_t *observed)
{
    json_auto_t *changes = json_object();
    json_object_update(changes, field_get(field_get(action->api.body, "metadata"), "annotations"));
    json_object_update(changes, field_get(action->api.body, "status"));
    json_object_del(changes, "conditions");
    canonical_json_append(text, changes);
    g_string_replace(text, EDS_KEY(""), "", 0);
    size_t i;
    json_t *condition;
    json_array_foreach (field_get(field_get(action->api.body, "status"), "conditions"), i, condition) {
        const char *type = field_get_string(condition, "type");
        if (!json_equal(condition, object_get_condition(observed, type)))
            g_string_append_printf(text, " %s%s(%s)", condition_is_true(condition) ? "" : "!", type,
                                   field_get_string(condition, "reason") ?: "");
    }
}

static void trace_request(Simulator *sim, const Request *request)
{
    static const char *const FAULT_SUFFIXES[] = {"", " (throttled)", " (request lost)", " (response lost)",
                                                 " (applied after timeout)"};
    const Action *action = request->action;
    g_autoptr(GString) text = g_string_new(NULL);
    if (is_api_request(action)) {
        const char *name = request->target_pod ? request->target_pod->uid : action->api.name;
        g_string_append_printf(text, " %s %s", name, action->api.node ?: "");
        if (request->target_object && (action->verb == ACTION_PATCH || action->verb == ACTION_PATCH_STATUS))
            describe_patch(text, action, request->target_object->observed);
        g_string_append_printf(text, " %s", action->api.reason ?: "");
    }
    simulator_append_trace(sim, "request %u%s: %s%s", action->request_id, FAULT_SUFFIXES[request->fault],
                           VERB_NAMES[action->verb], text->str);
}

/* Removes every "message" field, so that a reworded message does not change the request log. */
static void remove_messages(json_t *value)
{
    json_object_del(value, "message");
    const char *key;
    size_t index;
    json_t *child;
    json_object_foreach (value, key, child)
        remove_messages(child);
    json_array_foreach (value, index, child)
        remove_messages(child);
}

static void log_api_request(GString *log, const Action *action)
{
    g_string_append_printf(log, REQUEST_FIELDS_FORMAT, action->api.name, action->api.node ?: "", action->api.timeout,
                           action->api.strict ? "strict " : "");
    json_auto_t *body = json_deep_copy(action->api.body);
    remove_messages(body);
    if (body)
        canonical_json_append(log, body);
    if (action->api.rendered_body) {
        g_autofree char *checksum = g_compute_checksum_for_bytes(G_CHECKSUM_MD5, action->api.rendered_body);
        g_string_append(log, checksum);
    }
}

static void log_request(const Simulator *sim, const Action *action)
{
    GString *log = sim->request_log;
    g_string_append_printf(log, "%" G_GINT64_FORMAT " %s resource=%d ", sim->now, VERB_NAMES[action->verb],
                           action->resource);
    if (is_api_request(action))
        log_api_request(log, action);
    else
        g_string_append_printf(log, REQUEST_FIELDS_FORMAT, "", "", (Duration)0,
                               action->verb == ACTION_CHECK_GATE ? action->gate_check->body : "");
    g_string_append_c(log, '\n');
}

static void send_request(Simulator *sim, Action *action)
{
    if (sim->request_log)
        log_request(sim, action);
    Request *request = g_new(Request, 1);
    RequestFault fault = random_bool(sim, sim->fault_percent)
                             ? random_int(sim, FAULT_THROTTLED, FAULT_APPLIED_AFTER_TIMEOUT)
                             : FAULT_NONE;
    fault = sim->drop_deletions && action->verb == ACTION_DELETE ? FAULT_REQUEST_LOST : fault;
    *request =
        (Request){action, fault, api_find_deletion_target(sim, action), api_find_target_object(sim, action), sim->now};
    g_ptr_array_add(sim->requests, request);
    if (sim->trace)
        trace_request(sim, request);
    sim->hooks->on_action(sim, action, request->target_pod);
    if (request->target_pod)
        request->target_pod->deletion_count++;

    Duration request_latency =
        MILLISECOND + (sim->max_latency ? random_int(sim, 0, (int)MIN(sim->max_latency, SECOND)) : 0);
    Duration response_latency =
        2 * MILLISECOND + (sim->max_latency ? random_int(sim, 0, (int)MIN(sim->max_latency, SECOND)) : 0);
    simulator_schedule(sim, fault == FAULT_APPLIED_AFTER_TIMEOUT ? REQUEST_TIMEOUT + SECOND / 2 : request_latency,
                       (SimEvent){deliver_request, request});
    simulator_schedule(sim,
                       fault == FAULT_APPLIED_AFTER_TIMEOUT || fault == FAULT_REQUEST_LOST
                           ? REQUEST_TIMEOUT
                           : request_latency + response_latency,
                       (SimEvent){deliver_response, request});
}

bool controller_process_reconcile(Simulator *sim)
{
    sim->reconcile_pending = false;
    sim->requeue_at = NEVER;
    if (!sim->rollout)
        return false;
    ReconcileInput input = {sim->now, sim->options.max_request_count, sim->watches[WATCH_PODS].delivered_version};
    for_each_item (sim->requests, Request, request)
        input.available_request_count -= !request->response_delivered;
    g_autoptr(GPtrArray) actions = g_ptr_array_new();
    sim->hooks->before_reconcile(sim);
    ReconcileResult result = rollout_reconcile(sim->rollout, &input, actions);
    sim->reconcile_count++;
    sim->requeue_at = result.requeue_at;
    if (result.requeue_at <= sim->now)
        simulator_fail(sim, "quiescence: a reconcile returned a requeue_at that is not in the future");
    bool lists_affinity = false;
    for_each_item (actions, Action, action) {
        lists_affinity |= action->verb == ACTION_LIST_AFFINITY;
        send_request(sim, action);
    }
    sim->hooks->after_reconcile(sim);
    return actions->len > 0 && !lists_affinity;
}

static bool authorize_gate(void *data, const char *namespace, const Gate *gate, GError **err)
{
    return true;
}

static void record_event(void *data, const json_t *eds, bool warning, const char *reason, const char *message)
{
    Simulator *sim = data;
    simulator_trace(sim, "  Event %s: %s", reason, message);
    if (sim->request_log)
        g_string_append_printf(sim->request_log, "%" G_GINT64_FORMAT " event %s %s\n", sim->now,
                               warning ? "Warning" : "Normal", reason);
}

void controller_process_start(Simulator *sim)
{
    if (sim->rollout)
        return;
    simulator_trace(sim, "controller starts");
    sim->config = (RolloutConfig){sim->options.binding,
                                  VALIDATION_AUTO,
                                  sim->options.revert_failed_template,
                                  .authorize_gate = authorize_gate,
                                  .record_event = record_event,
                                  .data = sim};
    sim->rollout = rollout_create(&sim->config, sim->eds.actual);
    sim->hooks->on_controller_start(sim);
    watch_list_all(sim);
}

/* Drops or applies each request in flight now, as it would end before the next leader acquires the Lease. */
void controller_process_stop(Simulator *sim)
{
    g_clear_pointer(&sim->rollout, rollout_destroy);
    for (unsigned i = sim->event_queue->len; i-- > 0;) {
        SimEventHandler *handler = g_array_index(sim->event_queue, SimEvent, i).handler;
        if (handler == deliver_request || handler == deliver_response)
            g_array_remove_index(sim->event_queue, i);
    }
    while (sim->requests->len) {
        Request *request = sim->requests->pdata[0];
        if (!request->processed) {
            request->fault = random_bool(sim, 50) ? FAULT_REQUEST_LOST : request->fault;
            process_request(sim, request);
        }
        request->response_delivered = true;
        free_request_if_done(sim, request);
    }
}
