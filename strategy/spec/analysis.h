/* The gates in spec.strategy.canary.analysis: its metrics and webhooks. */
#pragma once

#include "model/time.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef enum { GATE_METRIC, GATE_WEBHOOK, GATE_CONFIRM_PROMOTION } GateKind;

typedef struct {
    GateKind kind;
    char *name, *provider;
    char *query;             /* metrics only; placeholders are not expanded */
    double min, max;         /* metrics only; infinite if unset */
    char *path;              /* webhooks only */
    Duration initial_delay;  /* how long a pod must be Ready before a check includes it; 0 for webhooks */
    bool has_explicit_delay; /* the spec sets initialDelay */
} Gate;

/* Appends the gates of `analysis`, which may be NULL, to the array `*gates` of length `*gate_count`. `interval` is the
 * default initialDelay of a query without a range. The caller calls analysis_free_gates, also after a failure. */
bool analysis_parse_gates(const json_t *analysis, Duration interval, Gate **gates, size_t *gate_count, GError **err);
void analysis_free_gates(Gate *gates, size_t gate_count);
