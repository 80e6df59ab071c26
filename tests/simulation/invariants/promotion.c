/* Invariant: a step ends only after its bake time, and never with a visible defect. */
#include "tests/simulation/invariants/checker.h"

/* Returns true if all canary nodes, except up to `tolerance`, have a Ready pod that shows no defect within `window`.
 * With arch_coverage, each selected architecture needs at least one such node. */
static bool is_canary_healthy(Simulator *sim, Duration window)
{
    const ObservedRollout *observed = &sim->checker->observed;
    int selected_count = 0;
    int unhealthy_count = 0;
    bool arch_selected[2] = {false};
    bool arch_healthy[2] = {false};
    for_each_node (sim, node) {
        if (!is_canary_node(observed, node))
            continue;
        const SimPod *pod = find_live_pod(node, observed->canary);
        bool healthy = pod && pod->observed.ready && node->observed.exists && node->observed.ready &&
                       !is_defect_visible(sim, pod, window);
        selected_count++;
        unhealthy_count += !healthy;
        arch_selected[node->observed.is_arm64] |= node->observed.exists;
        arch_healthy[node->observed.is_arm64] |= healthy;
    }
    if (!selected_count)
        return observed->strategy->steps[observed->step_index].replicas.value == 0;
    return unhealthy_count <= get_tolerated_count(observed->strategy, selected_count) &&
           (!observed->strategy->arch_coverage ||
            (arch_selected[0] == arch_healthy[0] && arch_selected[1] == arch_healthy[1]));
}

void reset_bake_time(InvariantChecker *checker)
{
    checker->baked_duration = checker->baking_since = checker->bake_ended_at = 0;
    checker->lost_unready_node = false;
}

void record_bake_time(Simulator *sim)
{
    InvariantChecker *checker = sim->checker;
    const ObservedRollout *observed = &checker->observed;
    if (!observed->canary)
        return;
    bool is_ready = checker->baking_since || is_canary_healthy(sim, 0);
    checker->baked_duration += checker->baking_since ? sim->now - checker->baking_since : 0;
    Duration excess = checker->baked_duration - observed->strategy->steps[observed->step_index].pause_seconds * SECOND;
    if (!checker->bake_ended_at && excess >= 0 && is_ready)
        checker->bake_ended_at = sim->now - excess;
    checker->baking_since = is_ready ? sim->now : 0;
}

/* The controller cannot record a suspension while another write is in flight or backing off. */
void suspend_bake_time(Simulator *sim)
{
    InvariantChecker *checker = sim->checker;
    if (checker->observed.canary && checker->baking_since && !controller_process_is_persisting(sim) &&
        !is_canary_healthy(sim, 0))
        checker->baking_since = 0;
}

static int get_max_restart_count(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    int max_count = 0;
    for_each_node (sim, node) {
        const SimPod *pod =
            is_canary_node(observed, node) && node->observed.exists ? find_live_pod(node, observed->canary) : NULL;
        max_count = MAX(max_count, pod ? pod->observed.restart_count : 0);
    }
    return max_count;
}

static bool has_passed_since(const Simulator *sim, GateKind kind, Time since)
{
    return sim->checker->checks[kind].outcome == GATE_PASSED && sim->checker->checks[kind].started_at >= since;
}

/* Returns a description of the first requirement for ending the current step that is not met, or NULL. */
static const char *find_unmet_requirement(Simulator *sim)
{
    const InvariantChecker *checker = sim->checker;
    const ObservedRollout *observed = &checker->observed;
    const SimStrategy *strategy = observed->strategy;
    const SimCanaryStep *step = &strategy->steps[observed->step_index];
    bool is_last_step = observed->step_index + 1 == strategy->step_count;
    Time pause_end = checker->bake_ended_at;
    Duration window = MAX(MIN(step->pause_seconds * SECOND, spec_get_no_restarts_duration(strategy)),
                          strategy->min_ready_seconds * SECOND);
    bool unpaused = object_annotation_is_true(sim->eds.observed, ANNOTATION_CANARY_UNPAUSED);
    if (step->pause == SIM_PAUSE_INDEFINITE || (is_last_step && strategy->manual_validation))
        return "manual approval";
    if (is_canary_blocked(sim) || observed->frozen)
        return "the canary is not paused, failed or frozen";
    if (!checker->bake_ended_at)
        return "the canary has been Ready for the bake time";
    if (!is_canary_healthy(sim, window))
        return "the canary is Ready and shows no defect";
    int restart_count = checker->was_resumed ? 0 : get_max_restart_count(sim);
    if ((!strategy->no_auto_fail && restart_count > AUTO_FAIL_MAX_RESTARTS) ||
        (!strategy->no_auto_pause && !unpaused && restart_count > AUTO_PAUSE_MAX_RESTARTS))
        return "restart counts are within autoPause.maxRestarts and autoFail.maxRestarts";
    if (strategy->metric_gate && observed->canary_node_mask && !has_passed_since(sim, GATE_METRIC, pause_end))
        return "a metric check passed that started after the bake time";
    if (strategy->confirmation_gate && is_last_step && !has_passed_since(sim, GATE_CONFIRM_PROMOTION, pause_end))
        return "the confirm-promotion webhook passed after the bake time";
    return NULL;
}

void check_step_end(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    g_autofree char *step = g_strdup_printf("%s/%d", observed->canary->name, observed->step_index);
    if (g_strcmp0(object_get_annotation(sim->eds.observed, ANNOTATION_CANARY_PROMOTE), step) == 0)
        return;
    const char *requirement = find_unmet_requirement(sim);
    if (requirement)
        simulator_fail(sim, "promotion: step %s ended with an unmet requirement: %s", step, requirement);
}

static bool has_ready_non_canary_pod(Simulator *sim, const SimErs *ers)
{
    for_each_node (sim, node) {
        const SimPod *pod = find_live_pod(node, ers);
        if (pod && pod->observed.ready && !is_canary_node(&sim->checker->observed, node) &&
            get_eligibility(sim, node, ers) == ELIGIBILITY_CREATE)
            return true;
    }
    return false;
}

/* After the status is cleared or the active ERS is deleted, the controller must activate a previously promoted
 * revision that still has pods, if one exists. */
static void check_recovery(Simulator *sim, const SimErs *ers)
{
    const json_t *eds = sim->eds.observed;
    if (ers->was_promoted || !sim->checker->observed.strategy->step_count ||
        object_get_annotation(eds, ANNOTATION_CANARY_VALID))
        return;
    if (has_failed_condition(ers->object.observed) &&
        json_string_length(field_get(field_get(eds, "status"), "activeReplicaSet")))
        simulator_fail(sim, "promotion: failed ERS %s became active after the active ERS was deleted", ers->name);
    for_each_item (sim->pods, SimPod, pod) {
        const json_t *owner = pod->owner->object.observed;
        if (pod->observed.exists && !pod->observed.orphaned && object_get_annotation(owner, ANNOTATION_ACTIVE_SINCE) &&
            !has_failed_condition(owner))
            simulator_fail(sim, "promotion: unpromoted ERS %s became active after the status was cleared", ers->name);
    }
}

/* The default rollbackWindow is the most recently active revision that has neither failed nor halted. */
static bool is_in_rollback_window(const Simulator *sim, const SimErs *ers)
{
    for_each_item (sim->replica_sets, SimErs, other)
        if (other != sim->checker->observed.active && other->object.observed && other->was_complete &&
            other->activated_at > ers->activated_at && !other->was_halted &&
            !has_failed_condition(other->object.observed))
            return false;
    return !ers->was_halted;
}

static void check_canary_completed(Simulator *sim, const SimErs *ers, bool was_active)
{
    const ObservedRollout *observed = &sim->checker->observed;
    if (ers == observed->canary && observed->step_index + 1 == observed->strategy->step_count)
        check_step_end(sim);
    else if (ers == observed->canary || !was_active ||
             !(has_ready_non_canary_pod(sim, ers) || is_in_rollback_window(sim, ers)))
        simulator_fail(sim, "promotion: ERS %s became active without completing all canary steps", ers->name);
}

void check_activation(Simulator *sim, const SimErs *ers)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const json_t *eds = sim->eds.observed;
    bool matches_template = ers->release == spec_get_release(eds);
    bool was_active = ers->was_promoted && object_get_annotation(ers->object.observed, ANNOTATION_ACTIVE_SINCE);
    if (!observed->active)
        check_recovery(sim, ers);
    else if (has_failed_condition(ers->object.observed))
        simulator_fail(sim, "promotion: failed ERS %s became active", ers->name);
    else if (has_failed_condition(observed->active->object.observed) && was_active)
        return;
    else if (!matches_template || observed->strategy->malformed)
        simulator_fail(sim, "promotion: ERS %s became active, but the spec is invalid or has a different template",
                       ers->name);
    else if (observed->strategy->step_count &&
             g_strcmp0(object_get_annotation(eds, ANNOTATION_CANARY_VALID), ers->name) != 0)
        check_canary_completed(sim, ers, was_active);
}
