/* Which revision a rollback restores, and which pod replacements are part of a rollback. roles_assign starts a
 * rollback. */
#pragma once

#include "strategy/revision/eds.h"

/* Returns the usable revision other than `excluded` that was active most recently, or NULL. */
Revision *rollback_find_last_active(const Eds *eds, const Revision *excluded);

/* Returns the revision to restore in place of `from`, or NULL: the most recently active one that has not failed. A
 * halted revision is returned only if there is no other. */
Revision *rollback_find_target(const Eds *eds, const Revision *from);

/* Returns the revision for nodes without a working pod while `active` is halted, or NULL. A revision that is known to
 * work has priority over a more recent one. */
Revision *rollback_find_fallback(const Eds *eds, const Revision *active);

/* Returns true if replacing pods of `revision` with pods of `active` is a rollback. It is not if `active` is the later
 * release, which has not run on those nodes, so the rolling update's budget applies. */
bool rollback_applies(const Revision *revision, const Revision *active);

/* Returns true if `revision` is among the last rollbackWindow.revisions revisions before `active`, has completed, and
 * has never failed or been halted. It then needs no canary. */
bool rollback_is_within_window(const Eds *eds, const Revision *revision, const Revision *active);
