/* Predicts the role that the controller gives to a template, by running its role assignment. Performs no I/O. */
#pragma once

#include "cli/view/rollout_view.h"

typedef enum {
    PREVIEW_UNKNOWN, /* the spec is invalid, or the template has no usable revision */
    PREVIEW_FAILED,
    PREVIEW_ALREADY_ACTIVE,
    PREVIEW_SKIPS_CANARY,
    PREVIEW_RUNS_CANARY,
} RolePreview;

/* `object` is the EDS of `view` with an edited spec or edited annotations. */
RolePreview role_preview_compute(const RolloutView *view, json_t *object);
