/* An EDS and its revisions, decoded by the engine's codec, with the roles that the status reports. Performs no I/O. */
#pragma once

#include "model/object_meta.h"
#include "strategy/canary/policy.h"
#include "strategy/reasons.h"
#include "strategy/revision/eds.h"

typedef struct {
    Eds *eds;
    GPtrArray *history;              /* eds->revisions, sorted by revision number */
    const Revision *active, *canary; /* as named by the EDS status, or NULL */
    const Revision *target;          /* has the EDS's current template, or NULL */
} RolloutView;

/* Decodes `eds` and those of `replica_sets` (json_t) that it owns. */
void rollout_view_init(RolloutView *view, json_t *eds, const GPtrArray *replica_sets);
void rollout_view_clear(RolloutView *view); /* accepts a zeroed view */

/* Finds a revision by its number or its name. Returns NULL if there is none. */
const Revision *rollout_view_find_revision(const RolloutView *view, const char *number_or_name);

/* Returns the revision that a rollback of the current template restores, or NULL. */
const Revision *rollout_view_find_rollback_target(const RolloutView *view);

/* If `revision` has no Ready pod, returns the earlier revision that has the most Ready pods and has not failed.
 * Otherwise returns NULL. */
const Revision *rollout_view_find_ready_alternative(const RolloutView *view, const Revision *revision);

/* Returns true if the stored state shows that `revision` has never completed a rollout, and it has no available pod.
 * Returns false if that state is insufficient, as for most revisions that an earlier release or DataDog's controller
 * has replaced. */
bool rollout_view_has_never_worked(const RolloutView *view, const Revision *revision);

/* Returns the canary revision and the step that the status reports, which is the step that `canary promote` ends. */
StepReference rollout_view_get_step_reference(const RolloutView *view);

/* Returns that step, or NULL if no canary is running or the spec has no such step. */
const Step *rollout_view_get_step(const RolloutView *view);

/* Returns the position of the running canary in `spec`. Requires view->canary. */
CanaryPosition rollout_view_get_canary_position(const RolloutView *view, const CanarySpec *spec);

static inline bool eds_is_condition_true(const Eds *eds, EdsCondition type)
{
    return eds->status.conditions[type].is_true;
}

/* `state` is one of EDS_STATE_*. */
bool eds_reports_state(const Eds *eds, const char *state);

/* Returns true if the Waiting condition has one of `reasons`, a NULL-terminated array of WAIT_*. */
bool eds_is_waiting_for(const Eds *eds, const char *const *reasons);

/* Returns true if the controller has rejected the current generation of the spec. */
bool eds_reports_invalid_spec(const Eds *eds);

/* Returns true if a canary failed after `active` was created, and the controller restored the template of `active` in
 * the spec. `active` may be NULL. */
bool eds_reports_revert(const Eds *eds, const Revision *active);

/* Returns why no pod can be replaced, even in a rollback: "the rollout is frozen". Returns NULL if nothing blocks
 * replacement. The caller frees the result. */
char *eds_format_blocked_reason(const Eds *eds);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RolloutView, rollout_view_clear)
