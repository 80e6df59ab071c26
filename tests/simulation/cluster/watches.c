/* The node, pod, ERS and EDS watches. Each delivers its events in order, with a latency independent of the others. A
 * relist skips intermediate states. */
#include "tests/simulation/cluster/simulator.h"

static const char *const WATCH_NAMES[WATCH_KIND_COUNT] = {"node", "pod", "ERS", "EDS"};

static void schedule_delivery(Simulator *sim, WatchKind kind, SimEvent event)
{
    SimWatch *watch = &sim->watches[kind];
    Duration delay = 2 * MILLISECOND + (sim->max_latency ? random_int(sim, 0, (int)sim->max_latency) : 0);
    watch->next_delivery_at = MAX(watch->next_delivery_at, sim->now + delay);
    event.resource_version = sim->resource_version;
    sim->last_change_at = sim->now;
    simulator_schedule(sim, watch->next_delivery_at - sim->now, event);
}

/* Returns false if `event` must be dropped. Otherwise advances the watch and queues a reconcile. */
static bool accept_delivery(Simulator *sim, WatchKind kind, const SimEvent *event)
{
    SimWatch *watch = &sim->watches[kind];
    if (!sim->rollout || watch->disconnected || event->resource_version <= watch->listed_version)
        return false;
    watch->delivered_version = event->resource_version;
    sim->reconcile_pending = true;
    return true;
}

static void observe_node(Simulator *sim, SimNode *node, const SimNodeState *state)
{
    if (node->record && !state->exists)
        rollout_remove_node(sim->rollout, node->record);
    sim->hooks->on_node_observed(sim, node, state);
    node->observed = *state;
    node_unref(node->record);
    node->record = state->exists ? build_node_record(node->name, state) : NULL;
    if (node->record)
        rollout_put_node(sim->rollout, node->record);
}

static void observe_pod(Simulator *sim, SimPod *pod, const SimPodState *state)
{
    if (pod->record && !state->exists)
        rollout_remove_pod(sim->rollout, pod->record);
    if (!pod->observed.resource_version || state->ready != pod->observed.ready ||
        state->ready_since != pod->observed.ready_since)
        pod->ready_observed_at = sim->now;
    pod->observed = *state;
    pod_unref(pod->record);
    pod->record = state->exists ? build_pod_record(pod, state) : NULL;
    if (pod->record)
        rollout_put_pod(sim->rollout, pod->record);
    else
        g_ptr_array_remove(pod->node->pods, pod);
}

void sim_object_observe(Simulator *sim, SimObject *stored, json_t *object)
{
    if (stored->deletion_observed ||
        (object && object_get_resource_version(object) <= object_get_resource_version(stored->observed)))
        return;
    sim->objects_changed = true;
    stored->deletion_observed = !object;
    json_decref(stored->observed);
    stored->observed = json_incref(object);
}

static void observe_object(Simulator *sim, SimObject *stored, json_t *object)
{
    if (stored == &sim->eds)
        rollout_put_eds(sim->rollout, object);
    else if (object)
        rollout_put_ers(sim->rollout, object);
    else if (stored->last_watched)
        rollout_remove_ers(sim->rollout, stored->last_watched);
    json_decref(stored->last_watched);
    stored->last_watched = json_incref(object);
    sim_object_observe(sim, stored, object);
}

static void deliver_node(Simulator *sim, const SimEvent *event)
{
    SimNode *node = event->target;
    if (!accept_delivery(sim, WATCH_NODES, event))
        return;
    if (sim->max_latency)
        simulator_trace(sim, "  observed %s at resourceVersion %d", node->name, (int)event->resource_version);
    observe_node(sim, node, &event->node);
}

static void deliver_pod(Simulator *sim, const SimEvent *event)
{
    SimPod *pod = event->target;
    if (!accept_delivery(sim, WATCH_PODS, event))
        return;
    if (sim->max_latency)
        simulator_trace(sim, "  observed %s at resourceVersion %d", pod->uid, (int)event->resource_version);
    observe_pod(sim, pod, &event->pod);
}

static void deliver_object(Simulator *sim, const SimEvent *event)
{
    if (accept_delivery(sim, event->target == &sim->eds ? WATCH_EDS : WATCH_ERS, event)) {
        if (sim->max_latency)
            simulator_trace(sim, "  observed %s at resourceVersion %d",
                            object_get_name(event->object) ?: "a deleted ERS", (int)event->resource_version);
        observe_object(sim, event->target, event->object);
    }
    json_decref(event->object);
}

void watch_event_clear(const SimEvent *event)
{
    if (event->handler == deliver_object)
        json_decref(event->object);
}

void watch_notify_node(Simulator *sim, SimNode *node)
{
    const SimNodeState *state = &node->actual;
    sim->resource_version++;
    simulator_trace(sim, "v%d %s:%s%s zone=%c%s%s%s%s%s%s%s%s admin_taint=%d", (int)sim->resource_version, node->name,
                    state->exists ? "" : " deleted", state->ready ? "" : " NotReady", state->zone ?: '-',
                    state->is_arm64 ? " arm64" : "", state->in_pool ? " pool" : "",
                    state->has_canary_label ? " canary-label" : "", state->cordoned ? " cordoned" : "",
                    state->unreachable ? " unreachable" : "", state->has_unready_taint ? " tainted" : "",
                    state->under_pressure ? " pressure" : "", state->deleting ? " deleting" : "", state->admin_taint);
    schedule_delivery(sim, WATCH_NODES, (SimEvent){deliver_node, node, .node = *state});
}

void watch_notify_pod(Simulator *sim, SimPod *pod)
{
    const SimPodState *state = &pod->actual;
    pod->actual.resource_version = ++sim->resource_version;
    simulator_trace(sim, "v%d %s of release %d on %s:%s%s%s%s%s%s restarts=%d", (int)sim->resource_version, pod->uid,
                    pod->release, pod->node->name, state->exists ? "" : " deleted",
                    state->deleted_at ? " terminating" : "", state->ready ? " Ready" : "",
                    state->unschedulable ? " unschedulable" : "", state->phase == POD_FAILED ? " Failed" : "",
                    state->orphaned ? " orphaned" : "", state->restart_count);
    schedule_delivery(sim, WATCH_PODS, (SimEvent){deliver_pod, pod, .pod = *state});
}

void watch_notify_object(Simulator *sim, SimObject *stored)
{
    schedule_delivery(sim, stored == &sim->eds ? WATCH_EDS : WATCH_ERS,
                      (SimEvent){deliver_object, stored, .object = json_incref(stored->actual)});
}

/* Visits objects in creation order, so a deletion is delivered before a new object with the same name. */
static void list_objects(Simulator *sim, WatchKind kind)
{
    sim->watches[kind] =
        (SimWatch){.delivered_version = sim->resource_version, .listed_version = sim->resource_version};
    sim->reconcile_pending = true;
    if (kind == WATCH_NODES) {
        for_each_node (sim, node)
            observe_node(sim, node, &node->actual);
    } else if (kind == WATCH_PODS) {
        for_each_item (sim->pods, SimPod, pod)
            if (pod->actual.resource_version != pod->observed.resource_version)
                observe_pod(sim, pod, &pod->actual);
    } else if (kind == WATCH_ERS) {
        for_each_item (sim->replica_sets, SimErs, ers)
            if (ers->object.actual != ers->object.last_watched)
                observe_object(sim, &ers->object, ers->object.actual);
    } else {
        observe_object(sim, &sim->eds, sim->eds.actual);
    }
}

static void reconnect_watch(Simulator *sim, const SimEvent *event)
{
    if (sim->rollout && sim->watches[event->watch_kind].disconnected) {
        simulator_trace(sim, "%s watch relists", WATCH_NAMES[event->watch_kind]);
        list_objects(sim, event->watch_kind);
    }
}

void watch_disconnect(Simulator *sim, WatchKind kind, Duration duration)
{
    simulator_trace(sim, "%s watch disconnects", WATCH_NAMES[kind]);
    sim->watches[kind].disconnected = true;
    simulator_schedule(sim, duration, (SimEvent){reconnect_watch, .watch_kind = kind});
}

void watch_delay(Simulator *sim, WatchKind kind, Duration duration)
{
    SimWatch *watch = &sim->watches[kind];
    watch->next_delivery_at = MAX(watch->next_delivery_at, sim->now + duration);
    simulator_trace(sim, "%s watch is delayed for %d s", WATCH_NAMES[kind],
                    (int)((watch->next_delivery_at - sim->now) / SECOND));
}

void watch_list_all(Simulator *sim)
{
    sim->objects_changed = true;
    for_each_node (sim, node)
        g_clear_pointer(&node->record, node_unref);
    for_each_item (sim->pods, SimPod, pod)
        pod->observed.resource_version = 0;
    for_each_item (sim->replica_sets, SimErs, ers) {
        g_clear_pointer(&ers->object.last_watched, json_decref);
        g_clear_pointer(&ers->object.observed, json_decref);
    }
    for (WatchKind kind = 0; kind < WATCH_KIND_COUNT; kind++)
        list_objects(sim, kind);
}
