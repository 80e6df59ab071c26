#include "strategy/canary/completed_steps.h"

static StepSummary summarize_step(const Step *step)
{
    return (StepSummary){step->replicas, step->end_condition, step->duration};
}

GArray *completed_steps_summarize(const CanarySpec *canary, size_t count)
{
    GArray *summaries = g_array_new(FALSE, FALSE, sizeof(StepSummary));
    for (size_t i = 0; i < count; i++) {
        StepSummary summary = summarize_step(&canary->steps[i]);
        g_array_append_val(summaries, summary);
    }
    return summaries;
}

size_t completed_steps_get_next_index(const CanarySpec *canary, const GArray *completed_steps)
{
    size_t index = 0;
    for (; completed_steps && index < completed_steps->len && index + 1 < canary->step_count; index++) {
        StepSummary summary = summarize_step(&canary->steps[index]);
        if (!step_summary_equal(&summary, &g_array_index(completed_steps, StepSummary, index)))
            break;
    }
    return index;
}
