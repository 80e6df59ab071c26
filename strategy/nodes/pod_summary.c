#include "strategy/nodes/pod_summary.h"

#include "strategy/nodes/expectations.h"

static bool is_serving_outside_canary(const NodeState *state, const Revision *revision, const Pod *pod)
{
    return state->node && !state->is_canary && pod->owner_uid == revision->uid && pod->ready &&
           !pod_is_terminating(pod) && !expectation_deletes_pod(&state->expected_write, pod) &&
           !expectation_deletes_pod(&state->unconfirmed_write, pod) &&
           placement_get_fit(revision->placement, state->node) == FIT_ELIGIBLE;
}

PodSummary pod_summary_compute(const NodeTable *table, const Eds *eds, const Revision *revision)
{
    PodSummary summary = {0};
    node_table_for_each (table, state) {
        for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next) {
            const Pod *pod = tracked->pod;
            if (revision_matches_pod(revision, pod)) {
                summary.has_pod = true;
                summary.has_restarted_pod |= pod->restart_count > 0;
                summary.has_ready_pod_outside_canary |= is_serving_outside_canary(state, revision, pod);
            } else if (!pod_is_terminating(pod) && !pod_is_finished(pod)) {
                summary.has_unmanaged_pod |= !revision_get_if_usable(eds_find_revision_by_uid(eds, pod->owner_uid));
            }
        }
    }
    return summary;
}

PodCounts pod_summary_count_nodes(const NodeTable *table)
{
    PodCounts counts = {0};
    node_table_for_each (table, state) {
        bool has_ready_pod = false;
        for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next)
            has_ready_pod |= tracked->pod->ready && !pod_is_terminating(tracked->pod);
        counts.current += state->pods != NULL;
        counts.ready += has_ready_pod;
    }
    counts.available = counts.ready;
    return counts;
}
