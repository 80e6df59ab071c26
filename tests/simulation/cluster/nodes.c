/* The life cycle of nodes: machines that stop or are partitioned, the node controller, and auto-repair. */
#include "tests/simulation/cluster/simulator.h"

#define BOOT_DURATION (10 * SECOND)
#define IMAGE_PULL_TIME (10 * SECOND)
#define AUTO_REPAIR_DELAY MINUTE

SimEligibility sim_node_get_eligibility(const Simulator *sim, const SimNodeState *node, int release)
{
    const Release *template = &sim->releases[release];
    AdminTaint taint = template->tolerates_admin_taint ? ADMIN_TAINT_NONE : node->admin_taint;
    if (!node->exists || (template->pool_only && !node->in_pool))
        return ELIGIBILITY_NONE;
    if (taint == ADMIN_TAINT_NO_EXECUTE)
        return ELIGIBILITY_EVICT;
    bool is_excluded = (node->has_unready_taint && !template->tolerates_unready_nodes) ||
                       (sim->options.admission_selects_pool && !node->in_pool);
    return taint || is_excluded ? ELIGIBILITY_KEEP : ELIGIBILITY_CREATE;
}

Time sim_node_get_time(const Simulator *sim, const SimNode *node)
{
    return time_truncate_to_seconds(sim->now + node->clock_skew);
}

void sim_node_notify(Simulator *sim, SimNode *node)
{
    watch_notify_node(sim, node);
    sim_node_enqueue_pods(sim, node);
}

SimNode *sim_node_add(Simulator *sim, SimNodeState state)
{
    if (sim->node_count == MAX_NODE_COUNT)
        return NULL;
    SimNode *node = &sim->nodes[sim->node_count];
    char name[] = {'n', (char)('0' + sim->node_count / 10), (char)('0' + sim->node_count % 10), 0};
    state.exists = true;
    state.has_unready_taint = !state.ready && sim->options.node_controller;
    state.created_at = state.ready_changed_at = time_truncate_to_seconds(sim->now);
    *node =
        (SimNode){sim->node_count++, atom_new(name), state, .pods = g_ptr_array_new(), .was_degraded = !state.ready};
    watch_notify_node(sim, node);
    return node;
}

/* Does nothing if the machine's state has changed since the event was scheduled. */
static void resume_node(Simulator *sim, const SimEvent *event)
{
    SimNode *node = event->target;
    if (node->machine_changed_at == event->machine_changed_at)
        sim_node_resume(sim, node);
}

void sim_node_join(Simulator *sim, const SimNode *model)
{
    const SimNodeState *labels = &model->actual;
    SimNode *node = sim_node_add(sim, (SimNodeState){.zone = labels->zone,
                                                     .is_arm64 = labels->is_arm64,
                                                     .in_pool = labels->in_pool,
                                                     .has_canary_label = labels->has_canary_label});
    if (!node)
        return;
    node->clock_skew = model->clock_skew;
    node->image_pull_time = IMAGE_PULL_TIME;
    simulator_schedule(sim, BOOT_DURATION, (SimEvent){resume_node, node});
}

static void run_node_controller(Simulator *sim, const SimEvent *event)
{
    SimNode *node = event->target;
    if (!node->actual.exists)
        return;
    if (node->actual.has_unready_taint == node->actual.ready) {
        node->actual.has_unready_taint = !node->actual.ready;
        sim_node_notify(sim, node);
    }
    if (!node->actual.unreachable)
        return;
    for_each_item (node->pods, SimPod, pod)
        if (pod->actual.exists && pod->actual.ready)
            sim_pod_set_ready(sim, pod, false);
}

static void set_ready_condition(Simulator *sim, SimNode *node, bool ready, bool unreachable)
{
    if (!node->actual.exists || (node->actual.ready == ready && node->actual.unreachable == unreachable))
        return;
    node->actual.ready = ready;
    node->actual.unreachable = unreachable;
    node->actual.ready_changed_at = unreachable ? time_truncate_to_seconds(sim->now) : sim_node_get_time(sim, node);
    sim_node_notify(sim, node);
    if (sim->options.node_controller)
        simulator_schedule(sim, ready ? 0 : SECOND, (SimEvent){run_node_controller, node});
}

void sim_node_set_ready(Simulator *sim, SimNode *node, bool ready)
{
    node->was_degraded |= !ready;
    set_ready_condition(sim, node, ready, false);
}

void sim_node_delete(Simulator *sim, SimNode *node)
{
    if (!node->actual.exists)
        return;
    node->actual.exists = false;
    sim_node_notify(sim, node);
}

static void replace_node(Simulator *sim, const SimEvent *event)
{
    SimNode *node = event->target;
    if (!node->actual.exists)
        return;
    sim_node_delete(sim, node);
    sim_node_join(sim, node);
}

void sim_node_schedule_replacement(Simulator *sim, SimNode *node, Duration delay)
{
    simulator_schedule(sim, delay, (SimEvent){replace_node, node});
}

static void repair_node(Simulator *sim, const SimEvent *event)
{
    SimNode *node = event->target;
    if (node->machine_changed_at != event->machine_changed_at)
        return;
    if (sim->remaining_repairs-- > 0)
        replace_node(sim, event);
    else
        sim_node_delete(sim, node);
}

void sim_node_set_unreachable(Simulator *sim, SimNode *node)
{
    set_ready_condition(sim, node, false, true);
    if (sim->options.auto_repair)
        simulator_schedule(sim, AUTO_REPAIR_DELAY,
                           (SimEvent){repair_node, node, .machine_changed_at = node->machine_changed_at});
}

static void check_heartbeat(Simulator *sim, const SimEvent *event)
{
    SimNode *node = event->target;
    if (node->machine_changed_at == event->machine_changed_at && node->machine_state != MACHINE_RUNNING &&
        !node->actual.unreachable)
        sim_node_set_unreachable(sim, node);
}

void sim_node_suspend(Simulator *sim, SimNode *node, MachineState state, Duration duration)
{
    if (node->machine_state != MACHINE_RUNNING)
        return;
    simulator_trace(sim, "%s is %s", node->name, state == MACHINE_STOPPED ? "stopped" : "partitioned");
    node->machine_state = state;
    node->machine_changed_at = sim->now;
    simulator_schedule(sim, NODE_MONITOR_DELAY, (SimEvent){check_heartbeat, node, .machine_changed_at = sim->now});
    if (duration)
        simulator_schedule(sim, duration, (SimEvent){resume_node, node, .machine_changed_at = sim->now});
}

void sim_node_resume(Simulator *sim, SimNode *node)
{
    if (!node->actual.exists || (node->machine_state == MACHINE_RUNNING && node->actual.ready))
        return;
    bool was_stopped = node->machine_state == MACHINE_STOPPED;
    node->machine_state = MACHINE_RUNNING;
    node->machine_changed_at = sim->now;
    for_each_item (node->pods, SimPod, pod)
        if (was_stopped && pod->actual.exists && pod->actual.phase == POD_RUNNING &&
            pod->container_state == CONTAINER_RUNNING)
            sim_pod_crash(sim, pod);
    sim_node_set_ready(sim, node, true);
    sim_node_enqueue_pods(sim, node);
}
