#include "strategy/nodes/node_state.h"

#include "selector/match/taints.h"

#define MAX_FLAP_DURATION (5 * MINUTE)

NodeState *node_state_new(Atom name)
{
    NodeState *state = g_new0(NodeState, 1);
    state->name = atom_ref(name);
    return state;
}

void node_state_free(NodeState *state)
{
    while (state->pods)
        node_state_remove_pod(state, state->pods->pod->uid);
    atom_unref(state->name);
    node_unref(state->node);
    node_unref(state->deleted_node);
    atom_unref(state->classification.topology_domain);
    atom_unref(state->disruption.owner_uid);
    pending_request_reset(&state->request);
    g_free(state->expected_write.pod_name);
    g_free(state->unconfirmed_write.pod_name);
    atom_unref(state->repeat_backoff.revision_uid);
    atom_unref(state->progress_revision_uid);
    g_free(state);
}

/* Returns the time of a change in an object that the controller sees for the first time. */
static Time get_initial_time(Time timestamp, Time created_at, Time controller_started_at)
{
    bool predates_start = !controller_started_at || created_at < time_truncate_to_seconds(controller_started_at);
    return predates_start ? MAX(MAX(timestamp, created_at), 1) : TIME_UNSTAMPED;
}

static bool has_broken_new_pod(const NodeState *state)
{
    if (!state->classification.canary_pod && state->classification.updated_pod == UPDATED_POD_NONE)
        return false;
    for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next) {
        const Pod *pod = tracked->pod;
        if (!pod->ready && !pod_is_terminating(pod) && !pod->ended_by_shutdown &&
            (pod->phase == POD_RUNNING || pod->restart_count))
            return true;
    }
    return false;
}

/* Remediation cordons a node because its pod is broken, so that removal is not graceful. */
static bool is_removed_gracefully(const NodeState *state, const Node *previous, const Node *node)
{
    if (!node_is_marked_for_removal(node))
        return false;
    bool is_decided = previous && previous->ready && node_is_marked_for_removal(previous);
    return state->is_removed_gracefully || (!is_decided && node->ready && !has_broken_new_pod(state));
}

void node_state_put_node(NodeState *state, const Node *node, Time controller_started_at)
{
    const Node *previous = state->node && state->node->created_at == node->created_at ? state->node : NULL;
    if (!previous) {
        state->first_seen_at = get_initial_time(node->created_at, node->created_at, controller_started_at);
        state->ready_changed_at = get_initial_time(node->ready_changed_at, node->created_at, controller_started_at);
        state->has_had_available_pod = state->is_removed_gracefully = false;
        state->unhealthy_since = 0;
    } else if (previous->ready != node->ready || previous->ready_changed_at != node->ready_changed_at) {
        state->ready_changed_at = TIME_UNSTAMPED;
    }
    if (node_get_health(node) == NODE_HEALTHY)
        state->unhealthy_since = 0;
    else if (!state->unhealthy_since)
        state->unhealthy_since = previous ? TIME_UNSTAMPED : state->ready_changed_at;
    state->is_removed_gracefully = is_removed_gracefully(state, previous, node);
    node_ref(node);
    node_unref(state->node);
    node_unref(g_steal_pointer(&state->deleted_node));
    state->node = node;
}

TrackedPod *node_state_find_pod(const NodeState *state, const char *uid)
{
    TrackedPod *tracked = state->pods;
    while (tracked && !g_str_equal(tracked->pod->uid, uid))
        tracked = tracked->next;
    return tracked;
}

TrackedPod *node_state_get_pod(const NodeState *state, const Pod *pod)
{
    TrackedPod *tracked = state->pods;
    while (tracked->pod != pod)
        tracked = tracked->next;
    return tracked;
}

static TrackedPod *add_pod(NodeState *state, const Pod *pod, Time controller_started_at)
{
    TrackedPod *tracked = g_new(TrackedPod, 1);
    *tracked = (TrackedPod){
        .next = state->pods,
        .pod = pod,
        .first_seen_at = get_initial_time(pod->created_at, pod->created_at, controller_started_at),
        .ready_changed_at = get_initial_time(pod->ready_changed_at, pod->created_at, controller_started_at),
        .last_restart_at =
            pod->restart_count ? get_initial_time(pod->last_restart_at, pod->created_at, controller_started_at) : 0,
    };
    if (!pod->ready && !controller_started_at)
        state->outage_since = tracked->ready_changed_at;
    else if (pod_is_terminating(pod) && !controller_started_at)
        state->outage_since = MAX(pod->deletion_deadline - pod->deletion_grace_period, pod->created_at);
    return state->pods = tracked;
}

/* Both timestamps are the kubelet's, so its clock skew cancels out. */
static void record_readiness_loss(TrackedPod *tracked, const Pod *pod)
{
    Duration ready_duration = CLAMP(pod->ready_changed_at - tracked->pod->ready_changed_at, 0, MAX_FLAP_DURATION);
    tracked->last_ready_seconds = (uint16_t)(ready_duration / SECOND);
    tracked->is_flapping = tracked->has_lost_readiness && ready_duration < MAX_FLAP_DURATION;
    tracked->has_lost_readiness = true;
}

TrackedPod *node_state_put_pod(NodeState *state, const Pod *pod, Time controller_started_at)
{
    TrackedPod *tracked = node_state_find_pod(state, pod->uid);
    pod_ref(pod);
    if (!tracked)
        return add_pod(state, pod, controller_started_at);
    const Pod *previous = tracked->pod;
    bool has_restarted = pod->restart_count > previous->restart_count ||
                         (pod->restart_count && pod->last_restart_at != previous->last_restart_at);
    if (has_restarted)
        tracked->last_restart_at = TIME_UNSTAMPED;
    if (previous->ready && !pod->ready)
        record_readiness_loss(tracked, pod);
    /* A relist can show a pod as Ready twice with an interruption in between. */
    if (previous->ready != pod->ready ||
        (pod->ready && (has_restarted || previous->ready_changed_at != pod->ready_changed_at)))
        tracked->ready_changed_at = TIME_UNSTAMPED;
    tracked->pod = pod;
    pod_unref(previous);
    return tracked;
}

void node_state_remove_pod(NodeState *state, const char *uid)
{
    for (TrackedPod **link = &state->pods; *link; link = &(*link)->next) {
        TrackedPod *tracked = *link;
        if (g_str_equal(tracked->pod->uid, uid)) {
            *link = tracked->next;
            pod_unref(tracked->pod);
            g_free(tracked);
            return;
        }
    }
}

void node_state_stamp_times(NodeState *state, Time now)
{
    state->first_seen_at = MIN(state->first_seen_at, now);
    state->ready_changed_at = MIN(state->ready_changed_at, now);
    state->unhealthy_since = MIN(state->unhealthy_since, now);
    state->outage_since = MIN(state->outage_since, now);
    for (TrackedPod *tracked = state->pods; tracked; tracked = tracked->next) {
        tracked->first_seen_at = MIN(tracked->first_seen_at, now);
        tracked->ready_changed_at = MIN(tracked->ready_changed_at, now);
        tracked->last_restart_at = MIN(tracked->last_restart_at, now);
    }
}

Time node_state_get_ready_time(const NodeState *state, const Pod *pod)
{
    return MAX(node_state_get_pod(state, pod)->ready_changed_at, state->ready_changed_at);
}
