/* Invariant: a release harms a bounded number of nodes.
 *
 * The bound is checked each time that the controller gives a release to one more node that has a working pod: the
 * release's defect must have shown on fewer nodes than the spec allows. The total harm is therefore at most that
 * limit, plus the nodes that already had the release when the limit was reached. */
#include "tests/simulation/invariants/checker.h"

bool is_defect_visible(const Simulator *sim, const SimPod *pod, Duration window)
{
    if (!pod || !pod->observed.shows_defect)
        return false;
    const Release *release = &sim->releases[pod->release];
    Duration reporting_delay = release->defect == DEFECT_REBOOTS_NODE ? REBOOT_DURATION : 0;
    Duration ready_period = release->delay_seconds * SECOND + reporting_delay + 2 * SECOND;
    /* A pod seems Ready for longer than `ready_period` if the watch is delayed, or its node is partitioned. */
    return !pod->observed.ready || (ready_period < window && get_max_ready_duration(sim, pod) <= ready_period);
}

void reset_harm(InvariantChecker *checker, Time resumed_at)
{
    checker->harm_reset_at = resumed_at;
    checker->halted_ers = NULL;
    checker->killed_node_mask = checker->harmed_canary_mask = 0;
}

/* Returns true if a user or an autoscaler, and not the release, is why `node` leaves the rollout. */
static bool is_withdrawn(const Simulator *sim, const SimNode *node, const SimErs *ers)
{
    SimNodeState state = node->observed;
    state.exists = true;
    state.has_unready_taint = false;
    return node->is_removed_gracefully || state.cordoned ||
           sim_node_get_eligibility(sim, &state, ers->release) != ELIGIBILITY_CREATE;
}

void record_canary_harm(Simulator *sim)
{
    InvariantChecker *checker = sim->checker;
    const SimErs *canary = checker->observed.canary;
    if (!canary || sim->releases[canary->release].defect != DEFECT_KILLS_NODE)
        return;
    for_each_node (sim, node)
        if (is_canary_node(&checker->observed, node) && node->killed_by == &sim->releases[canary->release] &&
            node->observed.unreachable && !is_withdrawn(sim, node, canary))
            checker->harmed_canary_mask |= sim_node_get_mask(node);
}

void record_node_deletion(Simulator *sim, const SimNode *node)
{
    InvariantChecker *checker = sim->checker;
    const SimErs *active = checker->observed.active;
    if (!active || node->observed.ready)
        return;
    const SimErs *ers = get_desired_ers(&checker->observed, node);
    if (is_withdrawn(sim, node, ers) || !find_live_pod(node, ers))
        return;
    if (ers != active) {
        checker->lost_unready_node = true;
        checker->lost_bake_duration = checker->baked_duration;
    } else if (node->killed_by == &sim->releases[active->release] && !active->was_complete &&
               find_live_pod(node, ers)->created_at >= checker->harm_reset_at) {
        checker->killed_node_mask |= sim_node_get_mask(node);
    }
}

void check_canary_harm(Simulator *sim)
{
    const InvariantChecker *checker = sim->checker;
    const ObservedRollout *observed = &checker->observed;
    int lost_count = 0;
    for_each_node (sim, node)
        lost_count += (checker->harmed_canary_mask & sim_node_get_mask(node)) && !node->observed.exists;
    int size = get_max_canary_size(sim, observed->step_index);
    int limit = checker->missed_node_events ? MAX(2, size) : 1 + get_tolerated_count(observed->strategy, size);
    if (lost_count > limit)
        simulator_fail(sim, "harm: selected another canary node after the release killed %d (limit %d)", lost_count,
                       limit);
}

/* Returns the number of nodes on which the defect of the active release is visible. Joining nodes and degraded nodes
 * are outside the budget. */
static int count_broken_nodes(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    Duration min_ready_duration = observed->strategy->min_ready_seconds * SECOND;
    Duration no_restarts_duration = spec_get_no_restarts_duration(observed->strategy);
    int broken_count = 0;
    for_each_node (sim, node) {
        const SimPod *pod = find_live_pod(node, observed->active);
        if (!pod || !node->observed.exists || pod->is_first_on_node || node->was_degraded ||
            is_canary_node(observed, node) || is_withdrawn(sim, node, observed->active))
            continue;
        if (!observed->strategy->max_surge.value && has_available_pod(sim, node, pod))
            continue; /* an edit has ended the surge, and the node keeps its old pod */
        /* After completion the circuit breaker is disarmed, and a node that becomes eligible starts a new update. So
         * does `resume`. */
        if ((observed->active->was_complete || sim->checker->was_resumed) && !node->observed.ready)
            continue;
        bool crashes = pod->observed.restart_count && sim->releases[pod->release].defect != DEFECT_FLAPS;
        broken_count += is_defect_visible(sim, pod, MAX(min_ready_duration, crashes ? no_restarts_duration : 0));
    }
    return broken_count;
}

/* Returns the number of nodes that were lost without having the active release. */
static int count_unrelated_losses(Simulator *sim)
{
    const Release *release = &sim->releases[sim->checker->observed.active->release];
    int lost_count = 0;
    for_each_node (sim, node)
        lost_count += !node->observed.exists && !node->is_removed_gracefully && node->killed_by != release;
    return lost_count;
}

void check_rolling_update_harm(Simulator *sim, const SimNode *node)
{
    const InvariantChecker *checker = sim->checker;
    const SimStrategy *strategy = checker->observed.strategy;
    int release = checker->observed.active->release;
    if (!sim->releases[release].defect)
        return;
    int broken_count = count_broken_nodes(sim);
    int broken_limit = resolve_limit(sim, strategy->max_unavailable) + resolve_limit(sim, strategy->max_surge) +
                       strategy->max_scheduler_failures;
    if (broken_count >= broken_limit)
        simulator_fail(sim, "harm: gave release %d to node %s after it broke %d nodes (limit %d)", release, node->name,
                       broken_count, broken_limit);
    int killed_count = __builtin_popcountll(checker->killed_node_mask);
    int killed_limit = MAX(MIN_LOST_NODE_LIMIT, strategy->tolerance);
    if (killed_count > killed_limit && !count_unrelated_losses(sim))
        simulator_fail(sim, "harm: gave release %d to node %s after it killed %d nodes (limit %d)", release, node->name,
                       killed_count, killed_limit);
}
