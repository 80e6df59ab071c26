/* A step is identified by its index, and an edit of canary.steps can put another step at that index. So a canary keeps
 * a summary of each step that it has completed, and returns to the first step that no longer matches. */
#pragma once

#include "strategy/state.h"

/* Returns a new array of StepSummary for the first `count` steps. */
GArray *completed_steps_summarize(const CanarySpec *canary, size_t count);

/* Returns the index of the step that follows `completed_steps`, which may be NULL. */
size_t completed_steps_get_next_index(const CanarySpec *canary, const GArray *completed_steps);
