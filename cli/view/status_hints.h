/* The commands that `status` suggests as the next step. Performs no I/O. */
#pragma once

#include "cli/view/rollout_phase.h"

typedef struct {
    const RolloutView *view;
    DisplayPhase phase;
    bool has_unready_canary_pods;
    bool is_watching;             /* `status --watch` is running */
    const char *connection_flags; /* appended to the object name: " -n monitoring" */
} HintContext;

/* Appends one line per suggested command. */
void status_hints_render(const HintContext *context, GString *out);
