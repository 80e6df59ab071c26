/* Invariants: every live node ends with a working pod, and a clean release completes with no command. */
#include "strategy/reasons.h"
#include "tests/simulation/invariants/checker.h"

/* How long a disturbance can affect a pod after its operation: a partition, then a restart backoff or an image pull. */
#define DISTURBANCE_TAIL (4 * MINUTE)

bool has_working_pod(const SimNode *node)
{
    for_each_item (node->pods, SimPod, pod)
        if (pod->actual.exists && pod->actual.ready && !pod->actual.deleted_at && !pod->symptom_count)
            return true;
    return false;
}

static bool is_defective(const Simulator *sim, int release)
{
    return sim->releases[release].defect != DEFECT_NONE && sim->releases[release].defect != DEFECT_FAILS_METRICS;
}

/* Returns true if every revision that a halt could return to is clean, and can run on `node`. */
static bool has_clean_previous_revision(const Simulator *sim, const SimNode *node)
{
    bool found = false;
    for_each_item (sim->replica_sets, SimErs, ers) {
        if (ers == sim->checker->observed.active || !ers->was_promoted || !ers->object.actual ||
            has_failed_condition(ers->object.actual))
            continue;
        if (is_defective(sim, ers->release) || ers->was_halted || get_eligibility(sim, node, ers) != ELIGIBILITY_CREATE)
            return false;
        found = true;
    }
    return found;
}

static int count_broken_canary_nodes(Simulator *sim)
{
    int broken_count = 0;
    for_each_node (sim, node)
        broken_count += is_canary_node(&sim->checker->observed, node) && !has_working_pod(node);
    return broken_count;
}

/* Returns true if `node` may stay without a working pod until a user runs `abort` or applies a fix. */
static bool needs_user_action(Simulator *sim, const SimNode *node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    if (is_canary_node(observed, node) && is_defective(sim, observed->canary->release) &&
        (observed->strategy->no_auto_fail ||
         count_broken_canary_nodes(sim) <=
             get_tolerated_count(observed->strategy, __builtin_popcountll(observed->canary_node_mask))))
        return true;
    if (has_failed_condition(observed->active->object.actual))
        return true; /* a user has failed the only revision that nodes could return to */
    if (sim->checker->halted_ers == observed->active)
        return !has_clean_previous_revision(sim, node);
    return is_defective(sim, observed->active->release);
}

void check_nodes_recovered(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    if (!observed->active)
        return;
    for_each_node (sim, node)
        if (get_eligibility(sim, node, observed->active) == ELIGIBILITY_CREATE &&
            get_eligibility(sim, node, get_desired_ers(observed, node)) == ELIGIBILITY_CREATE &&
            !has_working_pod(node) && !needs_user_action(sim, node))
            simulator_fail(sim, "recovery: node %s has no working pod (reason %s)", node->name,
                           get_ready_reason(sim->eds.actual));
}

bool is_rollout_complete(Simulator *sim)
{
    const SimErs *current_ers = find_current_ers(sim);
    if (!current_ers || !condition_is_true(object_get_condition(sim->eds.actual, "Ready")))
        return false;
    for_each_node (sim, node)
        if (get_eligibility(sim, node, current_ers) == ELIGIBILITY_CREATE &&
            !(find_live_pod(node, current_ers) && has_working_pod(node) && node->pods->len == 1))
            return false;
    return true;
}

/* Returns the number of nodes that were removed other than gracefully after being selected or updated for `ers`. */
static int count_lost_nodes(Simulator *sim, const SimErs *ers)
{
    NodeMask mask = ers->canary_node_mask | sim->checker->updated_node_masks[ers->release];
    int lost_count = 0;
    for_each_node (sim, node)
        lost_count +=
            !node->actual.exists &&
            (!node->is_removed_gracefully || node->had_unready_pod_at_removal || sim->checker->missed_node_events) &&
            (node->killed_by || sim->checker->disruptions[node->index].deleted_pod || (mask & sim_node_get_mask(node)));
    return lost_count;
}

/* Returns the number of nodes that have left the canary of `ers`, other than by a graceful removal. */
static int count_replaced_canary_nodes(Simulator *sim, const SimErs *ers)
{
    NodeMask mask = ers->canary_node_mask & ~sim->checker->observed.canary_node_mask;
    int replaced_count = 0;
    for_each_node (sim, node)
        replaced_count += (mask & sim_node_get_mask(node)) && !node->is_removed_gracefully;
    return replaced_count;
}

static bool has_canary_candidate(Simulator *sim, const SimErs *ers)
{
    for_each_node (sim, node)
        if (get_eligibility(sim, node, ers) == ELIGIBILITY_CREATE && !node->actual.cordoned && is_node_healthy(node) &&
            (node->actual.has_canary_label || !sim->checker->observed.strategy->node_selector))
            return true;
    return false;
}

static bool was_disturbed_for(const Simulator *sim, Duration duration)
{
    const Disturbances *disturbances = &sim->checker->disturbances;
    return disturbances->started_at && disturbances->ended_at + DISTURBANCE_TAIL - disturbances->started_at >= duration;
}

/* Returns true if the spec or the scenario's disturbances allow the clean release of `ers` to stop with `reason`. */
static bool has_stop_cause(Simulator *sim, const SimErs *ers, const char *reason)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const Disturbances *disturbances = &sim->checker->disturbances;
    const SimStrategy *strategy = observed->strategy;
    bool had_long_outage = false;
    bool had_timeout = false;
    bool had_slow_start_limit = false;
    for_each_item (sim->strategy_history, SimStrategy, applied) {
        had_long_outage |= was_disturbed_for(sim, spec_get_progress_deadline(applied));
        had_timeout |= applied->canary_timeout != 0;
        had_slow_start_limit |= applied->max_slow_start_duration != 0;
    }
    int lost_count = count_lost_nodes(sim, ers);
    if (g_str_equal(reason, REASON_AWAITING_APPROVAL))
        return true; /* check_settled_status checks that the spec asks for approval */
    if (g_str_equal(reason, REASON_HALTED))
        return lost_count > MIN_LOST_NODE_LIMIT || had_long_outage ||
               disturbances->container_failure_count > AUTO_FAIL_MAX_RESTARTS;
    if (g_str_equal(reason, REASON_CANARY_FAILED)) {
        const char *cause = field_get_string(object_get_condition(ers->object.actual, "Canary-Failed"), "reason");
        return g_str_equal(cause, "ManuallyFailed") || had_long_outage || had_timeout ||
               disturbances->container_failure_count > AUTO_FAIL_MAX_RESTARTS;
    }
    if (g_str_equal(reason, REASON_PAUSED))
        return lost_count + disturbances->relabel_count > (strategy->arch_coverage ? 0 : 1) ||
               count_replaced_canary_nodes(sim, ers) > MIN_LOST_NODE_LIMIT ||
               disturbances->container_failure_count > AUTO_PAUSE_MAX_RESTARTS ||
               (had_slow_start_limit && disturbances->started_at);
    if (!observed->active)
        return true; /* check_settled_status checks why no revision can be active */
                     /* The error of a rejected active revision takes the place of AwaitingApproval. */
    if (observed->canary && sim->releases[observed->active->release].defect == DEFECT_REJECTED &&
        (strategy->manual_validation || strategy->confirmation_gate ||
         strategy->steps[observed->step_index].pause == SIM_PAUSE_INDEFINITE))
        return true;
    if (observed->canary)
        return !has_canary_candidate(sim, ers);
    /* With maxUnavailable 0, a node cannot be updated if the old pod and the new pod have the same host port. */
    return sim->releases[ers->release].host_port && !strategy->max_unavailable.value;
}

void check_clean_release(Simulator *sim)
{
    int release = spec_get_release(sim->eds.actual);
    if (sim->failure || sim->releases[release].defect || is_rollout_complete(sim))
        return;
    const SimErs *ers = find_current_ers(sim);
    const char *reason = get_ready_reason(sim->eds.actual);
    if (!ers || !has_stop_cause(sim, ers, reason))
        simulator_fail(sim, "completion: clean release %d has stopped without a cause (reason %s)", release, reason);
}
