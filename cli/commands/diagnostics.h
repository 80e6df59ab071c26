/* Errors and warnings that several commands share. Each includes the command to run next. */
#pragma once

#include "cli/view/rollout_view.h"

/* Fails unless `eds` has a canary strategy and a running canary. */
bool require_running_canary(const Eds *eds, GError **err);

/* Returns a suffix for the confirmation of `abort` or `canary fail` if a freeze or an invalid spec blocks the
 * rollback. Otherwise returns NULL. The caller frees the result. */
char *format_rollback_blocked_suffix(const Eds *eds);

/* Returns "<revision> has N Ready pods; to roll back to it, run ..." if `rollback_target` has no Ready pod and an
 * earlier revision has. Otherwise returns NULL. The caller frees the result. */
char *format_ready_alternative(const RolloutView *view, const Revision *rollback_target);

/* Prints a warning if `revision` is the active revision and is halted, because a rollback to it does not lift the
 * halt. */
void warn_if_halt_remains(const RolloutView *view, const Revision *revision);

/* Prints a warning if `rollback_target` has no Ready pod and an earlier revision has. A revision can have been active
 * without ever having a Ready pod. */
void warn_if_rollback_target_is_unready(const RolloutView *view, const Revision *rollback_target);
