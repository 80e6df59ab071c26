#include "strategy/phase.h"

#include "strategy/reasons.h"

#include <glib.h>

static const struct {
    const char *reason;
    bool requires_canary, has_deadline, is_ready, is_stalled;
} PHASES[ROLLOUT_PHASE_COUNT] = {
    [ROLLOUT_CANARY_STARTING] = {REASON_PROGRESSING, .requires_canary = true, .has_deadline = true},
    [ROLLOUT_CANARY_BAKING] = {REASON_BAKING},
    [ROLLOUT_CANARY_AWAITING_GATES] = {REASON_AWAITING_GATES, .has_deadline = true},
    [ROLLOUT_CANARY_AWAITING_APPROVAL] = {REASON_AWAITING_APPROVAL},
    [ROLLOUT_CANARY_PAUSED] = {REASON_PAUSED, .requires_canary = true},
    [ROLLOUT_ROLLING_UPDATE] = {REASON_PROGRESSING, .has_deadline = true},
    [ROLLOUT_ROLLING_UPDATE_PAUSED] = {REASON_PAUSED},
    [ROLLOUT_COMPLETE] = {REASON_COMPLETE, .is_ready = true},
    [ROLLOUT_NO_ELIGIBLE_NODES] = {REASON_NO_ELIGIBLE_NODES, .is_ready = true},
    [ROLLOUT_NO_AVAILABLE_PODS] = {REASON_NO_AVAILABLE_PODS},
    [ROLLOUT_DEGRADED] = {REASON_DEGRADED, .is_stalled = true},
    [ROLLOUT_PREPARING] = {REASON_PROGRESSING, .has_deadline = true},
    [ROLLOUT_BLOCKED] = {REASON_HOLDING, .has_deadline = true},
    [ROLLOUT_FROZEN] = {REASON_FROZEN},
    [ROLLOUT_FAILED] = {REASON_CANARY_FAILED, .is_stalled = true},
    [ROLLOUT_HALTED] = {REASON_HALTED, .is_stalled = true},
    [ROLLOUT_DEADLINE_EXCEEDED] = {REASON_PROGRESS_DEADLINE_EXCEEDED, .has_deadline = true, .is_stalled = true},
    [ROLLOUT_INVALID_SPEC] = {REASON_INVALID_SPEC, .is_stalled = true},
};

const char *rollout_phase_get_reason(RolloutPhase phase)
{
    return PHASES[phase].reason;
}

RolloutPhase rollout_phase_from_reason(const char *reason, bool has_canary)
{
    for (RolloutPhase phase = ROLLOUT_UNKNOWN; phase < ROLLOUT_PHASE_COUNT; phase++)
        if (g_strcmp0(PHASES[phase].reason, reason) == 0 && (has_canary || !PHASES[phase].requires_canary))
            return phase;
    return ROLLOUT_UNKNOWN;
}

bool rollout_phase_is_ready(RolloutPhase phase)
{
    return PHASES[phase].is_ready;
}

bool rollout_phase_is_stalled(RolloutPhase phase)
{
    return PHASES[phase].is_stalled;
}

const char *rollout_phase_get_error_reason(RolloutPhase phase)
{
    bool is_error = (PHASES[phase].is_stalled && phase != ROLLOUT_FAILED) || phase == ROLLOUT_NO_AVAILABLE_PODS;
    return is_error ? PHASES[phase].reason : NULL;
}

bool rollout_phase_has_deadline(RolloutPhase phase)
{
    return PHASES[phase].has_deadline;
}
