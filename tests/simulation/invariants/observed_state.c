#include "tests/simulation/invariants/checker.h"

#include <string.h>

NodeMask get_canary_node_mask(Simulator *sim, const json_t *eds)
{
    NodeMask mask = 0;
    const json_t *nodes = eds_status_get_canary_nodes(eds);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        mask |= sim_node_get_mask(api_find_node(sim, json_string_value(json_array_get(nodes, i))));
    return mask;
}

int parse_step_index(const char *progress)
{
    const char *field = progress ? strstr(progress, "\"step\":") : NULL;
    return field ? (int)g_ascii_strtoll(strchr(field, ':') + 1, NULL, 10) : 0;
}

bool has_failed_condition(const json_t *ers)
{
    return condition_is_true(object_get_condition(ers, "Canary-Failed"));
}

const char *get_ready_reason(const json_t *eds)
{
    return field_get_string(object_get_condition(eds, "Ready"), "reason") ?: "";
}

SimErs *find_current_ers(const Simulator *sim)
{
    return api_find_ers_by_release(sim, spec_get_release(sim->eds.actual));
}

static const SimStrategy *get_eds_strategy(const Simulator *sim, const json_t *eds)
{
    return sim->strategy_history->pdata[object_get_generation(eds) - 1];
}

void observed_rollout_refresh(Simulator *sim)
{
    const json_t *eds = sim->eds.observed;
    if (!sim->objects_changed)
        return;
    sim->objects_changed = false;
    ObservedRollout observed = {
        get_eds_strategy(sim, eds),
        api_find_observed_ers(sim, field_get_string(field_get(eds, "status"), "activeReplicaSet")),
        api_find_observed_ers(sim, eds_status_get_canary_name(eds)),
        .template_release = spec_get_release(eds),
        .has_override = object_get_annotation(eds, ANNOTATION_RESUME) ||
                        object_get_annotation(eds, ANNOTATION_CANARY_RETRY) ||
                        object_annotation_is_true(eds, ANNOTATION_CANARY_UNPAUSED),
        .resume = object_annotation_is_true(eds, ANNOTATION_RESUME),
        .paused = object_annotation_is_true(eds, ANNOTATION_ROLLING_UPDATE_PAUSED),
        .frozen = object_annotation_is_true(eds, ANNOTATION_FROZEN)};
    if (observed.canary) {
        observed.canary_node_mask = get_canary_node_mask(sim, eds);
        observed.step_index =
            parse_step_index(object_get_annotation(observed.canary->object.observed, ANNOTATION_CANARY_PROGRESS));
        observed.step_index = CLAMP(observed.step_index, 0, MAX(0, observed.strategy->step_count - 1));
    }
    sim->checker->observed = observed;
}

bool is_canary_node(const ObservedRollout *observed, const SimNode *node)
{
    return observed->canary_node_mask & sim_node_get_mask(node);
}

const SimErs *get_desired_ers(const ObservedRollout *observed, const SimNode *node)
{
    return is_canary_node(observed, node) ? observed->canary : observed->active;
}

SimEligibility get_eligibility(const Simulator *sim, const SimNode *node, const SimErs *ers)
{
    return sim_node_get_eligibility(sim, &node->observed, ers->release);
}

int resolve_limit(Simulator *sim, IntOrPercent count)
{
    if (!count.is_percent)
        return count.value;
    const ObservedRollout *observed = &sim->checker->observed;
    int eligible_count = 0;
    for_each_node (sim, node)
        eligible_count += get_eligibility(sim, node, observed->active) == ELIGIBILITY_CREATE ||
                          (observed->canary && get_eligibility(sim, node, observed->canary) == ELIGIBILITY_CREATE);
    return MAX(spec_resolve_count(count, eligible_count), 1);
}

bool is_node_healthy(const SimNode *node)
{
    return node->observed.exists && node->observed.ready && !node->observed.under_pressure;
}

bool is_pod_managed(const SimPod *pod)
{
    return pod->observed.exists && (pod->observed.orphaned || pod->owner->object.observed);
}

bool is_pod_live(const SimPod *pod)
{
    return is_pod_managed(pod) && !pod->observed.deleted_at && pod->observed.phase != POD_FAILED &&
           !pod->deletion_count;
}

Duration get_max_ready_duration(const Simulator *sim, const SimPod *pod)
{
    Time ready_since = time_truncate_to_seconds(pod->observed.ready_since);
    if (ready_since <= sim->checker->controller_started_at)
        ready_since = MIN(ready_since, MAX(pod->observed.ready_changed_at, pod->created_at));
    return sim->now - ready_since;
}

bool is_pod_possibly_available(const Simulator *sim, const SimPod *pod)
{
    return is_pod_live(pod) && pod->observed.ready &&
           get_max_ready_duration(sim, pod) >= sim->checker->observed.strategy->min_ready_seconds * SECOND;
}

bool is_pod_certainly_available(const Simulator *sim, const SimPod *pod)
{
    Duration min_duration = MAX(sim->checker->observed.strategy->min_ready_seconds,
                                pod->observed.restart_count ? DEFAULT_NO_RESTARTS_SECONDS : 0) *
                            SECOND;
    return is_pod_live(pod) && pod->observed.ready && sim->now >= pod->ready_observed_at + min_duration;
}

const SimPod *find_live_pod(const SimNode *node, const SimErs *ers)
{
    const SimPod *best = NULL;
    for_each_item (node->pods, SimPod, pod)
        if (pod->release == ers->release && is_pod_live(pod) && !(best && best->observed.ready))
            best = pod;
    return best;
}

bool has_available_pod(const Simulator *sim, const SimNode *node, const SimPod *excluded_pod)
{
    for_each_item (node->pods, SimPod, pod)
        if (pod != excluded_pod && is_pod_possibly_available(sim, pod))
            return true;
    return false;
}

int get_tolerated_count(const SimStrategy *strategy, int node_count)
{
    return CLAMP(node_count - 1, 0, strategy->tolerance);
}

int get_max_canary_size(const Simulator *sim, int step_index)
{
    const SimStrategy *strategy = sim->checker->observed.strategy;
    return MAX(spec_resolve_count(strategy->steps[step_index].replicas, sim->node_count),
               strategy->arch_coverage ? COVERAGE_MAX_REPLICAS : 0);
}

bool is_canary_blocked(const Simulator *sim)
{
    const json_t *ers = sim->checker->observed.canary->object.observed;
    bool unpaused = object_annotation_is_true(sim->eds.observed, ANNOTATION_CANARY_UNPAUSED);
    return has_failed_condition(ers) || object_annotation_is_true(sim->eds.observed, ANNOTATION_CANARY_PAUSED) ||
           (!unpaused && condition_is_true(object_get_condition(ers, "Canary-Paused")));
}
