/* Invariant: the controller has no busy loop, and sends no write at rest. */
#include "tests/simulation/invariants/checker.h"

#define IDLE_DURATION (16 * MINUTE) /* longer than any timer or backoff in a random scenario */
#define IDLE_TIMEOUT (12 * HOUR)
#define MAX_CREATIONS_PER_MINUTE 8 /* of one release on one node */

/* Runs an extra reconcile. If it produces actions, the previous one returned a `requeue_at` that was too late. */
void check_no_missed_requeue(Simulator *sim)
{
    if (!sim->reconcile_pending && !sim->requests->len && !sim->failure && controller_process_reconcile(sim))
        simulator_fail(sim, "quiescence: an extra reconcile produced actions, so a requeue was missed");
}

void check_creation_rate(Simulator *sim, const SimPod *pod)
{
    /* Until the watch shows the deletion of their ERS, the controller replaces the pods that are garbage-collected. */
    if (pod->node->created_pod_count <= MAX_CREATIONS_PER_MINUTE || !pod->owner->object.actual)
        return;
    int recent_count = 0;
    for_each_item (sim->pods, SimPod, other)
        recent_count += other->node == pod->node && other->owner == pod->owner &&
                        other->created_at > MAX(sim->now - MINUTE, sim->checker->controller_started_at);
    if (recent_count > MAX_CREATIONS_PER_MINUTE)
        simulator_fail(sim, "quiescence: created %d pods on node %s within a minute", recent_count, pod->node->name);
}

void run_until_idle(Simulator *sim)
{
    Time started_at = sim->now;
    while (simulator_step(sim, MAX(started_at, sim->last_change_at) + IDLE_DURATION))
        if (sim->now > started_at + IDLE_TIMEOUT)
            simulator_fail(sim, "quiescence: objects are still changing %d hours after the last fault",
                           (int)(IDLE_TIMEOUT / HOUR));
    sim->now = MAX(sim->now, MAX(started_at, sim->last_change_at) + IDLE_DURATION);
    observed_rollout_refresh(sim);
}

/* Returns true if the controller is backing off from a request. A restart resets that, and allows a retry. */
static bool has_backoff(const Simulator *sim)
{
    for_each_item (sim->pods, SimPod, pod)
        if (pod->actual.exists && (pod->actual.phase == POD_FAILED || !pod->hash))
            return true;
    return condition_is_true(object_get_condition(sim->eds.actual, "ReconcileError"));
}

/* Returns true if a restart loses a time that the controller has observed: the kubelet's timestamps are skewed, or an
 * eligible node has no pod whose timestamps show since when, or the canary had outages that did not stop its bake time.
 */
static bool depends_on_observed_times(Simulator *sim)
{
    const SimErs *active = sim->checker->observed.active;
    if (sim->checker->observed.canary && sim->checker->disturbances.started_at)
        return true;
    for_each_node (sim, node)
        if (node->clock_skew ||
            (active && !node->pods->len && get_eligibility(sim, node, active) == ELIGIBILITY_CREATE))
            return true;
    return false;
}

void check_no_writes_at_rest(Simulator *sim)
{
    int write_count = sim->write_count;
    bool restarted = random_bool(sim, 10) && !has_backoff(sim) && !depends_on_observed_times(sim) &&
                     !sim->strategy.pod_anti_affinity; /* the bake is suspended while the controller lists pods again */
    if (sim->failure)
        return;
    if (restarted) {
        controller_process_stop(sim);
        controller_process_start(sim);
    }
    controller_process_reconcile(sim);
    simulator_run(sim, 5 * SECOND);
    if (sim->write_count > write_count)
        simulator_fail(sim, "quiescence: the controller wrote again%s although nothing changed",
                       restarted ? " after a restart" : "");
}
