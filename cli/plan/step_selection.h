/* Predicts the controller's canary node selection for the current step and each later step. */
#pragma once

#include "cli/plan/input.h"

typedef struct {
    size_t step_index;       /* the current step of a running canary, otherwise 0 */
    Selection *selection;    /* for that step */
    bool exceeds_loss_limit; /* the step has lost too many nodes, so `selection` has no replacements */
    GArray *node_counts;     /* int: canary nodes in that step and each later one; empty without a canary strategy */
    GPtrArray *canary_nodes; /* Node: of all those steps, in order of first selection */
    Duration total_pause;    /* the sum of those steps' pause durations */
    int approval_count;      /* how many of those steps require approval */
} StepSelection;

/* Appends newly allocated strings to `warnings`. `input` must outlive `steps`. */
void step_selection_init(StepSelection *steps, const PlanInput *input, GPtrArray *warnings);
void step_selection_clear(StepSelection *steps);

/* Returns a one-line summary of `selection`. The caller frees it. */
char *step_selection_format_summary(const StepSelection *steps);
