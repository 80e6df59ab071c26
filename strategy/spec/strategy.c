#include "strategy/spec/strategy.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"
#include "selector/match/requirement.h"

#define MAX_STEPS 32

static bool read_positive_duration(const json_t *json, const char *key, Duration *out, GError **err)
{
    return field_read_duration(json, key, out, err) &&
           (*out > 0 || error_set_field(err, key, "must be greater than 0s"));
}

/* `*out` == 0 means no limit, so an explicit "0s" is stored as 1 microsecond. */
static bool read_time_limit(const json_t *json, const char *key, Duration *out, GError **err)
{
    if (!field_read_duration(json, key, out, err))
        return false;
    if (field_get(json, key))
        *out = MAX(*out, 1);
    return true;
}

static bool read_topology_key(const json_t *json, Atom *out, GError **err)
{
    const char *key = NULL;
    if (!field_read_string(json, "topologyKey", &key, err))
        return false;
    *out = atom_new(key);
    return !key || validate_label_key(key, err) || error_prepend_path(err, "topologyKey");
}

static bool read_rolling_update(const json_t *json, Strategy *out, GError **err)
{
    if (!field_validate_keys(json,
                             NAMES("maxUnavailable", "maxSurge", "maxPodSchedulerFailure", "maxParallelPodCreation",
                                   "slowStartIntervalDuration", "slowStartAdditiveIncrease", "topologyKey"),
                             err) ||
        !field_read_int_or_percent(json, "maxUnavailable", &out->max_unavailable, err) ||
        !field_read_int_or_percent(json, "maxSurge", &out->max_surge, err) ||
        !field_read_int_or_percent(json, "maxPodSchedulerFailure", &out->max_scheduler_failures, err) ||
        !field_read_int(json, "maxParallelPodCreation", 1, &out->max_parallel_creation, err) ||
        !read_positive_duration(json, "slowStartIntervalDuration", &out->slow_start_interval, err) ||
        !field_read_int_or_percent(json, "slowStartAdditiveIncrease", &out->slow_start_increase, err) ||
        !read_topology_key(json, &out->topology_key, err))
        return false;
    if (out->max_unavailable.value == 0 && out->max_surge.value == 0)
        return error_set_field(err, "maxUnavailable", "must be greater than 0 when maxSurge is 0");
    return out->slow_start_increase.value > 0 ||
           error_set_field(err, "slowStartAdditiveIncrease", "must be greater than 0");
}

/* Omits empty constraints, so that the fingerprint is unchanged when DataDog's controller stores `nodeSelector: {}`.
 * With a nodeProfile, the format is "<digest>/<nodeProfile digest>". */
static char *compute_fingerprint(const json_t *constraints, IntOrPercent replicas, const Step *previous)
{
    json_auto_t *inputs = json_pack("{s:[i,b],s:s*}", "replicas", replicas.value, replicas.is_percent, "previous",
                                    previous ? previous->fingerprint : NULL);
    for (const char *const *key = NAMES(CANARY_CONSTRAINT_FIELDS); *key; key++)
        if (!value_is_empty(field_get(constraints, *key)))
            json_object_set(inputs, *key, field_get(constraints, *key));
    g_autofree char *digest = canonical_json_hash(inputs);
    const json_t *profile = field_get(inputs, "nodeProfile");
    g_autofree char *profile_digest = profile ? canonical_json_hash(profile) : NULL;
    return profile ? g_strdup_printf("%.10s/%.10s", digest, profile_digest) : g_strndup(digest, 10);
}

bool step_has_new_profile(const Step *step, const char *previous_fingerprint)
{
    return g_strcmp0(strchr(step->fingerprint, '/'), strchr(previous_fingerprint, '/')) != 0;
}

/* Reads `replicas` from `json`, and the CANARY_CONSTRAINT_FIELDS from `constraints`. */
static bool read_node_selection(const json_t *json, const json_t *constraints, const Step *previous, Step *step,
                                GError **err)
{
    step->replicas = (IntOrPercent){.value = 1};
    if (!field_read_int_or_percent(json, "replicas", &step->replicas, err))
        return false;
    step->fingerprint = compute_fingerprint(constraints, step->replicas, previous);
    step->constraints = canary_constraints_parse(constraints, err);
    return step->constraints != NULL;
}

static bool read_pause(const json_t *pause, Step *step, GError **err)
{
    if (pause)
        step->end_condition = field_get(pause, "duration") ? STEP_TIMED : STEP_UNTIL_PROMOTED;
    return field_validate_keys(pause, NAMES("duration"), err) &&
           field_read_duration(pause, "duration", &step->duration, err);
}

static bool read_step(const json_t *json, const json_t *canary, const Step *previous, Step *step, GError **err)
{
    if (!field_validate_keys(json, NAMES("replicas", "pause", "nodeSelector"), err))
        return false;
    if (!field_get(json, "replicas"))
        return error_set_field(err, "replicas", "is required");
    json_auto_t *constraints = json_copy((json_t *)canary);
    if (field_get(json, "nodeSelector"))
        json_object_set(constraints, "nodeSelector", field_get(json, "nodeSelector"));
    return read_node_selection(json, constraints, previous, step, err) &&
           (read_pause(field_get(json, "pause"), step, err) || error_prepend_path(err, "pause"));
}

/* An integer and a percentage are not comparable without the node count, unless the later value is 0. */
static bool validate_step_replicas(const Step *steps, const Step *step, GError **err)
{
    for (const Step *earlier = steps; earlier < step; earlier++)
        if (earlier->replicas.value > step->replicas.value &&
            (earlier->replicas.is_percent == step->replicas.is_percent || step->replicas.value == 0))
            return error_set_field(
                err, "replicas",
                "is %d%s, but must be at least steps[%td].replicas, %d%s, because step sizes are cumulative",
                step->replicas.value, step->replicas.is_percent ? "%" : "", earlier - steps, earlier->replicas.value,
                earlier->replicas.is_percent ? "%" : "");
    return true;
}

static void free_steps(CanarySpec *canary)
{
    for (size_t i = 0; i < canary->step_count; i++) {
        canary_constraints_free(canary->steps[i].constraints);
        g_free(canary->steps[i].fingerprint);
    }
    g_free(canary->steps);
}

static void reset_steps(CanarySpec *canary, size_t count)
{
    free_steps(canary);
    canary->steps = g_new0(Step, count);
    canary->step_count = count;
}

/* Reads the canary-level fields first, even if `steps` overrides them, so that their errors do not get a step's
 * path. */
static bool read_steps(const json_t *json, CanarySpec *out, GError **err)
{
    json_t *steps = NULL;
    reset_steps(out, 1);
    out->steps[0] = (Step){.end_condition = STEP_TIMED, .duration = 10 * MINUTE};
    if (!read_node_selection(json, json, NULL, out->steps, err) ||
        !field_read_duration(json, "duration", &out->steps->duration, err) ||
        !field_read_array(json, "steps", &steps, err))
        return false;
    size_t count = json_array_size(steps);
    if (count > MAX_STEPS)
        return error_set_field(err, "steps", "expected at most %d steps, got %zu", MAX_STEPS, count);
    if (count > 0)
        reset_steps(out, count);
    for (size_t i = 0; i < count; i++)
        if (!read_step(json_array_get(steps, i), json, i > 0 ? &out->steps[i - 1] : NULL, &out->steps[i], err) ||
            !validate_step_replicas(out->steps, &out->steps[i], err))
            return error_prepend_path(err, "steps[%zu]", i);
    return true;
}

/* Manual mode ignores `duration` and `noRestartsDuration` instead of rejecting them, because DataDog's controller
 * stores defaults for both. */
static bool read_validation_mode(const json_t *json, int mode, CanarySpec *out, GError **err)
{
    if (!field_read_enum(json, "validationMode", NAMES("auto", "manual"), &mode, err))
        return false;
    if (mode == VALIDATION_MANUAL) {
        out->steps[out->step_count - 1].end_condition = STEP_UNTIL_PROMOTED;
        out->steps[out->step_count - 1].duration = 0;
        out->no_restarts_duration = DEFAULT_NO_RESTARTS_DURATION;
    }
    return true;
}

static bool read_auto_pause(const json_t *json, CanarySpec *out, GError **err)
{
    return field_validate_keys(json, NAMES("enabled", "maxRestarts", "maxSlowStartDuration"), err) &&
           field_read_bool(json, "enabled", &out->auto_pause, err) &&
           field_read_int(json, "maxRestarts", 0, &out->auto_pause_max_restarts, err) &&
           read_time_limit(json, "maxSlowStartDuration", &out->max_slow_start_duration, err);
}

/* Ignores the defaults, so that a spec from before initialDelay existed stays valid. */
static Duration get_longest_explicit_delay(const CanarySpec *canary)
{
    Duration longest = 0;
    for (size_t i = 0; i < canary->gate_count; i++)
        if (canary->gates[i].has_explicit_delay)
            longest = MAX(longest, canary->gates[i].initial_delay);
    return longest;
}

static bool validate_canary_timeout(const CanarySpec *canary, GError **err)
{
    Duration initial_delay = get_longest_explicit_delay(canary);
    Duration total_duration = 0;
    bool includes_delay = false;
    for (const Step *step = canary->steps; step < canary->steps + canary->step_count; step++) {
        bool is_delayed = step->end_condition != STEP_UNTIL_PROMOTED && initial_delay > step->duration;
        total_duration += is_delayed ? initial_delay : step->duration;
        includes_delay |= is_delayed;
    }
    if (canary->timeout == 0 || canary->timeout > total_duration)
        return true;
    g_autofree char *total_text = duration_format(total_duration);
    g_autofree char *timeout_text = duration_format(canary->timeout);
    return error_set_field(err, "canaryTimeout", "is %s, but must be longer than the canary's duration, %s%s",
                           timeout_text, total_text, includes_delay ? ", which includes a metric's initialDelay" : "");
}

static bool read_auto_fail(const json_t *json, CanarySpec *out, GError **err)
{
    if (!field_validate_keys(json, NAMES("enabled", "maxRestarts", "maxRestartsDuration", "canaryTimeout"), err) ||
        !field_read_bool(json, "enabled", &out->auto_fail, err) ||
        !field_read_int(json, "maxRestarts", 0, &out->auto_fail_max_restarts, err) ||
        !read_time_limit(json, "maxRestartsDuration", &out->max_restarts_duration, err) ||
        !read_time_limit(json, "canaryTimeout", &out->timeout, err))
        return false;
    if (out->auto_fail && out->auto_pause && out->auto_fail_max_restarts < out->auto_pause_max_restarts)
        return error_set_field(err, "maxRestarts", "is %d, but must be at least autoPause.maxRestarts, %d",
                               out->auto_fail_max_restarts, out->auto_pause_max_restarts);
    return !out->auto_fail || validate_canary_timeout(out, err);
}

static bool read_analysis(const json_t *json, CanarySpec *out, GError **err)
{
    return field_validate_keys(json, NAMES("interval", "failureLimit", "metrics", "webhooks"), err) &&
           field_read_duration(json, "interval", &out->gate_interval, err) &&
           (out->gate_interval >= SECOND || error_set_field(err, "interval", "expected at least 1s")) &&
           field_read_int(json, "failureLimit", 0, &out->gate_failure_limit, err) &&
           analysis_parse_gates(json, out->gate_interval, &out->gates, &out->gate_count, err);
}

static bool read_canary(const json_t *json, ValidationMode default_mode, CanarySpec *out, GError **err)
{
    *out = (CanarySpec){
        .tolerance = DEFAULT_TOLERANCE,
        .no_restarts_duration = DEFAULT_NO_RESTARTS_DURATION,
        .auto_pause = true,
        .auto_pause_max_restarts = 2,
        .auto_fail = true,
        .auto_fail_max_restarts = 5,
        .gate_interval = MINUTE,
    };
    return field_validate_keys(json,
                               NAMES("replicas", "duration", "noRestartsDuration", "validationMode", "tolerance",
                                     "steps", "autoPause", "autoFail", "analysis", CANARY_CONSTRAINT_FIELDS),
                               err) &&
           read_steps(json, out, err) && field_read_int_or_percent(json, "tolerance", &out->tolerance, err) &&
           field_read_duration(json, "noRestartsDuration", &out->no_restarts_duration, err) &&
           read_validation_mode(json, default_mode, out, err) &&
           (read_auto_pause(field_get(json, "autoPause"), out, err) || error_prepend_path(err, "autoPause")) &&
           (read_analysis(field_get(json, "analysis"), out, err) || error_prepend_path(err, "analysis")) &&
           (read_auto_fail(field_get(json, "autoFail"), out, err) || error_prepend_path(err, "autoFail"));
}

static bool read_rollback_window(const json_t *json, Strategy *out, GError **err)
{
    return field_validate_keys(json, NAMES("revisions"), err) &&
           field_read_int(json, "revisions", 0, &out->rollback_window, err);
}

static bool read_strategy(const json_t *json, ValidationMode default_mode, Strategy *out, GError **err)
{
    int min_ready_seconds = 0;
    if (!field_validate_keys(json,
                             NAMES("canary", "rollingUpdate", "reconcileFrequency", "minReadySeconds",
                                   "progressDeadline", "revisionHistoryLimit", "rollbackWindow"),
                             err) ||
        !field_read_duration(json, "reconcileFrequency", &out->reconcile_frequency, err) ||
        !field_read_int(json, "minReadySeconds", 0, &min_ready_seconds, err) ||
        !read_positive_duration(json, "progressDeadline", &out->progress_deadline, err) ||
        !field_read_int(json, "revisionHistoryLimit", 0, &out->history_limit, err))
        return false;
    out->min_ready_duration = min_ready_seconds * SECOND;
    if (!read_rolling_update(field_get(json, "rollingUpdate"), out, err))
        return error_prepend_path(err, "rollingUpdate");
    if (!read_rollback_window(field_get(json, "rollbackWindow"), out, err))
        return error_prepend_path(err, "rollbackWindow");
    if (!field_get(json, "canary"))
        return true;
    out->canary = g_new(CanarySpec, 1);
    return read_canary(field_get(json, "canary"), default_mode, out->canary, err) || error_prepend_path(err, "canary");
}

Strategy *strategy_parse(const json_t *json, ValidationMode default_mode, GError **err)
{
    Strategy *strategy = g_new(Strategy, 1);
    *strategy = (Strategy){
        .reconcile_frequency = 10 * SECOND,
        .max_unavailable = {.value = 1},
        .slow_start_increase = {.value = 1},
        .max_parallel_creation = 250,
        .slow_start_interval = MINUTE,
        .progress_deadline = 10 * MINUTE,
        .history_limit = 5,
        .rollback_window = 1,
    };
    if (read_strategy(json, default_mode, strategy, err))
        return strategy;
    strategy_free(strategy);
    return NULL;
}

void strategy_free(Strategy *strategy)
{
    if (!strategy)
        return;
    if (strategy->canary) {
        free_steps(strategy->canary);
        analysis_free_gates(strategy->canary->gates, strategy->canary->gate_count);
    }
    g_free(strategy->canary);
    atom_unref(strategy->topology_key);
    g_free(strategy);
}
