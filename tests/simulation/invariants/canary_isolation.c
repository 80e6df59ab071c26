/* Invariant: an unpromoted revision runs only on canary nodes, whose number is limited. */
#include "tests/simulation/invariants/checker.h"

/* Returns true if `release` may be the previous revision that nodes get during a halt. */
static bool is_halt_fallback(const Simulator *sim, int release)
{
    const SimErs *active = sim->checker->observed.active;
    for_each_item (sim->replica_sets, SimErs, ers)
        if (ers->release == release && ers != active && ers->was_promoted && ers->object.observed &&
            !has_failed_condition(ers->object.observed))
            return active && active->was_halted;
    return false;
}

/* The controller learns of the admission's nodeSelector only from a dry run. */
static bool is_eligible_before_admission(const Simulator *sim, const SimNode *node, int release)
{
    SimNodeState state = node->observed;
    state.in_pool |= !sim->releases[release].pool_only;
    return sim_node_get_eligibility(sim, &state, release) == ELIGIBILITY_CREATE;
}

void check_pod_creation(Simulator *sim, const Action *action)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimNode *node = api_find_node(sim, action->api.node);
    int release = spec_parse_release(g_bytes_get_data(action->api.rendered_body, NULL));
    bool is_active = (observed->active && release == observed->active->release) || is_halt_fallback(sim, release);
    bool is_canary = is_canary_node(observed, node) && release == observed->canary->release;
    if (!is_active && !is_canary)
        simulator_fail(
            sim, "canary isolation: created a pod of inactive release %d on node %s, which is not a canary node for it",
            release, node->name);
    else if (!is_active && is_canary_blocked(sim))
        simulator_fail(sim, "canary isolation: created a pod of a paused or failed canary on node %s", node->name);
    else if (observed->frozen)
        simulator_fail(sim, "canary isolation: created a pod on node %s while the rollout is frozen", node->name);
    else if (!is_eligible_before_admission(sim, node, release))
        simulator_fail(sim, "canary isolation: created a pod on ineligible node %s", node->name);
    else if (!is_halt_fallback(sim, release) || is_canary)
        check_surge(sim, node);
}

/* Uses only the actual state, because the status that permits a pod must be stored before the pod is. */
void check_stored_pod(Simulator *sim, const SimPod *pod)
{
    if (!pod->owner->was_promoted && !(pod->owner->canary_node_mask & sim_node_get_mask(pod->node)))
        simulator_fail(
            sim, "canary isolation: unpromoted release %d is on node %s, which status.canary.nodes has never listed",
            pod->release, pod->node->name);
}

void check_canary_nodes(Simulator *sim, const json_t *canary)
{
    InvariantChecker *checker = sim->checker;
    const ObservedRollout *observed = &checker->observed;
    const json_t *nodes = field_get(canary, "nodes");
    bool same_canary = !field_get(canary, "replicaSet");
    bool adds_node = false;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        adds_node |= !is_canary_node(observed, api_find_node(sim, json_string_value(json_array_get(nodes, i))));
    if (!adds_node)
        return;
    int max_node_count = get_max_canary_size(sim, same_canary ? observed->step_index : 0);
    if ((int)json_array_size(nodes) > max_node_count)
        simulator_fail(sim, "canary isolation: selected %zu canary nodes (limit %d)", json_array_size(nodes),
                       max_node_count);
    if (same_canary)
        check_canary_harm(sim);
    if (same_canary && checker->lost_unready_node) {
        checker->baked_duration -= checker->lost_bake_duration;
        checker->bake_ended_at = 0;
        checker->lost_unready_node = false;
    }
}
