/* Implements SimulatorHooks: records the history that the invariants need, and runs the checks for each action. */
#include "tests/simulation/invariants/checker.h"

#include <string.h>

static void handle_controller_start(Simulator *sim)
{
    InvariantChecker *checker = sim->checker;
    checker->controller_started_at = sim->now;
    checker->deletion_count = 0; /* the controller does not persist its rate limit */
    checker->missed_node_events = checker->missed_node_events || sim->reconcile_count > 0;
    checker->lost_unready_node = false;
}

static void handle_node_observed(Simulator *sim, const SimNode *node, const SimNodeState *state)
{
    if (node->record && !state->exists)
        record_node_deletion(sim, node);
}

/* The EDS's conditions do not show a halt during the canary of a fix. */
static bool is_halted(const json_t *ers)
{
    return strstr(object_get_annotation(ers, ANNOTATION_UPDATE_PROGRESS) ?: "", "\"halted\":") != NULL;
}

static void prepare_reconcile(Simulator *sim)
{
    InvariantChecker *checker = sim->checker;
    ObservedRollout previous = checker->observed;
    observed_rollout_refresh(sim);
    const ObservedRollout *observed = &checker->observed;
    if (observed->has_override || observed->strategy != previous.strategy)
        checker->harmed_canary_mask = 0;
    if (observed->active != previous.active || observed->resume)
        reset_harm(checker, observed->resume ? sim->now : 0);
    /* The halt is latched here, so that the checker notices if the controller ends it without a command. */
    if (observed->active && !observed->resume && is_halted(observed->active->object.observed))
        checker->halted_ers = observed->active;
    for_each_node (sim, node)
        node->had_available_pod = node->had_available_pod || (observed->strategy && has_available_pod(sim, node, NULL));
    update_disruptions(sim);
    record_canary_harm(sim);
    record_bake_time(sim);
}

static void finish_reconcile(Simulator *sim)
{
    suspend_bake_time(sim);
    if (sim->reconcile_count % sim->options.consistency_interval == 0)
        check_incremental_consistency(sim);
}

static void check_eds_status(Simulator *sim, const json_t *status)
{
    const char *name = field_get_string(status, "activeReplicaSet");
    const SimErs *activated = api_find_observed_ers(sim, name) ?: api_find_ers(sim, name);
    const json_t *canary = field_get(status, "canary");
    if (activated)
        check_activation(sim, activated);
    if (field_get(canary, "nodes"))
        check_canary_nodes(sim, canary);
    check_status_patch(sim, status);
}

static void check_action(Simulator *sim, const Action *action, const SimPod *target_pod)
{
    if (!is_api_request(action))
        return;
    const ObservedRollout *observed = &sim->checker->observed;
    const SimObject *target = api_find_target_object(sim, action);
    /* The API server will reject a write with an outdated resourceVersion. */
    if (target && object_get_resource_version(action->api.body) &&
        object_get_resource_version(action->api.body) != object_get_resource_version(target->actual))
        return;
    if (target_pod) {
        check_pod_deletion(sim, target_pod);
    } else if (action->verb == ACTION_CREATE && action->resource == RESOURCE_POD) {
        check_pod_creation(sim, action);
    } else if (action->verb == ACTION_PATCH_STATUS && action->resource == RESOURCE_EDS) {
        check_eds_status(sim, field_get(action->api.body, "status"));
    } else if (action->verb == ACTION_PATCH && observed->canary &&
               g_str_equal(action->api.name, observed->canary->name)) {
        int step_index = parse_step_index(object_get_annotation(action->api.body, ANNOTATION_CANARY_PROGRESS));
        if (step_index >
            parse_step_index(object_get_annotation(observed->canary->object.observed, ANNOTATION_CANARY_PROGRESS)))
            check_step_end(sim);
    }
}

static void record_gate_result(Simulator *sim, GateKind kind, Time started_at, GateOutcome outcome)
{
    simulator_trace(sim, "  gate check of kind %d has outcome %d", kind, outcome);
    if (started_at >= sim->checker->checks[kind].started_at)
        sim->checker->checks[kind] = (ObservedCheck){started_at, outcome};
}

static void reset_step_state(InvariantChecker *checker)
{
    reset_bake_time(checker);
    checker->harmed_canary_mask = 0;
}

/* The status refers to an ERS by name, so a recreated ERS has its previous role immediately. */
static void record_roles(Simulator *sim)
{
    const json_t *eds = sim->eds.actual;
    SimErs *active = api_find_ers(sim, field_get_string(field_get(eds, "status"), "activeReplicaSet"));
    SimErs *canary = api_find_ers(sim, eds_status_get_canary_name(eds));
    if (active && active != sim->checker->stored_active) {
        active->activated_at = sim->now;
        active->was_promoted = true;
    }
    sim->checker->stored_active = active;
    if (canary)
        canary->canary_node_mask |= get_canary_node_mask(sim, eds);
}

static void handle_eds_stored(Simulator *sim, const json_t *previous, const json_t *current)
{
    InvariantChecker *checker = sim->checker;
    const char *canary_name = eds_status_get_canary_name(current);
    /* The controller may not have observed a cleared status. */
    if (canary_name && g_strcmp0(eds_status_get_canary_name(previous), canary_name) != 0)
        reset_step_state(checker);
    checker->was_resumed |= object_get_annotation(current, ANNOTATION_RESUME) != NULL;
    if (checker->stored_active && field_get(previous, "status") != field_get(current, "status"))
        checker->stored_active->was_complete |= g_str_equal(get_ready_reason(current), "Complete");
}

static void handle_pod_created(Simulator *sim, const SimPod *pod)
{
    sim->checker->updated_node_masks[pod->release] |= sim_node_get_mask(pod->node);
    check_stored_pod(sim, pod);
    check_creation_rate(sim, pod);
}

static void handle_object_stored(Simulator *sim, const SimObject *stored, const json_t *previous)
{
    const json_t *current = stored->actual;
    if (stored == &sim->eds || !previous)
        record_roles(sim);
    if (stored == &sim->eds) {
        handle_eds_stored(sim, previous, current);
        return;
    }
    SimErs *ers = api_find_ers(sim, object_get_name(current));
    ers->was_halted |= is_halted(current);
    if (g_strcmp0(eds_status_get_canary_name(sim->eds.actual), ers->name) != 0)
        return;
    const char *progress = object_get_annotation(current, ANNOTATION_CANARY_PROGRESS);
    if (!previous ||
        parse_step_index(progress) != parse_step_index(object_get_annotation(previous, ANNOTATION_CANARY_PROGRESS)))
        reset_step_state(sim->checker);
}

Simulator *checker_create_simulator(uint64_t seed, bool trace_enabled)
{
    static const SimulatorHooks hooks = {
        .on_controller_start = handle_controller_start,
        .on_node_observed = handle_node_observed,
        .before_reconcile = prepare_reconcile,
        .after_reconcile = finish_reconcile,
        .on_action = check_action,
        .on_gate_result = record_gate_result,
        .on_object_stored = handle_object_stored,
        .on_pod_created = handle_pod_created,
        .before_ers_deletion = check_ers_deletion,
    };
    return simulator_new(seed, trace_enabled, &hooks, g_new0(InvariantChecker, 1));
}
