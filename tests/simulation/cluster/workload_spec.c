#include "tests/simulation/cluster/workload_spec.h"

#include "model/json_fields.h"

#include <string.h>

#define IMAGE_PREFIX "agent:"

static json_t *encode_count(IntOrPercent count)
{
    return count.is_percent ? json_sprintf("%d%%", count.value) : json_integer(count.value);
}

static json_t *encode_duration(int seconds)
{
    return json_sprintf("%ds", seconds);
}

static json_t *encode_optional_duration(int seconds)
{
    return seconds ? encode_duration(seconds) : NULL;
}

static void add_steps(json_t *canary, const SimStrategy *strategy)
{
    if (strategy->step_count == 1 && strategy->steps[0].pause == SIM_PAUSE_TIMED) {
        json_object_set_new(canary, "replicas", encode_count(strategy->steps[0].replicas));
        json_object_set_new(canary, "duration", encode_duration(strategy->steps[0].pause_seconds));
        return;
    }
    json_t *steps = json_array();
    for (const SimCanaryStep *step = strategy->steps; step < strategy->steps + strategy->step_count; step++) {
        json_t *duration = step->pause == SIM_PAUSE_TIMED ? encode_duration(step->pause_seconds) : NULL;
        json_t *pause = step->pause == SIM_PAUSE_NONE ? NULL : json_pack("{s:o*}", "duration", duration);
        json_array_append_new(steps, json_pack("{s:o,s:o*}", "replicas", encode_count(step->replicas), "pause", pause));
    }
    json_object_set_new(canary, "steps", steps);
}

static void add_node_constraints(json_t *canary, const SimStrategy *strategy)
{
    if (strategy->node_selector)
        json_object_set_new(canary, "nodeSelector", json_pack("{s:{s:s}}", "matchLabels", "canary", "true"));
    if (strategy->zone_anti_affinity)
        json_object_set_new(canary, "nodeAntiAffinityKeys", json_pack("[s]", "zone"));
    if (strategy->arch_coverage)
        json_object_update_new(
            canary, json_pack("{s:[s],s:i}", "nodeCoverageKeys", "arch", "maxReplicas", COVERAGE_MAX_REPLICAS));
    if (strategy->pod_anti_affinity)
        json_object_set_new(canary, "affinity",
                            json_pack("{s:{s:[{s:s,s:{s:{s:s}}}]}}", "podAntiAffinity",
                                      "requiredDuringSchedulingIgnoredDuringExecution", "topologyKey", "zone",
                                      "labelSelector", "matchLabels", "app", "database"));
}

static json_t *build_analysis(const SimStrategy *strategy)
{
    json_t *analysis = json_pack("{s:s,s:i}", "interval", "1m", "failureLimit", strategy->failure_limit);
    if (strategy->metric_gate)
        json_object_set_new(analysis, "metrics",
                            json_pack("[{s:s,s:s,s:s,s:s,s:{s:i}}]", "name", "errors", "provider", "prod", "query",
                                      "errors", "initialDelay", "0s", "thresholdRange", "max", 1));
    if (strategy->confirmation_gate)
        json_object_set_new(analysis, "webhooks",
                            json_pack("[{s:s,s:s,s:s,s:s}]", "name", "approval", "provider", "qa", "path", "/approve",
                                      "type", "confirm-promotion"));
    return analysis;
}

static json_t *build_canary(const SimStrategy *strategy)
{
    json_t *canary = json_pack(
        "{s:s*,s:i,s:o,s:{s:b,s:o*},s:{s:b,s:o*}}", "validationMode", strategy->manual_validation ? "manual" : NULL,
        "tolerance", strategy->tolerance, "noRestartsDuration", encode_duration(strategy->no_restarts_duration),
        "autoPause", "enabled", !strategy->no_auto_pause, "maxSlowStartDuration",
        encode_optional_duration(strategy->max_slow_start_duration), "autoFail", "enabled", !strategy->no_auto_fail,
        "canaryTimeout", encode_optional_duration(strategy->canary_timeout));
    add_steps(canary, strategy);
    add_node_constraints(canary, strategy);
    if (strategy->metric_gate || strategy->confirmation_gate)
        json_object_set_new(canary, "analysis", build_analysis(strategy));
    return canary;
}

json_t *spec_build_strategy(const SimStrategy *strategy)
{
    json_t *rolling_update = json_pack(
        "{s:o,s:o,s:i,s:o*,s:i,s:o*,s:s*}", "maxUnavailable",
        strategy->malformed ? json_string("many") : encode_count(strategy->max_unavailable), "maxSurge",
        encode_count(strategy->max_surge), "maxPodSchedulerFailure", strategy->max_scheduler_failures,
        "maxParallelPodCreation",
        strategy->max_parallel_creations ? json_integer(strategy->max_parallel_creations) : NULL,
        "slowStartAdditiveIncrease", strategy->slow_start_increase ?: 1000, "slowStartIntervalDuration",
        encode_optional_duration(strategy->slow_start_interval), "topologyKey", strategy->by_zone ? "zone" : NULL);
    return json_pack("{s:o,s:o,s:i,s:i,s:o*,s:o*}", "reconcileFrequency",
                     encode_duration(strategy->reconcile_frequency), "rollingUpdate", rolling_update, "minReadySeconds",
                     strategy->min_ready_seconds, "revisionHistoryLimit", strategy->history_limit, "progressDeadline",
                     encode_optional_duration(strategy->progress_deadline), "canary",
                     strategy->step_count ? build_canary(strategy) : NULL);
}

static void add_toleration(json_t *tolerations, const char *key)
{
    json_array_append_new(tolerations, json_pack("{s:s,s:s}", "key", key, "operator", "Exists"));
}

json_t *spec_build_template(int release_number, const Release *release)
{
    json_t *ports = release->host_port ? json_pack("[{s:i,s:i}]", "containerPort", 8125, "hostPort", 8125) : NULL;
    json_t *selector = release->pool_only ? json_pack("{s:s}", "pool", "true") : NULL;
    json_t *tolerations = release->tolerates_admin_taint || release->tolerates_unready_nodes ? json_array() : NULL;
    if (release->tolerates_admin_taint)
        add_toleration(tolerations, "reserved");
    if (release->tolerates_unready_nodes) {
        add_toleration(tolerations, "node.kubernetes.io/not-ready");
        add_toleration(tolerations, "node.kubernetes.io/unreachable");
    }
    return json_pack("{s:{s:[{s:s,s:o,s:o*}],s:o*,s:o*}}", "spec", "containers", "name", "agent", "image",
                     json_sprintf(IMAGE_PREFIX "%d", release_number), "ports", ports, "nodeSelector", selector,
                     "tolerations", tolerations);
}

int spec_parse_release(const char *text)
{
    return (int)g_ascii_strtoll(strstr(text, IMAGE_PREFIX) + strlen(IMAGE_PREFIX), NULL, 10);
}

int spec_get_release(const json_t *object)
{
    const json_t *containers =
        field_get(field_get(field_get(field_get(object, "spec"), "template"), "spec"), "containers");
    return spec_parse_release(field_get_string(json_array_get(containers, 0), "image"));
}

Duration spec_get_progress_deadline(const SimStrategy *strategy)
{
    return (strategy->progress_deadline ?: DEFAULT_PROGRESS_DEADLINE_SECONDS) * SECOND;
}

Duration spec_get_no_restarts_duration(const SimStrategy *strategy)
{
    bool is_set = strategy->step_count && !strategy->manual_validation;
    return (is_set ? strategy->no_restarts_duration : DEFAULT_NO_RESTARTS_SECONDS) * SECOND;
}

int spec_resolve_count(IntOrPercent count, int node_count)
{
    return count.is_percent ? (count.value * node_count + 99) / 100 : count.value;
}
