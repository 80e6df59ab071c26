/* An EDS's spec.strategy, validated, with its defaults applied in memory. */
#pragma once

#include "model/int_or_percent.h"
#include "model/time.h"
#include "selector/canary/constraints.h"
#include "strategy/spec/analysis.h"

#define DEFAULT_TOLERANCE ((IntOrPercent){.value = 2, .is_percent = true})
#define DEFAULT_NO_RESTARTS_DURATION (5 * MINUTE)

typedef enum { VALIDATION_AUTO, VALIDATION_MANUAL } ValidationMode;

typedef enum {
    STEP_UNTIL_AVAILABLE, /* no `pause` */
    STEP_TIMED,
    STEP_UNTIL_PROMOTED, /* `pause: {}`, and the last step in manual mode */
} StepEndCondition;

typedef struct {
    IntOrPercent replicas;
    CanaryConstraints *constraints; /* the canary's constraints, with this step's nodeSelector if set */
    char *fingerprint;              /* hash of `replicas` and `constraints` of this and all earlier steps */
    StepEndCondition end_condition;
    Duration duration; /* 0 unless `end_condition` is STEP_TIMED */
} Step;

/* Returns true if the nodeProfile of `step` differs from the one hashed in `previous_fingerprint`. */
bool step_has_new_profile(const Step *step, const char *previous_fingerprint);

typedef struct {
    Step *steps; /* never empty; without `steps`, one step built from `replicas` and `duration` */
    size_t step_count;
    IntOrPercent tolerance;
    Duration no_restarts_duration;

    bool auto_pause;
    int auto_pause_max_restarts;
    Duration max_slow_start_duration; /* 0: no limit */

    bool auto_fail;
    int auto_fail_max_restarts;
    Duration max_restarts_duration, timeout; /* 0: no limit */

    Gate *gates;
    size_t gate_count;
    Duration gate_interval;
    int gate_failure_limit;
} CanarySpec;

typedef struct {
    Duration reconcile_frequency; /* 0: no rate limit */
    IntOrPercent max_unavailable, max_surge, max_scheduler_failures, slow_start_increase;
    int max_parallel_creation;
    Duration slow_start_interval;
    Atom topology_key; /* NULL if unset */
    Duration min_ready_duration, progress_deadline;
    int history_limit;
    int rollback_window; /* rollbackWindow.revisions; 0: no template skips the canary */
    CanarySpec *canary;  /* NULL: no canary */
} Strategy;

/* Parses spec.strategy; a NULL `json` yields the defaults. Returns NULL if `json` is invalid, with an error path
 * relative to spec.strategy. */
Strategy *strategy_parse(const json_t *json, ValidationMode default_mode, GError **err);
void strategy_free(Strategy *strategy); /* accepts NULL */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Strategy, strategy_free)
