#include "strategy/analysis/pod_overlap.h"

void pod_overlaps_init(PodOverlaps *overlaps)
{
    *overlaps = (PodOverlaps){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void pod_overlaps_clear(PodOverlaps *overlaps)
{
    g_hash_table_unref(overlaps->end_times);
}

/* A pod counts as stopped after its grace period, so that a finalizer cannot delay the checks indefinitely. */
static bool has_overlap(ReconcileContext *context, const NodeState *state)
{
    if (!state || state->classification.canary_pod_status < CANARY_POD_READY)
        return false;
    for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next) {
        const Pod *pod = tracked->pod;
        if (pod != state->classification.canary_pod && !pod_is_finished(pod) &&
            !(pod_is_terminating(pod) && context_has_reached(context, pod->deletion_deadline)))
            return true;
    }
    return false;
}

void pod_overlaps_update(PodOverlaps *overlaps, ReconcileContext *context)
{
    const NodeTable *nodes = context->nodes;
    bool can_start =
        context->eds->strategy->max_surge.value > 0 && overlaps->status_generation != nodes->canary_status_generation;
    if (!can_start && !overlaps->ongoing_count)
        return;
    overlaps->status_generation = nodes->canary_status_generation;
    overlaps->ongoing_count = 0;
    for (guint i = 0; i < nodes->canary_nodes->len; i++) {
        Atom name = nodes->canary_nodes->pdata[i];
        bool is_ongoing = has_overlap(context, node_table_find(nodes, name));
        overlaps->ongoing_count += is_ongoing;
        if (is_ongoing == (pod_overlaps_get_node_end_time(overlaps, name) == NEVER))
            continue;
        Time end_time = is_ongoing ? NEVER : context->now;
        g_hash_table_insert(overlaps->end_times, g_strdup(name), g_memdup2(&end_time, sizeof end_time));
        if (!is_ongoing)
            overlaps->last_ended_at = context->now;
    }
}

Time pod_overlaps_get_node_end_time(const PodOverlaps *overlaps, const char *node_name)
{
    const Time *end_time = g_hash_table_lookup(overlaps->end_times, node_name);
    return end_time ? *end_time : 0;
}

Time pod_overlaps_get_last_end_time(const PodOverlaps *overlaps)
{
    return overlaps->ongoing_count ? NEVER : overlaps->last_ended_at;
}
