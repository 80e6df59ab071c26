#include "strategy/revision/history.h"

#include "strategy/revision/rollback.h"

#define FAILED_REVISION_RETENTION (2 * MINUTE)

int history_get_latest_number(const Eds *eds, const Revision *excluded)
{
    int latest = 0;
    eds_for_each_revision (eds, revision)
        if (revision != excluded)
            latest = MAX(latest, revision->persisted.number);
    return latest;
}

void history_assign_numbers(Eds *eds, Revision *target)
{
    int latest = history_get_latest_number(eds, target);
    eds_for_each_revision (eds, revision)
        if (revision != target && !revision->persisted.number && !revision->deleting)
            revision->desired.number = ++latest;
    if (target->persisted.number <= latest)
        target->desired.number = latest + 1;
}

static int compare_by_number_descending(const void *a, const void *b)
{
    return (*(const Revision *const *)b)->persisted.number - (*(const Revision *const *)a)->persisted.number;
}

GSList *history_find_expired(const Eds *eds, const RevisionRoles *roles)
{
    int limit = eds->strategy->history_limit;
    if ((int)eds->revisions->len <= limit)
        return NULL;
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, eds->revisions, NULL, NULL);
    g_ptr_array_sort(sorted, compare_by_number_descending);
    /* The rollback target has priority over newer revisions that were never promoted. */
    Revision *rollback_target = rollback_find_target(eds, roles->active);
    if (rollback_target && g_ptr_array_remove(sorted, rollback_target))
        g_ptr_array_insert(sorted, 0, rollback_target);

    GSList *expired = NULL;
    int unused_count = 0;
    bool has_kept_failure = false;
    for (unsigned i = 0; i < sorted->len; i++) {
        Revision *revision = sorted->pdata[i];
        /* A failed active revision does not count here: it is renumbered when a later failure is reverted to it. */
        bool is_newest_failure = revision_is_failed(revision) && !has_kept_failure && revision != roles->active;
        has_kept_failure |= is_newest_failure;
        if (revision == roles->active || revision == roles->target || revision->deleting || revision->owned_pod_count ||
            revision->persisted.disrupted_nodes)
            continue;
        /* Whatever the limit, `kubectl eds abort` needs the rollback target until the rollout is complete. */
        bool is_needed_for_abort = revision == rollback_target && !eds->persisted.reported.completed;
        if (++unused_count > limit && !is_newest_failure && !is_needed_for_abort)
            expired = g_slist_prepend(expired, revision);
    }
    return g_slist_reverse(expired);
}

Time history_get_deletion_time(const Revision *revision)
{
    return revision_is_failed(revision) ? revision->persisted.failed.transitioned_at + FAILED_REVISION_RETENTION : 0;
}
