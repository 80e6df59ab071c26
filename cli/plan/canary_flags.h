/* The `plan` flags that override fields of spec.strategy.canary. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef struct {
    char *replicas, *selector, *anti_affinity_keys, *coverage_keys;
} CanaryFlags;

/* Returns a JSON object with the canary fields that `flags` set, or NULL if a flag is invalid. */
json_t *canary_flags_to_json(const CanaryFlags *flags, GError **err);
