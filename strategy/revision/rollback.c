#include "strategy/revision/rollback.h"

typedef enum { SKIP_NONE, SKIP_FAILED, SKIP_FAILED_AND_HALTED, SKIP_UNLESS_KNOWN_GOOD } RevisionFilter;

static Revision *find_last_active(const Eds *eds, const Revision *excluded, RevisionFilter filter)
{
    Revision *latest = NULL;
    eds_for_each_revision (eds, revision) {
        bool skipped = (filter >= SKIP_FAILED && revision_is_failed(revision)) ||
                       (filter >= SKIP_FAILED_AND_HALTED && revision_is_halted(revision)) ||
                       (filter == SKIP_UNLESS_KNOWN_GOOD && !revision_is_known_good(revision));
        if (revision_get_if_usable(revision) && revision != excluded && !skipped &&
            revision_get_activation_time(revision) > (latest ? revision_get_activation_time(latest) : 0))
            latest = revision;
    }
    return latest;
}

Revision *rollback_find_last_active(const Eds *eds, const Revision *excluded)
{
    return find_last_active(eds, excluded, SKIP_NONE);
}

Revision *rollback_find_target(const Eds *eds, const Revision *from)
{
    return find_last_active(eds, from, SKIP_FAILED_AND_HALTED) ?: find_last_active(eds, from, SKIP_FAILED);
}

/* The previous revision cannot help if resource overrides have caused the halt, because they apply to it too. */
Revision *rollback_find_fallback(const Eds *eds, const Revision *active)
{
    if (!revision_is_halted(active) || active->persisted.update.is_resource_update)
        return NULL;
    return find_last_active(eds, active, SKIP_UNLESS_KNOWN_GOOD) ?: rollback_find_target(eds, active);
}

/* Returns when `revision` failed, was halted, or started or ended a canary without a promotion. */
static Time get_end_time(const Revision *revision)
{
    const RevisionState *state = &revision->persisted;
    if (state->failed.is_true) /* a client writes this time, so it can be absent or early */
        return MAX(state->failed.transitioned_at, MAX(state->canary.transitioned_at, revision->created_at));
    return revision_get_activation_time(revision) ? time_truncate_to_seconds(state->update.halted_at)
                                                  : state->canary.transitioned_at;
}

bool rollback_applies(const Revision *revision, const Revision *active)
{
    if (revision == active || !(revision_is_failed_or_unpromoted(revision) || revision_is_halted(revision)))
        return false;
    Time released_at = MAX(active->created_at, active->persisted.canary.transitioned_at);
    Time ended_at = get_end_time(revision);
    /* Both are whole seconds, so the revision numbers break a tie. */
    return released_at == ended_at ? active->persisted.number < revision->persisted.number : released_at < ended_at;
}

bool rollback_is_within_window(const Eds *eds, const Revision *revision, const Revision *active)
{
    if (!revision_is_known_good(revision))
        return false;
    int later_count = 0;
    eds_for_each_revision (eds, other)
        later_count += other != active && revision_get_activation_time(other) > revision_get_activation_time(revision);
    return later_count < eds->strategy->rollback_window;
}
