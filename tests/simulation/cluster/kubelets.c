/* The scheduler, and the kubelets, which run each pod according to the defect of its release. */
#include "tests/simulation/cluster/simulator.h"

#define POD_GC_DELAY (40 * SECOND) /* before a pod on a deleted node is removed */
/* After this many symptoms a pod stays unready, so that a scenario terminates. */
#define MAX_CRASH_COUNT (AUTO_FAIL_MAX_RESTARTS + 2)
#define MAX_FLAP_COUNT 20

/* From a container's exit to its restart, indexed by restart count. Measured on kubelet 1.34. */
static const int BACKOFF_SECONDS[] = {9, 18, 26, 42, 82, 172, 300};

Defect sim_pod_get_defect(const Simulator *sim, const SimPod *pod)
{
    const Release *release = &sim->releases[pod->release];
    bool works = release->defect == DEFECT_FAILS_METRICS || (release->only_on_arm64 && !pod->node->actual.is_arm64);
    return works ? DEFECT_NONE : release->defect;
}

static void schedule_transition(Simulator *sim, SimPod *pod, Duration delay)
{
    pod->next_transition_at = sim->now + delay;
    sim_pod_enqueue(sim, pod);
}

void sim_pod_set_ready(Simulator *sim, SimPod *pod, bool ready)
{
    if (pod->actual.ready != ready) {
        pod->actual.ready_changed_at = sim_node_get_time(sim, pod->node);
        pod->actual.ready_since = sim->now;
    }
    pod->actual.ready = ready;
    pod->actual.shows_defect = pod->symptom_count > 0;
    watch_notify_pod(sim, pod);
}

void sim_pod_fail_probe(Simulator *sim, SimPod *pod, Duration duration)
{
    if (!pod->actual.ready || pod->actual.deleted_at || pod->node->machine_state != MACHINE_RUNNING)
        return;
    sim_pod_set_ready(sim, pod, false);
    schedule_transition(sim, pod, duration);
}

void sim_pod_crash(Simulator *sim, SimPod *pod)
{
    pod->container_state = CONTAINER_EXITED;
    pod->container_exited_at = sim->now;
    pod->actual.waiting_reason = pod->actual.restart_count ? WAITING_CRASH_LOOP : WAITING_NONE;
    sim_pod_set_ready(sim, pod, false);
    int backoff_index = MIN(pod->actual.restart_count, (int)G_N_ELEMENTS(BACKOFF_SECONDS) - 1);
    if (!pod->actual.deleted_at)
        schedule_transition(sim, pod, BACKOFF_SECONDS[backoff_index] * SECOND);
}

void sim_pod_fail(Simulator *sim, SimPod *pod)
{
    pod->actual.phase = POD_FAILED;
    sim_pod_set_ready(sim, pod, false);
    sim_node_enqueue_pods(sim, pod->node); /* another pod may now fit */
}

static bool is_schedulable(const Simulator *sim, const SimPod *pod)
{
    const SimNode *node = pod->node;
    for_each_item (node->pods, SimPod, other)
        if (other->actual.exists && other->actual.bound && other->actual.phase != POD_FAILED &&
            (node->fits_one_pod || (sim->releases[pod->release].host_port && sim->releases[other->release].host_port)))
            return false;
    return sim_node_get_eligibility(sim, &node->actual, pod->release) == ELIGIBILITY_CREATE;
}

/* Makes `pod` Ready. If it has a defect, that takes effect after the release's delay. */
static void pass_probe(Simulator *sim, SimPod *pod)
{
    sim_pod_set_ready(sim, pod, true);
    if (sim_pod_get_defect(sim, pod))
        schedule_transition(sim, pod, sim->releases[pod->release].delay_seconds * SECOND);
}

static void set_waiting(Simulator *sim, SimPod *pod, WaitingReason reason)
{
    pod->symptom_count = 1;
    if (pod->actual.waiting_reason == reason)
        return;
    pod->actual.waiting_reason = reason;
    sim_pod_set_ready(sim, pod, false);
}

static void start_container(Simulator *sim, SimPod *pod, Defect defect)
{
    if (pod->container_state == CONTAINER_EXITED) {
        pod->actual.restart_count++;
        pod->actual.last_restart_at = time_truncate_to_seconds(pod->container_exited_at + pod->node->clock_skew);
        pod->actual.last_run_duration = (pod->container_exited_at - pod->container_started_at) / SECOND * SECOND;
    }
    pod->container_state = CONTAINER_RUNNING;
    pod->container_started_at = sim->now;
    pod->actual.phase = POD_RUNNING;
    pod->actual.waiting_reason = WAITING_NONE;
    if (defect == DEFECT_CRASHES_AT_START || (defect == DEFECT_CRASHES_AFTER_DELAY && pod->symptom_count) ||
        (defect && defect != DEFECT_FLAPS && pod->symptom_count == MAX_CRASH_COUNT - 1)) {
        pod->symptom_count++;
        sim_pod_crash(sim, pod);
    } else if (defect == DEFECT_NEVER_READY || defect == DEFECT_PODS_FAIL) {
        pod->symptom_count = 1;
        if (defect == DEFECT_PODS_FAIL && sim->remaining_pod_failures-- > 0)
            pod->actual.phase = POD_FAILED;
        sim_pod_set_ready(sim, pod, false);
    } else {
        pass_probe(sim, pod);
    }
}

/* Called when a pod with a delayed defect has been Ready for the delay. */
static void trigger_defect(Simulator *sim, SimPod *pod, Defect defect)
{
    pod->symptom_count++;
    if (defect == DEFECT_KILLS_NODE) {
        pod->node->killed_by = &sim->releases[pod->release];
        sim_node_suspend(sim, pod->node, MACHINE_STOPPED, 0);
    } else if (defect == DEFECT_REBOOTS_NODE) {
        sim_node_suspend(sim, pod->node, MACHINE_STOPPED, REBOOT_DURATION);
    } else if (defect == DEFECT_FLAPS) {
        sim_pod_fail_probe(sim, pod, FLAP_DURATION);
    } else {
        sim_pod_crash(sim, pod);
    }
}

static void run_pod(Simulator *sim, SimPod *pod)
{
    Defect defect = sim_pod_get_defect(sim, pod);
    pod->actual.started_at = pod->actual.started_at ?: sim_node_get_time(sim, pod->node);
    if (pod->symptom_count >= (defect == DEFECT_FLAPS ? MAX_FLAP_COUNT : MAX_CRASH_COUNT))
        return;
    if (defect == DEFECT_IMAGE_PULL_FAILS || defect == DEFECT_NEVER_INITIALIZES) {
        set_waiting(sim, pod, defect == DEFECT_IMAGE_PULL_FAILS ? WAITING_IMAGE_PULL : WAITING_INITIALIZING);
    } else if (pod->node->image_pull_time) {
        pod->actual.waiting_reason = WAITING_INITIALIZING;
        watch_notify_pod(sim, pod);
        schedule_transition(sim, pod, pod->node->image_pull_time);
        pod->node->image_pull_time = 0;
    } else if (pod->container_state != CONTAINER_RUNNING) {
        start_container(sim, pod, defect);
    } else if (defect == DEFECT_NEVER_READY || defect == DEFECT_PODS_FAIL) {
        return;
    } else if (!pod->actual.ready) {
        pass_probe(sim, pod);
    } else if (defect) {
        trigger_defect(sim, pod, defect);
    }
}

static void terminate_pod(Simulator *sim, SimPod *pod)
{
    if (sim->options.pods_fail_on_sigterm && pod->node->actual.exists && pod->actual.phase == POD_RUNNING) {
        sim_pod_fail(sim, pod);
        schedule_transition(sim, pod, SECOND);
        return;
    }
    pod->actual.zero_grace_period =
        pod->actual.deleted_at && sim->max_latency && sim->now < pod->actual.deleted_at + GRACE_PERIOD / 2;
    if (pod->actual.zero_grace_period)
        watch_notify_pod(sim, pod);
    api_remove_pod(sim, pod);
}

static void sync_pod(Simulator *sim, const SimEvent *event)
{
    SimPod *pod = event->target;
    bool has_kubelet = pod->node->machine_state == MACHINE_RUNNING;
    if (!pod->actual.exists || sim->now < pod->next_transition_at)
        return;
    if (!pod->node->actual.exists || (pod->actual.deleted_at && has_kubelet && !pod->stuck_terminating)) {
        terminate_pod(sim, pod);
        return;
    }
    if (!pod->actual.bound) {
        bool was_unschedulable = pod->actual.unschedulable;
        pod->actual.bound = is_schedulable(sim, pod);
        pod->actual.unschedulable = !pod->actual.bound;
        /* With a kubelet, run_pod starts the pod now, and its watch event also reports the binding. */
        if (pod->actual.bound ? !has_kubelet : !was_unschedulable)
            watch_notify_pod(sim, pod);
    }
    if (pod->actual.bound && has_kubelet && !pod->actual.deleted_at && pod->actual.phase != POD_FAILED)
        run_pod(sim, pod);
}

void sim_pod_enqueue(Simulator *sim, SimPod *pod)
{
    if (!pod->node->actual.exists)
        pod->next_transition_at = sim->now + POD_GC_DELAY;
    simulator_schedule(sim, MAX(SECOND, pod->next_transition_at - sim->now), (SimEvent){sync_pod, pod});
}

void sim_node_enqueue_pods(Simulator *sim, SimNode *node)
{
    for_each_item (node->pods, SimPod, pod)
        if (pod->actual.exists)
            sim_pod_enqueue(sim, pod);
}
