#include "tests/simulation/scenarios/random_scenario.h"

#include "tests/simulation/invariants/checker.h"
#include "tests/simulation/scenarios/generators.h"
#include "tests/simulation/scenarios/operations.h"

static void generate_options(Simulator *sim)
{
    SimulatorOptions *options = &sim->options;
    options->binding = random_bool(sim, 80) ? BIND_BY_AFFINITY : BIND_BY_NODE_NAME;
    options->revert_failed_template = random_bool(sim, 10);
    options->node_controller = true;
    options->auto_repair = random_bool(sim, 50);
    options->pods_fail_on_sigterm = random_bool(sim, 15);
    options->admission_selects_pool = random_bool(sim, 4);
    options->max_request_count = random_bool(sim, 10) ? 2 : 64;
    options->consistency_interval = random_bool(sim, 10) ? 1 : 16;
}

/* A bad release should stop early, so its cluster can be larger at the same cost. */
static int generate_node_count(Simulator *sim, Defect defect)
{
    if (random_bool(sim, 1))
        return random_int(sim, 12, 24);
    return random_bool(sim, defect ? 50 : 5) ? random_int(sim, 5, 9) : random_int(sim, 2, 4);
}

/* Creates the nodes and installs release 1, without faults or rate limits. Release 2 is the first to be tested. */
static void set_up_cluster(Simulator *sim)
{
    generate_options(sim);
    sim->releases[1] = generate_release(sim);
    sim->releases[1].defect = DEFECT_NONE;
    sim->releases[1].tolerates_unready_nodes = random_bool(sim, 50);
    sim->releases[2] = generate_release(sim);
    sim->release_count = 2;
    bool has_clock_skew = random_bool(sim, 20);
    for (int remaining = generate_node_count(sim, sim->releases[2].defect); remaining > 0; remaining--) {
        SimNode *node = sim_node_add(sim, generate_node(sim));
        node->clock_skew = has_clock_skew ? select_random_value(sim, -120, -120, 120) * SECOND : 0;
    }
    sim->promotion_confirmed = random_bool(sim, 50);
    sim->strategy = (SimStrategy){.max_unavailable = {1}, .history_limit = 5};
    api_apply_eds(sim, 1);
    controller_process_start(sim);
    simulator_run(sim, random_bool(sim, 90) ? HOUR : random_int(sim, 0, 3000) * MILLISECOND);
    sim->strategy = generate_strategy(sim);
}

/* Selects a canary node half of the time: there are few of them, and most failure modes involve one. */
static SimNode *select_target_node(Simulator *sim)
{
    const json_t *canary_nodes = eds_status_get_canary_nodes(sim->eds.actual);
    if (json_array_size(canary_nodes) && random_bool(sim, 50))
        return api_find_node(sim, json_string_value(json_array_get(
                                      canary_nodes, random_int(sim, 0, (int)json_array_size(canary_nodes) - 1))));
    return &sim->nodes[random_int(sim, 0, sim->node_count - 1)];
}

/* Advances by a random duration or by a random number of steps. Stepping puts an operation between two consecutive
 * messages, which a random duration rarely does. */
static void advance_random_time(Simulator *sim)
{
    if (random_bool(sim, 50)) {
        simulator_run(sim, random_int(sim, 1, select_random_value(sim, 2000, 15000, 60000)) * MILLISECOND);
        return;
    }
    Time deadline = sim->now + MINUTE;
    for (int remaining = random_int(sim, 0, 15); remaining > 0 && simulator_step(sim, deadline);)
        remaining--;
}

static void record_disturbance(Simulator *sim)
{
    Disturbances *disturbances = &sim->checker->disturbances;
    disturbances->started_at = disturbances->started_at ?: sim->now;
    disturbances->ended_at = sim->now;
}

/* With the default bake time, operations must also reach the end of the canary and the rolling update. */
static void advance_to_promotion(Simulator *sim)
{
    const SimErs *active = sim->checker->stored_active;
    Time deadline = sim->now + (DEFAULT_BAKE_SECONDS + 60) * SECOND;
    while (sim->checker->stored_active == active && simulator_step(sim, deadline))
        continue;
}

static void run_random_operations(Simulator *sim)
{
    bool includes_user_operations = random_bool(sim, 50);
    if (random_bool(sim, 30))
        advance_to_promotion(sim);
    record_disturbance(sim);
    sim->fault_percent = random_bool(sim, 60) ? 0 : select_random_value(sim, 5, 5, 25);
    sim->max_latency = random_bool(sim, 70) ? 0 : select_random_value(sim, 20, 500, 3000) * MILLISECOND;
    const Operation *operation = NULL;
    for (int remaining = random_bool(sim, 97) ? random_int(sim, 1, 5) : random_int(sim, 6, 25);
         remaining > 0 && !sim->failure; remaining--) {
        advance_random_time(sim);
        check_no_missed_requeue(sim);
        operation =
            operation && random_bool(sim, 15) ? operation : operation_select_random(sim, includes_user_operations);
        SimNode *node = select_target_node(sim);
        if (node->actual.exists)
            operation_run(sim, operation->name, node);
    }
    advance_random_time(sim);
    simulator_trace(sim, "fault injection stops");
    sim->fault_percent = 0;
    sim->max_latency = 0;
    sim->admission_strips_annotations = false;
}

static void repair_node(Simulator *sim, SimNode *node)
{
    SimNodeState *state = &node->actual;
    if (!state->exists || node->is_removed_gracefully)
        return;
    bool is_excluded = state->admin_taint || (!state->in_pool && node->created_pod_count);
    if (state->under_pressure || state->cordoned || (is_excluded && sim->checker->disturbances.relabel_count)) {
        state->under_pressure = state->cordoned = false;
        state->admin_taint = ADMIN_TAINT_NONE;
        state->in_pool |= node->created_pod_count > 0;
        sim_node_notify(sim, node);
    }
    node->fits_one_pod = false;
    if (node->machine_state != MACHINE_STOPPED)
        sim_node_resume(sim, node);
    operation_find("unblock-termination")->apply(sim, node);
}

/* Ends every disturbance that does not end by itself, and removes the user's pauses. */
static void end_disturbances(Simulator *sim)
{
    simulator_trace(sim, "disturbances end");
    record_disturbance(sim);
    sim->provider_unavailable = false;
    if (object_annotation_is_true(sim->eds.actual, ANNOTATION_FROZEN))
        operation_run(sim, "toggle-freeze", NULL);
    if (object_annotation_is_true(sim->eds.actual, ANNOTATION_ROLLING_UPDATE_PAUSED))
        operation_run(sim, "toggle-pause", NULL);
    if (object_annotation_is_true(sim->eds.actual, ANNOTATION_CANARY_PAUSED))
        operation_run(sim, "unpause-canary", NULL);
    if (sim->strategy.malformed)
        operation_run(sim, "toggle-malformed-spec", NULL);
    for_each_node (sim, node)
        repair_node(sim, node);
}

/* Returns true if any node was deleted. */
static bool delete_killed_nodes(Simulator *sim)
{
    bool deleted = false;
    for_each_node (sim, node) {
        deleted |= node->killed_by && node->actual.exists;
        if (node->killed_by)
            sim_node_delete(sim, node);
    }
    return deleted;
}

/* Checks every outcome. A node that a release killed cannot recover, so it is deleted first. */
static void check_outcomes(Simulator *sim)
{
    do {
        run_until_idle(sim);
        check_settled_status(sim);
    } while (!sim->failure && delete_killed_nodes(sim));
    for_each_node (sim, node)
        if (node->killed_by && (node->killed_by != &sim->releases[spec_get_release(sim->eds.actual)]))
            record_disturbance(sim);
    if (sim->failure)
        return;
    check_nodes_recovered(sim);
    check_clean_release(sim);
}

static bool has_broken_node(Simulator *sim)
{
    for_each_node (sim, node)
        if (node->actual.exists && node->pods->len && !has_working_pod(node))
            return true;
    return false;
}

/* Applies a clean release that selects every node. If it stops for a valid cause, it must complete after the user's
 * commands. */
static void check_fix(Simulator *sim)
{
    sim->promotion_confirmed = true;
    sim->releases[0] =
        (Release){.tolerates_admin_taint = true, .tolerates_unready_nodes = sim->releases[1].tolerates_unready_nodes};
    sim->checker->disturbances = (Disturbances){0};
    api_apply_eds(sim, 0);
    check_outcomes(sim);
    for (const char *const *name = NAMES("validate", "resume"); *name && !sim->failure && !is_rollout_complete(sim);
         name++) {
        api_apply_eds(sim, 0); /* --revert-failed-template may have changed the template */
        operation_run(sim, *name, NULL);
        check_outcomes(sim);
    }
    if (!is_rollout_complete(sim))
        simulator_fail(sim, "completion: the fix is incomplete after validate and resume (reason %s)",
                       get_ready_reason(sim->eds.actual));
}

void random_scenario_run(Simulator *sim)
{
    set_up_cluster(sim);
    api_apply_eds(sim, 2);
    if (random_bool(sim, 85)) {
        run_random_operations(sim);
        if (random_bool(sim, 15)) {
            run_until_idle(sim);
            check_settled_status(sim);
            check_no_writes_at_rest(sim);
        }
        end_disturbances(sim);
    }
    check_outcomes(sim);
    check_no_writes_at_rest(sim);
    if (!sim->failure && has_broken_node(sim) && random_bool(sim, 50)) {
        operation_run(sim, "abort", NULL);
        check_outcomes(sim);
    }
    if (!sim->failure && random_bool(sim, has_broken_node(sim) ? 50 : 3))
        check_fix(sim);
}
