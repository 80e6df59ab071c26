/* The phase that `status` displays, and its exit code. It combines the controller's RolloutPhase with what that phase
 * cannot express: a stale status, a pending command, and a status written by DataDog's controller. Performs no I/O. */
#pragma once

#include "cli/view/rollout_view.h"

typedef enum {
    DISPLAY_PHASE_UNOBSERVED, /* the status predates the spec or a command annotation */
    DISPLAY_PHASE_FAILED,
    DISPLAY_PHASE_REVERTED, /* a canary failed, and the controller restored the active template in the spec */
    DISPLAY_PHASE_STALLED,
    DISPLAY_PHASE_DEGRADED,
    DISPLAY_PHASE_NO_AVAILABLE_PODS,
    DISPLAY_PHASE_NO_ELIGIBLE_NODES,
    DISPLAY_PHASE_COMPLETE,
    DISPLAY_PHASE_FROZEN,
    DISPLAY_PHASE_PAUSED,
    DISPLAY_PHASE_AWAITING_APPROVAL,
    DISPLAY_PHASE_BLOCKED,
    DISPLAY_PHASE_CANARY,
    DISPLAY_PHASE_ROLLING,
} DisplayPhase;

enum { EXIT_COMPLETE = 0, EXIT_FAILED = 1, EXIT_AWAITING_APPROVAL = 3, EXIT_IN_PROGRESS = 4 };

DisplayPhase display_phase_compute(const RolloutView *view);

/* Returns the number of available pods of the current template. */
int display_phase_count_updated_pods(const RolloutView *view, DisplayPhase phase);

int display_phase_get_exit_code(DisplayPhase phase);

/* Returns the heading of the status report: "ROLLING". */
const char *display_phase_get_heading(DisplayPhase phase);
