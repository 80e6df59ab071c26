#include "strategy/spec/analysis.h"

#include "model/json_fields.h"
#include "strategy/spec/query_lookback.h"
#include "strategy/spec/query_template.h"

#include <math.h>

#define MAX_GATES_PER_LIST 16

/* These rules must match the CRD's validation. */
typedef struct {
    const char *pattern, *expected;
} StringRule;

static const StringRule NAME_RULE = {"^[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$",
                                     "a name of up to 63 letters, digits, -, _ and ."};
static const StringRule QUERY_RULE = {"^.{1,8192}$", "a PromQL query of up to 8192 characters"};
static const StringRule PATH_RULE = {"^/[!-~]{0,1023}$", "a URL path that starts with /, such as /check"};

typedef bool GateReader(const json_t *json, Gate *gate, GError **err);

static bool read_validated_string(const json_t *json, const char *key, const StringRule *rule, char **out, GError **err)
{
    const char *text = "";
    if (!field_read_string(json, key, &text, err))
        return false;
    if (!g_regex_match_simple(rule->pattern, text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_DOTALL, 0))
        return error_set_field(err, key, "expected %s", rule->expected);
    *out = g_strdup(text);
    return true;
}

static bool read_bound(const json_t *range, const char *key, double default_value, double *out, GError **err)
{
    const json_t *value = field_get(range, key);
    *out = value ? json_number_value(value) : default_value;
    return !value || json_is_number(value) || error_set_field(err, key, "expected a number");
}

static bool read_range(const json_t *range, Gate *gate, GError **err)
{
    if (!field_validate_keys(range, NAMES("min", "max"), err) ||
        !read_bound(range, "min", -INFINITY, &gate->min, err) || !read_bound(range, "max", INFINITY, &gate->max, err))
        return false;
    if (!field_get(range, "min") && !field_get(range, "max"))
        return error_set(err, "expected min, max or both");
    return gate->min <= gate->max || error_set(err, "min (%g) must not exceed max (%g)", gate->min, gate->max);
}

static bool read_metric(const json_t *json, Gate *gate, GError **err)
{
    gate->kind = GATE_METRIC;
    gate->has_explicit_delay = field_get(json, "initialDelay") != NULL;
    return field_validate_keys(json, NAMES("name", "provider", "query", "thresholdRange", "initialDelay"), err) &&
           field_read_duration(json, "initialDelay", &gate->initial_delay, err) &&
           read_validated_string(json, "query", &QUERY_RULE, &gate->query, err) &&
           (query_template_validate(gate->query, err) || error_prepend_path(err, "query")) &&
           (read_range(field_get(json, "thresholdRange"), gate, err) || error_prepend_path(err, "thresholdRange"));
}

static bool read_webhook(const json_t *json, Gate *gate, GError **err)
{
    int is_confirm_promotion = 0;
    if (!field_validate_keys(json, NAMES("name", "provider", "path", "type"), err) ||
        !field_read_enum(json, "type", NAMES("rollout", "confirm-promotion"), &is_confirm_promotion, err))
        return false;
    gate->kind = is_confirm_promotion ? GATE_CONFIRM_PROMOTION : GATE_WEBHOOK;
    return read_validated_string(json, "path", &PATH_RULE, &gate->path, err);
}

static bool read_name_and_provider(const json_t *json, const Gate *gates, Gate *gate, GError **err)
{
    if (!read_validated_string(json, "name", &NAME_RULE, &gate->name, err) ||
        !read_validated_string(json, "provider", &NAME_RULE, &gate->provider, err))
        return false;
    for (const Gate *earlier = gates; earlier < gate; earlier++)
        if (g_strcmp0(earlier->name, gate->name) == 0)
            return error_set_field(
                err, "name", "duplicate name \"%s\"; names must be unique across metrics and webhooks", gate->name);
    return true;
}

static bool append_gates(const json_t *analysis, const char *key, GateReader *read_gate, Gate **gates,
                         size_t *gate_count, GError **err)
{
    json_t *list = NULL;
    if (!field_read_array(analysis, key, &list, err))
        return false;
    if (json_array_size(list) > MAX_GATES_PER_LIST)
        return error_set_field(err, key, "expected at most %d entries, got %zu", MAX_GATES_PER_LIST,
                               json_array_size(list));
    size_t i;
    json_t *json;
    json_array_foreach (list, i, json) {
        *gates = g_renew(Gate, *gates, *gate_count + 1);
        Gate *gate = &(*gates)[(*gate_count)++];
        *gate = (Gate){0};
        if (!read_gate(json, gate, err) || !read_name_and_provider(json, *gates, gate, err))
            return error_prepend_path(err, "%s[%zu]", key, i);
    }
    return true;
}

bool analysis_parse_gates(const json_t *analysis, Duration interval, Gate **gates, size_t *gate_count, GError **err)
{
    if (!append_gates(analysis, "metrics", read_metric, gates, gate_count, err))
        return false;
    for (size_t i = 0; i < *gate_count; i++) {
        Gate *metric = &(*gates)[i];
        if (!metric->has_explicit_delay)
            metric->initial_delay = query_compute_lookback(metric->query, interval);
    }
    return append_gates(analysis, "webhooks", read_webhook, gates, gate_count, err);
}

void analysis_free_gates(Gate *gates, size_t gate_count)
{
    for (size_t i = 0; i < gate_count; i++) {
        g_free(gates[i].name);
        g_free(gates[i].provider);
        g_free(gates[i].query);
        g_free(gates[i].path);
    }
    g_free(gates);
}
