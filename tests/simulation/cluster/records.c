#include "tests/simulation/cluster/simulator.h"

static void add_taint(Node *node, const char *key, TaintEffect effect)
{
    node->taints = g_renew(Taint, node->taints, node->taint_count + 1);
    node->taints[node->taint_count++] = (Taint){atom_new(key), atom_new(""), effect};
}

Node *build_node_record(Atom name, const SimNodeState *state)
{
    Node *node = node_new();
    *node = (Node){atom_ref(name),
                   .created_at = state->created_at,
                   .ready_changed_at = state->ready_changed_at,
                   .ready = state->ready,
                   .cordoned = state->cordoned,
                   .deleting = state->deleting,
                   .unreachable = state->unreachable,
                   .under_pressure = state->under_pressure};
    labels_set(&node->labels, "arch", state->is_arm64 ? "arm64" : "amd64");
    if (state->has_canary_label)
        labels_set(&node->labels, "canary", "true");
    if (state->in_pool)
        labels_set(&node->labels, "pool", "true");
    if (state->zone)
        labels_set(&node->labels, "zone", (char[]){state->zone, 0});
    if (state->admin_taint)
        add_taint(node, "reserved",
                  state->admin_taint == ADMIN_TAINT_NO_EXECUTE ? TAINT_NO_EXECUTE : TAINT_NO_SCHEDULE);
    if (state->has_unready_taint) {
        const char *key = state->unreachable ? "node.kubernetes.io/unreachable" : "node.kubernetes.io/not-ready";
        add_taint(node, key, TAINT_NO_SCHEDULE);
        add_taint(node, key, TAINT_NO_EXECUTE);
    }
    return node;
}

Pod *build_pod_record(const SimPod *pod, const SimPodState *state)
{
    static const char *const WAITING_REASONS[] = {NULL, "PodInitializing", "ImagePullBackOff", "CrashLoopBackOff"};
    Duration grace_period = state->zero_grace_period ? 0 : GRACE_PERIOD;
    Pod *record = pod_new();
    *record = (Pod){
        .name = g_strdup(pod->name),
        .uid = g_strdup(pod->uid),
        .resource_version = state->resource_version,
        .node = atom_ref(pod->node->name),
        .owner_uid = state->orphaned ? NULL : atom_ref(pod->owner->uid),
        .template_hash = atom_ref(pod->hash),
        .created_at = pod->created_at,
        .started_at = state->started_at,
        .deletion_deadline = state->deleted_at ? state->deleted_at + grace_period : 0,
        .deletion_grace_period = state->deleted_at ? grace_period : 0,
        .ready_changed_at = state->ready_changed_at,
        .phase = state->phase,
        .bound = state->bound,
        .ready = state->ready,
        .unschedulable = state->unschedulable,
        .has_canary_label = state->has_canary_label,
        .has_drain_label = state->has_drain_label,
        .ended_by_shutdown = state->ended_by_shutdown,
        .restart_count = state->restart_count,
        .regular_restart_count = state->restart_count,
        .restart_reason = state->restart_count ? atom_new("Error") : NULL,
        .last_restart_at = state->last_restart_at,
        .last_run_duration = state->last_run_duration,
        .exit_code = state->restart_count ? 1 : 0,
        .waiting_reason = state->waiting_reason ? atom_new(WAITING_REASONS[state->waiting_reason]) : NULL,
        .is_initializing = state->waiting_reason == WAITING_INITIALIZING,
        .cannot_start = state->waiting_reason == WAITING_IMAGE_PULL,
        .failing_container = state->waiting_reason || state->restart_count ? atom_new("agent") : NULL,
        .status_message = state->unschedulable ? atom_new("0/1 nodes are available") : NULL,
    };
    return record;
}
