/* Invariant: the EDS's conditions and counters are true. */
#include "tests/simulation/invariants/checker.h"

/* Of the Ready nodes that are eligible for the active revision. */
typedef struct {
    int node_count;
    int broken_count;   /* nodes without a Ready pod */
    int updated_count;  /* nodes with a Ready pod of the active revision */
    int outdated_count; /* nodes with a pod of another release, unless they are under pressure */
} ReadyNodeCounts;

static bool has_condition(const Simulator *sim, const char *type)
{
    return condition_is_true(object_get_condition(sim->eds.actual, type));
}

static int count_live_pods(const SimNode *node)
{
    int count = 0;
    for_each_item (node->pods, SimPod, pod)
        count += is_pod_live(pod);
    return count;
}

static ReadyNodeCounts count_ready_nodes(Simulator *sim)
{
    const SimErs *active = sim->checker->observed.active;
    ReadyNodeCounts counts = {0};
    for_each_node (sim, node) {
        if (!node->observed.ready || get_eligibility(sim, node, active) != ELIGIBILITY_CREATE)
            continue;
        counts.node_count++;
        const SimPod *pod = find_live_pod(node, active);
        counts.updated_count += pod && pod->observed.ready;
        counts.broken_count += !has_available_pod(sim, node, NULL);
        counts.outdated_count += is_node_healthy(node) && count_live_pods(node) > (pod != NULL);
    }
    return counts;
}

void check_status_patch(Simulator *sim, const json_t *status)
{
    const json_t *conditions = field_get(status, "conditions");
    const json_t *desired =
        field_get(status, "desired") ?: field_get(field_get(sim->eds.observed, "status"), "desired");
    bool is_ready = false;
    for (size_t i = 0; i < json_array_size(conditions); i++)
        is_ready |= g_str_equal(field_get_string(json_array_get(conditions, i), "type"), "Ready") &&
                    condition_is_true(json_array_get(conditions, i));
    if (!is_ready || !json_integer_value(desired))
        return;
    for_each_node (sim, node)
        for_each_item (node->pods, SimPod, pod)
            if (pod->observed.exists && pod->observed.ready && pod->release == sim->checker->observed.template_release)
                return;
    simulator_fail(sim, "status: the Ready condition is True, but no pod of the template is Ready");
}

static void check_node(Simulator *sim, const SimNode *node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimErs *desired_ers = get_desired_ers(observed, node);
    const SimErs *ers_for_new_pod =
        is_canary_node(observed, node) && (is_canary_blocked(sim) || observed->strategy->malformed) ? observed->active
                                                                                                    : desired_ers;
    bool eligible = get_eligibility(sim, node, desired_ers) == ELIGIBILITY_CREATE;
    if (observed->frozen)
        return;
    if (eligible && get_eligibility(sim, node, ers_for_new_pod) == ELIGIBILITY_CREATE && !node->pods->len &&
        sim->releases[ers_for_new_pod->release].defect != DEFECT_REJECTED && !ers_for_new_pod->was_halted)
        simulator_fail(sim, "recovery: eligible node %s has no pod", node->name);
    if (count_live_pods(node) > (observed->strategy->max_surge.value || observed->strategy->malformed ? 2 : 1))
        simulator_fail(sim, "recovery: node %s has duplicate pods", node->name);
    const SimPod *pod = find_live_pod(node, desired_ers);
    if (pod && pod->hash && count_live_pods(node) == 1 && node->actual.exists &&
        pod->actual.has_canary_label != is_canary_node(observed, node))
        simulator_fail(sim, "status: the pod's canary label on node %s does not match status.canary.nodes", node->name);
}

static void check_counters(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    int desired_count = 0;
    int available_count = 0;
    for_each_node (sim, node) {
        bool is_counted =
            is_canary_node(observed, node) || get_eligibility(sim, node, observed->active) == ELIGIBILITY_CREATE;
        desired_count += is_counted;
        available_count += is_counted && node->actual.exists && has_available_pod(sim, node, NULL);
    }
    const json_t *status = field_get(sim->eds.actual, "status");
    if (json_integer_value(field_get(status, "desired")) != desired_count ||
        json_integer_value(field_get(status, "available")) != available_count)
        simulator_fail(sim, "status: expected status.available=%d and status.desired=%d", available_count,
                       desired_count);
    if (json_integer_value(field_get(status, "observedGeneration")) != object_get_generation(sim->eds.actual))
        simulator_fail(sim, "status: status.observedGeneration differs from metadata.generation");
}

/* Returns true if any node, pod or provider could prevent the rollout from progressing. */
static bool has_stall_cause(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const Release *release = &sim->releases[observed->template_release];
    bool found = sim->provider_unavailable || (observed->canary && !observed->canary_node_mask) ||
                 release->defect == DEFECT_REJECTED || release->host_port;
    for_each_node (sim, node) {
        if (!node->actual.exists)
            continue;
        bool is_selected = get_eligibility(sim, node, get_desired_ers(observed, node)) != ELIGIBILITY_NONE;
        found |= !is_node_healthy(node) || node->fits_one_pod || node->actual.admin_taint ||
                 ((is_selected || node->created_pod_count) && !has_working_pod(node));
        for_each_item (node->pods, SimPod, pod)
            found |= !pod->actual.ready || pod->stuck_terminating || !pod->hash;
    }
    return found;
}

static bool is_reason_true(Simulator *sim, const char *reason)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimErs *current_ers = find_current_ers(sim);
    ReadyNodeCounts counts = count_ready_nodes(sim);
    int max_unavailable = resolve_limit(sim, observed->strategy->max_unavailable);
    bool is_rolled_out = current_ers == observed->active && !observed->canary && !counts.outdated_count;
    if (g_str_equal(reason, "Complete"))
        return is_rolled_out && counts.broken_count <= MAX(max_unavailable, 1) &&
               (counts.broken_count < counts.node_count || !counts.node_count);
    if (g_str_equal(reason, "NoEligibleNodes"))
        return !counts.node_count;
    if (g_str_equal(reason, "NoAvailablePods"))
        return !counts.updated_count;
    if (g_str_equal(reason, "Degraded"))
        return counts.broken_count > 0;
    if (g_str_equal(reason, "Halted"))
        return observed->active->was_halted;
    if (g_str_equal(reason, "Paused"))
        return observed->canary ? is_canary_blocked(sim) : observed->paused;
    if (g_str_equal(reason, "Frozen"))
        return observed->frozen;
    if (g_str_equal(reason, "InvalidSpec"))
        return observed->strategy->malformed;
    if (g_str_equal(reason, "CanaryFailed"))
        return current_ers && has_failed_condition(current_ers->object.actual);
    if (g_str_equal(reason, "AwaitingApproval"))
        return observed->canary && (observed->strategy->manual_validation || observed->strategy->confirmation_gate ||
                                    observed->strategy->steps[observed->step_index].pause == SIM_PAUSE_INDEFINITE);
    return has_condition(sim, "Stalled") && has_stall_cause(sim);
}

/* Returns true if the status reports a ReconcileError, and the current ERS cannot replace the deleted active ERS: it
 * has failed, is a paused or restarting canary, or would replace another release's running pods. */
static bool is_blocked_without_active_revision(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimErs *current_ers = find_current_ers(sim);
    if (!current_ers || !has_condition(sim, "ReconcileError"))
        return false;
    bool other_release_running = false;
    bool restarted = false;
    for_each_item (sim->pods, SimPod, pod) {
        other_release_running |= is_pod_live(pod) && pod->observed.orphaned && pod->release != current_ers->release;
        restarted |=
            (pod->actual.restart_count || pod->actual.phase == POD_FAILED) && pod->release == current_ers->release;
    }
    /* Unpausing a canary does not approve it for all nodes. */
    bool was_paused = condition_is_true(object_get_condition(current_ers->object.actual, "Canary-Paused"));
    return has_failed_condition(current_ers->object.actual) || other_release_running ||
           (current_ers == observed->canary && (was_paused || is_canary_blocked(sim) || restarted));
}

void check_settled_status(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    if (sim->failure || (!observed->active && observed->strategy->malformed))
        return;
    if (!observed->active) {
        if (!is_blocked_without_active_revision(sim))
            simulator_fail(sim, "recovery: no revision is active");
        return;
    }
    const char *reason = get_ready_reason(sim->eds.actual);
    if (!is_reason_true(sim, reason))
        simulator_fail(sim, "status: the Ready condition's reason %s is false", reason);
    if (has_condition(sim, "Ready") != (g_str_equal(reason, "Complete") || g_str_equal(reason, "NoEligibleNodes")))
        simulator_fail(sim, "status: the Ready condition's status does not match its reason %s", reason);
    for_each_node (sim, node)
        check_node(sim, node);
    /* A rejected dry run does not show admission's nodeSelector, and a frozen or paused rollout sends none. */
    bool is_rejected = sim->releases[observed->active->release].defect == DEFECT_REJECTED ||
                       (observed->canary && sim->releases[observed->canary->release].defect == DEFECT_REJECTED);
    if (!(is_rejected || observed->frozen || observed->paused) || !sim->options.admission_selects_pool)
        check_counters(sim);
}
