/* A selection that owns all of its input, so that another thread can compute it. */
#pragma once

#include "selector/canary/selection.h"

/* Reference-counted. Only selection_job_run may be called on another thread: the reference counts of a job, a Node, a
 * Pod, a Placement and a CanaryConstraints are not atomic. */
typedef struct {
    SelectionInput input; /* immutable */
    Selection *result;    /* NULL until selection_job_run has returned */
    int is_cancelled;     /* accessed atomically */
} SelectionJob;

/* Copies `input`, and shares its immutable parts. */
SelectionJob *selection_job_new(const SelectionInput *input);
SelectionJob *selection_job_ref(SelectionJob *job);
void selection_job_unref(SelectionJob *job);

void selection_job_run(SelectionJob *job);

/* Makes selection_job_run return early, with a result that must be discarded. */
void selection_job_cancel(SelectionJob *job);

/* Returns an estimate of the work of selection_compute(). One unit is about half a microsecond. */
int64_t selection_estimate_cost(const SelectionInput *input);
