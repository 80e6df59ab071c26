/* Sets and clears the EDS annotations that pause a rolling update or freeze a rollout. */
#pragma once

#include "cli/framework/command.h"

typedef struct {
    const char *key;
    const char *scope;                          /* what the annotation stops, for messages: "rolling update" */
    const char *enabled_state, *disabled_state; /* for messages: "paused", "unpaused" */
    bool is_used_by_migration;                  /* it cannot be cleared while `migrate` is incomplete */
} PauseAnnotation;

/* Sets `annotation` to `enable` on the EDS that `invocation` names. Fails if it already has that value. */
bool pause_annotation_set(Invocation *invocation, const PauseAnnotation *annotation, bool enable, GError **err);
