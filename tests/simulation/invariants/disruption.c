/* Invariant: the controller takes working pods from at most the budget's nodes at once, and only when the spec and the
 * user's commands allow it. */
#include "tests/simulation/invariants/checker.h"

#define SCHEDULING_TIMEOUT (10 * MINUTE)

static Time get_transition_time(const SimErs *ers, const char *condition)
{
    return condition_get_transition_time(object_get_condition(ers->object.observed, condition));
}

static int get_revision_number(const SimErs *ers)
{
    return (int)g_ascii_strtoll(object_get_annotation(ers->object.observed, ANNOTATION_REVISION) ?: "", NULL, 10);
}

/* Returns true if the revision of `pod` has failed, halted or was never promoted, and the active revision is not a
 * later release. Replacing such a pod is a rollback. */
static bool is_failed_or_unpromoted(const Simulator *sim, const SimPod *pod)
{
    const SimErs *active = sim->checker->observed.active;
    const SimErs *ers = NULL;
    for_each_item (sim->replica_sets, SimErs, candidate)
        if (candidate->release == pod->release && candidate->object.observed)
            ers = candidate;
    if (!ers || ers == active)
        return false;
    if (ers->was_halted &&
        object_get_creation_time(active->object.observed) <= object_get_creation_time(ers->object.observed))
        return true;
    bool failed = has_failed_condition(ers->object.observed);
    if (!failed && object_get_annotation(ers->object.observed, ANNOTATION_ACTIVE_SINCE))
        return false;
    Time canary_changed_at =
        MAX(get_transition_time(ers, "Canary"), failed ? get_transition_time(ers, "Canary-Failed") : 0);
    Time active_released_at =
        MAX(object_get_creation_time(active->object.observed), get_transition_time(active, "Canary"));
    return active_released_at < canary_changed_at ||
           (active_released_at == canary_changed_at && get_revision_number(active) < get_revision_number(ers));
}

static bool has_failed_revision(const Simulator *sim, const SimPod *pod)
{
    const SimErs *ers = api_find_ers_by_release(sim, pod->release);
    return ers && has_failed_condition(ers->object.observed);
}

void update_disruptions(Simulator *sim)
{
    const ObservedRollout *observed = &sim->checker->observed;
    for_each_node (sim, node) {
        SimDisruption *disruption = &sim->checker->disruptions[node->index];
        if (!disruption->kind)
            continue;
        bool is_released =
            observed->resume &&
            (!is_node_healthy(node) || get_eligibility(sim, node, disruption->desired_ers) != ELIGIBILITY_CREATE);
        /* The nodes of a failed revision are rolled back, under the rollback's limit. */
        is_released |=
            disruption->kind != REPLACEMENT_ROLLBACK && has_failed_condition(disruption->desired_ers->object.observed);
        is_released |= !disruption->desired_ers->object.observed; /* a user has deleted the ERS with the records */
        /* A NotReady node blocks neither a rollback nor the return to a revision that is known to work. */
        const SimErs *active = observed->active;
        bool is_return = active && active != disruption->desired_ers && active->was_complete && !active->was_halted;
        is_released |= !node->observed.ready && (disruption->kind == REPLACEMENT_ROLLBACK || is_return);
        if (is_released || !node->observed.exists || has_available_pod(sim, node, NULL))
            disruption->kind = REPLACEMENT_NONE;
    }
}

static bool has_stuck_pod(const Simulator *sim, const SimNode *node)
{
    for_each_item (node->pods, SimPod, pod)
        if (pod->observed.exists &&
            (pod->observed.deleted_at
                 ? sim->now >= pod->observed.deleted_at + (pod->observed.zero_grace_period ? 1 : 2) * GRACE_PERIOD
                 : !pod->observed.bound && sim->now >= pod->created_at + SCHEDULING_TIMEOUT))
            return true;
    return false;
}

/* Returns true if `node` is still without a working pod because of a deletion of `kind`. */
static bool is_disrupted(const Simulator *sim, const SimNode *node, ReplacementKind kind)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimDisruption *disruption = &sim->checker->disruptions[node->index];
    const SimErs *desired_ers = get_desired_ers(observed, node);
    if (disruption->kind != kind || is_pod_live(disruption->deleted_pod)) /* if live, the deletion failed */
        return false;
    if (disruption->desired_ers == desired_ers && disruption->started_at >= desired_ers->activated_at)
        return kind != REPLACEMENT_ROLLBACK ||
               (node->observed.ready && get_eligibility(sim, node, desired_ers) == ELIGIBILITY_CREATE);
    /* A newer template inherits the rolling update's disruptions, on the nodes that it selects. */
    return kind == REPLACEMENT_ROLLING_UPDATE && !is_canary_node(observed, node) &&
           get_eligibility(sim, node, desired_ers) <=
               MIN(ELIGIBILITY_KEEP, get_eligibility(sim, node, disruption->desired_ers));
}

/* Returns true if a user would expect a working pod on `node`, and it has none. */
static bool is_missing_pod(const Simulator *sim, const SimNode *node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    if (!is_node_healthy(node) || node->was_degraded || is_canary_node(observed, node) ||
        get_eligibility(sim, node, observed->active) != ELIGIBILITY_CREATE || has_available_pod(sim, node, NULL))
        return false;
    for_each_item (node->pods, SimPod, pod)
        if (pod->observed.exists && !pod->is_first_on_node)
            return true;
    return false;
}

/* Subtracts up to maxPodSchedulerFailure nodes with stuck pods. */
static int count_disrupted_nodes(Simulator *sim, ReplacementKind kind, const SimNode *excluded_node)
{
    int disrupted_count = 0;
    int stuck_count = 0;
    for_each_node (sim, node) {
        if (node != excluded_node &&
            (is_disrupted(sim, node, kind) || (kind == REPLACEMENT_ROLLING_UPDATE && is_missing_pod(sim, node)))) {
            disrupted_count++;
            stuck_count += has_stuck_pod(sim, node);
        }
    }
    return disrupted_count - MIN(stuck_count, sim->checker->observed.strategy->max_scheduler_failures);
}

static int get_disruption_limit(Simulator *sim, ReplacementKind kind)
{
    const SimStrategy *strategy = sim->checker->observed.strategy;
    int max_unavailable = resolve_limit(sim, strategy->max_unavailable);
    if (kind == REPLACEMENT_ROLLING_UPDATE)
        return max_unavailable;
    if (kind == REPLACEMENT_CANARY || kind == REPLACEMENT_ROLLBACK)
        return MAX(MAX(spec_resolve_count(strategy->steps[0].replicas, sim->node_count), max_unavailable), 1);
    return max_unavailable ?: resolve_limit(sim, strategy->max_surge);
}

static void check_disruption_limit(Simulator *sim, const SimNode *node, ReplacementKind kind)
{
    static const char *const KIND_NAMES[] = {
        NULL,         "the rolling update", "replacements of unready pods", "updates of degraded nodes",
        "the canary", "the rollback"};
    int disrupted_count = count_disrupted_nodes(sim, kind, node);
    int limit = get_disruption_limit(sim, kind);
    if (disrupted_count >= limit)
        simulator_fail(sim, "disruption: deleted the pod on node %s with %d nodes unavailable (limit %d) for %s",
                       node->name, disrupted_count, limit, KIND_NAMES[kind]);
}

static const SimNode *find_pending_node_in_earlier_zone(Simulator *sim, const SimNode *next_node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    for_each_node (sim, node) {
        bool in_earlier_zone =
            node->observed.zone && (!next_node->observed.zone || node->observed.zone < next_node->observed.zone);
        if (!in_earlier_zone || is_canary_node(observed, node) || !is_node_healthy(node) || node->was_degraded ||
            has_stuck_pod(sim, node) || get_eligibility(sim, node, observed->active) != ELIGIBILITY_CREATE ||
            (sim->checker->rolled_back_node_mask & sim_node_get_mask(node)))
            continue;
        const SimPod *pod = find_live_pod(node, observed->active);
        bool is_joining = true;
        bool needs_rollback = false;
        for_each_item (node->pods, SimPod, other) {
            is_joining &= !other->observed.exists || (other == pod && pod->is_first_on_node);
            needs_rollback |= is_pod_managed(other) && is_failed_or_unpromoted(sim, other);
        }
        if (!is_joining && !needs_rollback && !(pod && is_pod_possibly_available(sim, pod)))
            return node;
    }
    return NULL;
}

/* Checks the conditions that block the replacement of a working pod in a rolling update, by deletion or by surge. */
static void check_rolling_update_allowed(Simulator *sim, const SimNode *node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimNode *pending_node =
        observed->strategy->by_zone && is_node_healthy(node) ? find_pending_node_in_earlier_zone(sim, node) : NULL;
    if (observed->paused)
        simulator_fail(sim, "disruption: replaced the pod on node %s while the rolling update is paused", node->name);
    else if (observed->canary)
        simulator_fail(sim, "disruption: a superseded revision replaced the pod on node %s", node->name);
    else if (pending_node)
        simulator_fail(sim, "disruption: updated node %s before node %s, which is in an earlier zone", node->name,
                       pending_node->name);
    if (get_eligibility(sim, node, observed->active) == ELIGIBILITY_CREATE)
        check_rolling_update_harm(sim, node);
}

/* An interval of length reconcileFrequency overlaps at most two rate limit windows, so it contains at most twice the
 * deletions allowed per window. */
static void check_deletion_rate(Simulator *sim)
{
    InvariantChecker *checker = sim->checker;
    const SimStrategy *strategy = checker->observed.strategy;
    int limit = 2 * MAX(resolve_limit(sim, strategy->max_unavailable), resolve_limit(sim, strategy->max_surge));
    int capacity = G_N_ELEMENTS(checker->deletion_times);
    if (strategy != checker->deletion_strategy)
        checker->deletion_count = 0;
    if (limit <= MIN(capacity, checker->deletion_count) &&
        sim->now < checker->deletion_times[(checker->deletion_count - limit) % capacity] +
                       strategy->reconcile_frequency * SECOND)
        simulator_fail(sim, "disruption: deleted more than %d pods within reconcileFrequency=%ds", limit,
                       strategy->reconcile_frequency);
    checker->deletion_times[checker->deletion_count++ % capacity] = sim->now;
    checker->deletion_strategy = strategy;
}

static void check_working_pod_replacement(Simulator *sim, const SimPod *pod, ReplacementKind kind)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimNode *node = pod->node;
    const SimErs *desired_ers = get_desired_ers(observed, node);
    SimEligibility eligibility = get_eligibility(sim, node, desired_ers);
    if (pod->release == desired_ers->release)
        simulator_fail(sim, "disruption: deleted the up-to-date pod on node %s", node->name);
    else if (observed->strategy->malformed)
        simulator_fail(sim, "disruption: deleted the pod on node %s while the spec is invalid", node->name);
    else if (eligibility == ELIGIBILITY_KEEP || sim->releases[desired_ers->release].defect == DEFECT_REJECTED)
        simulator_fail(sim, "disruption: deleted the pod on node %s, where no replacement can be created", node->name);
    else if (kind == REPLACEMENT_CANARY && is_canary_blocked(sim))
        simulator_fail(sim, "disruption: deleted the pod on node %s for a paused or failed canary", node->name);
    else if (eligibility == ELIGIBILITY_CREATE &&
             (node->observed.ready || (kind != REPLACEMENT_ROLLBACK && !has_failed_revision(sim, pod))))
        check_disruption_limit(sim, node, kind);
    if (kind == REPLACEMENT_ROLLING_UPDATE) {
        check_rolling_update_allowed(sim, node);
        check_deletion_rate(sim);
    }
}

static ReplacementKind get_replacement_kind(const Simulator *sim, const SimPod *pod)
{
    if (is_canary_node(&sim->checker->observed, pod->node))
        return REPLACEMENT_CANARY;
    if (is_failed_or_unpromoted(sim, pod))
        return REPLACEMENT_ROLLBACK;
    if (!pod->observed.ready)
        return REPLACEMENT_UNREADY_POD;
    return !is_node_healthy(pod->node) ? REPLACEMENT_DEGRADED_NODE : REPLACEMENT_ROLLING_UPDATE;
}

static bool has_other_live_pod(const SimPod *pod)
{
    for_each_item (pod->node->pods, SimPod, other)
        if (other != pod && is_pod_live(other))
            return true;
    return false;
}

void check_pod_deletion(Simulator *sim, const SimPod *pod)
{
    InvariantChecker *checker = sim->checker;
    const SimNode *node = pod->node;
    if (!node->observed.exists || !checker->observed.active)
        return;
    if (checker->observed.frozen)
        simulator_fail(sim, "disruption: deleted the pod on node %s while the rollout is frozen", node->name);
    const SimErs *desired_ers = get_desired_ers(&checker->observed, node);
    ReplacementKind kind = get_replacement_kind(sim, pod);
    checker->updated_node_masks[desired_ers->release] |= sim_node_get_mask(node);
    checker->rolled_back_node_mask |= kind == REPLACEMENT_ROLLBACK ? sim_node_get_mask(node) : 0;
    if (!is_pod_live(pod) || has_available_pod(sim, node, pod) ||
        sim_node_get_eligibility(sim, &node->observed, pod->release) >= ELIGIBILITY_EVICT)
        return;
    bool is_replacement = get_eligibility(sim, node, desired_ers) == ELIGIBILITY_CREATE;
    bool is_rolling_update = kind != REPLACEMENT_CANARY && kind != REPLACEMENT_ROLLBACK;
    if (is_replacement && node->observed.unreachable && !has_other_live_pod(pod))
        simulator_fail(sim, "disruption: deleted the pod on node %s, which is unreachable", node->name);
    if (is_rolling_update && checker->halted_ers == desired_ers && pod->hash && pod->release != desired_ers->release &&
        !has_other_live_pod(pod))
        simulator_fail(sim, "disruption: a halted revision replaced the pod on node %s", node->name);
    if (checker->halted_ers == desired_ers && pod->release == desired_ers->release && !node->observed.ready)
        return; /* the node gets the previous revision */
    /* A pod that admission has modified counts as unavailable. check_creation_rate limits its replacements. */
    if (is_pod_certainly_available(sim, pod) && pod->hash)
        check_working_pod_replacement(sim, pod, kind);
    else if (kind == REPLACEMENT_UNREADY_POD && is_replacement && !node->was_degraded && !has_other_live_pod(pod) &&
             pod->release != desired_ers->release && !has_failed_revision(sim, pod))
        check_disruption_limit(sim, node, kind);
    else
        return;

    /* A failed write may be applied late, and then moves the node to the rolling update's limit. */
    if (kind == REPLACEMENT_UNREADY_POD && desired_ers->object.write_failed)
        return;
    checker->disruptions[node->index] =
        (SimDisruption){is_replacement ? kind : REPLACEMENT_NONE, desired_ers, sim->now, pod};
}

static bool is_surging(const Simulator *sim, const SimNode *node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    bool has_old_pod = false;
    bool has_new_pod = false;
    for_each_item (node->pods, SimPod, pod) {
        /* A node counts against maxSurge until the watch delivers the old pod's deletion. */
        has_old_pod |= is_pod_managed(pod) && !pod->observed.deleted_at && pod->observed.ready &&
                       pod->release != observed->active->release && !is_failed_or_unpromoted(sim, pod);
        has_new_pod |=
            pod->release == observed->active->release && (pod->observed.exists ? is_pod_live(pod) : pod->actual.exists);
    }
    return has_old_pod && has_new_pod && !is_canary_node(observed, node) && is_node_healthy(node) &&
           !node->was_degraded && get_eligibility(sim, node, observed->active) == ELIGIBILITY_CREATE;
}

void check_surge(Simulator *sim, const SimNode *node)
{
    const ObservedRollout *observed = &sim->checker->observed;
    const SimPod *old_pod = NULL;
    for_each_item (node->pods, SimPod, pod)
        if (is_pod_certainly_available(sim, pod))
            old_pod = pod;
    if (!old_pod)
        return;
    if (!observed->strategy->max_surge.value)
        simulator_fail(sim, "disruption: created a second pod on node %s with maxSurge=0", node->name);
    if (is_canary_node(observed, node) || is_failed_or_unpromoted(sim, old_pod))
        return;
    int surging_count = 0;
    for_each_node (sim, other)
        surging_count += other != node && is_surging(sim, other);
    if (is_node_healthy(node) && surging_count >= resolve_limit(sim, observed->strategy->max_surge))
        simulator_fail(sim, "disruption: created a surge pod on node %s with %d nodes already surging (maxSurge=%d)",
                       node->name, surging_count, resolve_limit(sim, observed->strategy->max_surge));
    check_rolling_update_allowed(sim, node);
}

void check_ers_deletion(Simulator *sim, const SimErs *ers)
{
    for_each_item (sim->pods, SimPod, pod)
        if (pod->owner == ers && pod->actual.exists && !pod->actual.deleted_at && !pod->actual.orphaned &&
            pod->actual.ready)
            simulator_fail(sim, "disruption: deleted ERS %s, which owns the Ready pod on node %s", ers->name,
                           pod->node->name);
}
