#include "cli/view/role_preview.h"

#include "strategy/revision/roles.h"
#include "strategy/storage/object_reader.h"

/* Uses the ERS counters in place of the controller's pod cache. */
static PodSummary summarize_pods(void *data, const Revision *revision)
{
    const StatusCounters *counters = &revision->status.counters;
    return (PodSummary){.has_pod = counters->current > 0, .has_ready_pod_outside_canary = counters->ready > 0};
}

RolePreview role_preview_compute(const RolloutView *view, json_t *object)
{
    g_autoptr(GPtrArray) replica_sets = g_ptr_array_new();
    eds_for_each_revision (view->eds, revision)
        g_ptr_array_add(replica_sets, revision->object);
    g_autoptr(Eds) eds = object_reader_create_eds(object, replica_sets);
    eds_for_each_revision (eds, revision)
        revision->owned_pod_count = revision->status.counters.current;

    PodSummarizer pods = {summarize_pods};
    RoleAssignment roles = roles_identify(eds, pods);
    if (roles.status != ROLES_RESOLVED)
        return PREVIEW_UNKNOWN;
    const Revision *target = roles.desired.target;
    if (revision_is_failed(target))
        return PREVIEW_FAILED;
    if (target == roles.desired.active)
        return PREVIEW_ALREADY_ACTIVE;
    roles_assign(&roles, eds, pods, 0);
    bool runs_canary = roles.canary_was_reset || (roles.status == ROLES_RESOLVED && roles.desired.canary == target);
    return runs_canary ? PREVIEW_RUNS_CANARY : PREVIEW_SKIPS_CANARY;
}
