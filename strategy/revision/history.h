/* Numbers the revisions, and finds those that exceed spec.strategy.revisionHistoryLimit. */
#pragma once

#include "strategy/revision/roles.h"

/* Returns the highest number of any revision other than `excluded`, or 0. */
int history_get_latest_number(const Eds *eds, const Revision *excluded);

/* Numbers each revision that has no number, and gives `target` the highest. */
void history_assign_numbers(Eds *eds, Revision *target);

/* Returns the revisions that are no longer needed, newest first, or NULL. The caller frees the list. */
GSList *history_find_expired(const Eds *eds, const RevisionRoles *roles);

/* Returns the earliest time to delete an expired revision. A failed one is kept briefly, as DataDog keeps it. */
Time history_get_deletion_time(const Revision *revision);
