#include "strategy/reconcile/persistence.h"

#include "strategy/status/compute.h"
#include "strategy/storage/object_writer.h"

#define STATUS_DELAY (100 * MILLISECOND) /* so that the watch events of one change share a write */
#define STATUS_MIN_INTERVAL SECOND

/* The caller clears the result. */
static RolloutStatus compute_eds_status(Rollout *rollout, ReconcileContext *context, CanaryWait canary_wait)
{
    StatusSchedule *schedule = &rollout->status_schedule;
    context_report_error(context, WAIT_REVISION_WRITE_FAILED,
                         object_writer_get_revert_error(&rollout->store, rollout->eds));
    StatusResult result = status_compute_rollout(&(StatusInput){context, canary_wait, schedule->deadline_started_at});
    schedule->deadline_started_at = result.deadline_started_at;
    schedule->due_at = MIN(schedule->due_at, result.deadline);

    context->result.has_error = result.status.conditions[EDS_CONDITION_RECONCILE_ERROR].is_true;
    return result.status;
}

static WriteResult write_revision(Rollout *rollout, ReconcileContext *context, const Revision *revision)
{
    g_auto(RevisionStatus) status = status_compute_revision(context, revision);
    return object_writer_write_revision(&rollout->store, context, revision, &status);
}

void persistence_write_decisions(Rollout *rollout, ReconcileContext *context, CanaryWait canary_wait)
{
    const char *rejection = object_writer_get_revert_error(&rollout->store, rollout->eds);
    eds_for_each_revision (rollout->eds, revision) {
        if (revision_is_dirty(revision)) {
            rejection = rejection ?: object_store_get(&rollout->store, revision)->request.last_error;
            write_revision(rollout, context, revision);
        }
    }
    /* An ERS that cannot be written blocks the rollout, and only the EDS's status can report that. */
    bool is_eds_dirty = eds_is_dirty(rollout->eds);
    if (!is_eds_dirty)
        context_report_error(context, WAIT_REVISION_WRITE_FAILED, rejection);
    g_auto(RolloutStatus) status = compute_eds_status(rollout, context, canary_wait);
    if (is_eds_dirty || rejection)
        object_writer_write_eds(&rollout->store, context, &status);
}

static void update_schedule(StatusSchedule *schedule, WriteResult result, Time now)
{
    if (result != WRITE_NOT_NEEDED)
        schedule->last_written_at = now;
    if (result == WRITE_DEFERRED)
        schedule->due_at = MIN(schedule->due_at, now + STATUS_MIN_INTERVAL);
}

void persistence_write_status(Rollout *rollout, ReconcileContext *context, CanaryWait canary_wait)
{
    StatusSchedule *schedule = &rollout->status_schedule;
    Time now = context->now;
    /* A start or a spec edit resets the errors. The responses to the requests just sent may set them again. */
    if (!schedule->due_at && context->actions->len)
        schedule->due_at = now + STATUS_DELAY;
    if (now < schedule->due_at) {
        Time earliest = MAX(now + STATUS_DELAY, MIN(schedule->last_written_at, now) + STATUS_MIN_INTERVAL);
        schedule->due_at = MIN(schedule->due_at, earliest);
        return;
    }
    schedule->due_at = NEVER;
    eds_for_each_revision (rollout->eds, revision)
        update_schedule(schedule, write_revision(rollout, context, revision), now);
    g_auto(RolloutStatus) status = compute_eds_status(rollout, context, canary_wait);
    update_schedule(schedule, object_writer_write_eds(&rollout->store, context, &status), now);
}
