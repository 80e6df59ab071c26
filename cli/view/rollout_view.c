#include "cli/view/rollout_view.h"

#include "strategy/revision/roles.h"
#include "strategy/revision/rollback.h"
#include "strategy/storage/object_reader.h"

static int compare_revision_numbers(const void *left, const void *right)
{
    const Revision *a = *(const Revision *const *)left, *b = *(const Revision *const *)right;
    return a->persisted.number - b->persisted.number;
}

void rollout_view_init(RolloutView *view, json_t *eds, const GPtrArray *replica_sets)
{
    *view = (RolloutView){object_reader_create_eds(eds, replica_sets), g_ptr_array_new()};
    g_ptr_array_extend(view->history, view->eds->revisions, NULL, NULL);
    g_ptr_array_sort(view->history, compare_revision_numbers); /* stable, so ties stay in creation order */
    view->active = eds_find_revision(view->eds, view->eds->persisted.active_revision);
    view->canary = eds_find_revision(view->eds, view->eds->persisted.canary_revision);
    view->target = roles_find_target(view->eds);
}

void rollout_view_clear(RolloutView *view)
{
    g_clear_pointer(&view->history, g_ptr_array_unref);
    eds_free(view->eds);
    *view = (RolloutView){0};
}

const Revision *rollout_view_find_revision(const RolloutView *view, const char *number_or_name)
{
    gint64 number = 0;
    if (g_ascii_string_to_signed(number_or_name, 10, 1, G_MAXINT, &number, NULL))
        eds_for_each_revision (view->eds, revision)
            if (revision->persisted.number == number)
                return revision;
    return eds_find_revision(view->eds, number_or_name);
}

const Revision *rollout_view_find_rollback_target(const RolloutView *view)
{
    return view->target != view->active ? view->active : rollback_find_target(view->eds, view->active);
}

const Revision *rollout_view_find_ready_alternative(const RolloutView *view, const Revision *revision)
{
    if (revision->status.counters.ready > 0)
        return NULL;
    const Revision *best = NULL;
    for (size_t i = 0; i < view->history->len && view->history->pdata[i] != revision; i++) {
        const Revision *earlier = view->history->pdata[i];
        if (earlier != view->target && !revision_is_failed(earlier) &&
            earlier->status.counters.ready > (best ? best->status.counters.ready : 0))
            best = earlier;
    }
    return best;
}

/* Returns true if the first rolling update of `revision` recorded that it replaces pods. Only a controller that also
 * records `has_completed` does that. */
static bool has_recorded_first_update(const Revision *revision)
{
    const UpdateProgress *update = &revision->persisted.update;
    return update->replaces_pods && !update->started_at && !update->is_resource_update;
}

/* A first install replaces no pod, so it stores nothing until it completes. The record of the update that replaced it
 * shows that its completion would have been stored. A halt of format 1 also decodes as such a record. */
static bool is_incomplete_first_install(const RolloutView *view, const Revision *revision)
{
    const Revision *successor = view->active;
    return revision->persisted.number == 1 && revision->persisted.activated_at && successor &&
           has_recorded_first_update(successor) && !successor->persisted.has_failed_earlier;
}

bool rollout_view_has_never_worked(const RolloutView *view, const Revision *revision)
{
    const StatusCounters *counters = &revision->status.counters;
    if (revision->persisted.has_completed || counters->available > 0)
        return false;
    /* The last few pods of a replaced revision can be on unreachable nodes, so they are not evidence. */
    bool has_most_pods = counters->current > 0 && (!view->active || revision == view->active ||
                                                   counters->current > view->active->status.counters.current);
    return has_most_pods || has_recorded_first_update(revision) || is_incomplete_first_install(view, revision) ||
           rollout_view_find_ready_alternative(view, revision);
}

StepReference rollout_view_get_step_reference(const RolloutView *view)
{
    return (StepReference){view->eds->persisted.canary_revision, MAX(view->eds->status.canary_step_index, 0)};
}

const Step *rollout_view_get_step(const RolloutView *view)
{
    const CanarySpec *canary = view->eds->strategy->canary;
    size_t index = (size_t)rollout_view_get_step_reference(view).step_index;
    return view->canary && canary && index < canary->step_count ? &canary->steps[index] : NULL;
}

CanaryPosition rollout_view_get_canary_position(const RolloutView *view, const CanarySpec *spec)
{
    size_t index = (size_t)rollout_view_get_step_reference(view).step_index;
    return (CanaryPosition){spec, MIN(index, spec->step_count - 1), &view->canary->persisted.progress,
                            .is_running = true};
}

bool eds_reports_state(const Eds *eds, const char *state)
{
    return g_strcmp0(eds->status.state, state) == 0;
}

bool eds_is_waiting_for(const Eds *eds, const char *const *reasons)
{
    const ConditionState *waiting = &eds->status.conditions[EDS_CONDITION_WAITING];
    return waiting->is_true && waiting->reason && g_strv_contains(reasons, waiting->reason);
}

bool eds_reports_invalid_spec(const Eds *eds)
{
    return !eds_is_status_outdated(eds) && eds->persisted.reported.phase == ROLLOUT_INVALID_SPEC;
}

bool eds_reports_revert(const Eds *eds, const Revision *active)
{
    const ConditionState *failed = &eds->status.conditions[EDS_CONDITION_CANARY_FAILED];
    return !failed->is_true && g_strcmp0(failed->reason, REASON_CANARY_FAILED) == 0 &&
           failed->transitioned_at > (active ? active->created_at : 0);
}

char *eds_format_blocked_reason(const Eds *eds)
{
    bool is_frozen = eds->persisted.commands.freeze;
    if (!eds_reports_invalid_spec(eds))
        return is_frozen ? g_strdup("the rollout is frozen") : NULL;
    return g_strdup_printf("%sthe spec is invalid (%s)", is_frozen ? "the rollout is frozen and " : "",
                           eds->status.conditions[EDS_CONDITION_RECONCILING].message ?: "");
}
