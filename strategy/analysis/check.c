#include "strategy/analysis/check.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"

#include <math.h>
#include <string.h>

#define ELLIPSIS "..."

enum { MAX_LABEL_TEXT_SIZE = 128 }; /* so that one long label does not hide the others */

static json_t *names_to_json(const GPtrArray *names)
{
    json_t *list = json_array();
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(list, json_string(names->pdata[i]));
    return list;
}

static char *build_webhook_body(const Gate *gate, const GateContext *context)
{
    json_auto_t *body =
        json_pack("{s:s,s:s,s:s,s:i,s:s,s:s,s:o,s:o}", "namespace", context->namespace, "name", context->name,
                  "revision", context->revision, "step", context->step, "gate", gate->name, "type",
                  gate->kind == GATE_WEBHOOK ? "rollout" : "confirm-promotion", "canaryNodes",
                  names_to_json(context->canary_nodes), "canaryPods", names_to_json(context->canary_pods));
    return canonical_json_format(body);
}

GateCheck *gate_check_new(const Gate *gate, const GateContext *context)
{
    QueryVariables variables = {context->canary_nodes, context->stable_nodes, context->canary_pods};
    GateCheck *check = g_new(GateCheck, 1);
    *check = (GateCheck){
        .kind = gate->kind,
        .namespace = g_strdup(context->namespace),
        .provider = g_strdup(gate->provider),
        .path = g_strdup(gate->path),
        .body = gate->kind == GATE_METRIC ? query_template_expand(gate->query, &variables, NULL)
                                          : build_webhook_body(gate, context),
        .min = gate->min,
        .max = gate->max,
    };
    return check;
}

void gate_check_free(GateCheck *check)
{
    if (!check)
        return;
    g_free(check->namespace);
    g_free(check->provider);
    g_free(check->path);
    g_free(check->body);
    g_free(check);
}

/* Shortens `text`, which is valid UTF-8, to at most `max_size` bytes including an ellipsis. */
static void truncate_text(GString *text, size_t max_size)
{
    if (text->len <= max_size)
        return;
    const char *end = g_utf8_find_prev_char(text->str, text->str + max_size - strlen(ELLIPSIS) + 1);
    g_string_truncate(text, (gsize)(end - text->str));
    g_string_append(text, ELLIPSIS);
}

/* Omits control characters, format characters and line separators. `text` is valid UTF-8 and can contain NUL. */
static void append_label_text(GString *message, const char *text, size_t size)
{
    size_t max_size = message->len + MAX_LABEL_TEXT_SIZE;
    for (const char *cursor = text; cursor < text + size && message->len <= max_size;
         cursor = g_utf8_next_char(cursor)) {
        gunichar character = g_utf8_get_char(cursor);
        if (character == '"' || character == '\\')
            g_string_append_c(message, '\\');
        if (character == ' ' || (g_unichar_isprint(character) && !g_unichar_isspace(character)))
            g_string_append_unichar(message, character);
    }
    truncate_text(message, max_size);
}

static void append_labels(GString *message, const json_t *labels)
{
    const char *separator = " for {";
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)labels, name, value) {
        g_string_append(message, separator);
        append_label_text(message, name, strlen(name));
        g_string_append(message, "=\"");
        append_label_text(message, json_string_value(value) ?: "", json_string_length(value));
        g_string_append_c(message, '"');
        separator = ", ";
    }
    if (json_object_size(labels) > 0)
        g_string_append_c(message, '}');
}

static GateResult build_failure(const GateCheck *check, double value, const json_t *labels)
{
    bool is_below = value < check->min;
    char value_text[G_ASCII_DTOSTR_BUF_SIZE];
    char threshold_text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(threshold_text, sizeof threshold_text, "%.15g", is_below ? check->min : check->max);
    if (g_str_equal(g_ascii_formatd(value_text, sizeof value_text, "%.15g", value), threshold_text))
        g_ascii_dtostr(value_text, sizeof value_text, value); /* with full precision */
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "the value is %s: %s %c %s",
                    is_below ? "below thresholdRange.min" : "above thresholdRange.max", value_text,
                    is_below ? '<' : '>', threshold_text);
    append_labels(message, labels);
    truncate_text(message, GATE_MESSAGE_SIZE - 1);
    GateResult result = {GATE_FAILED};
    g_strlcpy(result.message, message->str, sizeof result.message);
    return result;
}

/* `sample` is [timestamp, "value"], or NULL for a native histogram. `labels` is NULL for a scalar. */
static GateResult evaluate_sample(const GateCheck *check, const json_t *sample, const json_t *labels)
{
    const char *text = json_string_value(json_array_get(sample, 1));
    char *end = NULL;
    double value = text && *text ? g_ascii_strtod(text, &end) : NAN;
    if (!end || *end || isnan(value))
        return (GateResult){GATE_INCONCLUSIVE, "the query result is not a number"};
    if (value < check->min || value > check->max)
        return build_failure(check, value, labels);
    return (GateResult){GATE_PASSED, "the value is within thresholdRange"};
}

/* Fails if any series is out of range. Passes only if there is at least one series and all are in range. */
static GateResult evaluate_vector(const GateCheck *check, const json_t *vector)
{
    GateResult combined = {GATE_INCONCLUSIVE, "the query returned no data"};
    size_t i;
    json_t *series;
    json_array_foreach (vector, i, series) {
        GateResult result = evaluate_sample(check, field_get(series, "value"), field_get(series, "metric"));
        if (result.outcome == GATE_FAILED)
            return result;
        if (i == 0 || result.outcome == GATE_INCONCLUSIVE)
            combined = result;
    }
    return combined;
}

/* Prometheus and Thanos report an unreachable store in `warnings`. Prometheus 2 also puts its info notes there, such
 * as "PromQL info: metric might not be a counter", which do not affect the result. */
static bool has_warning(const json_t *response)
{
    const json_t *warnings = field_get(response, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (!g_str_has_prefix(json_string_value(json_array_get(warnings, i)) ?: "", "PromQL info:"))
            return true;
    return warnings && !json_is_array(warnings);
}

static GateResult evaluate_metric_response(const GateCheck *check, int status_code, const char *body, size_t length)
{
    if (status_code == 400 || status_code == 422)
        return (GateResult){GATE_INCONCLUSIVE, "the provider rejected the query (HTTP 400 or 422)"};
    if (status_code / 100 != 2)
        return (GateResult){GATE_INCONCLUSIVE, "the provider returned a non-2xx HTTP status"};
    json_auto_t *response = json_loadb(body, length, JSON_ALLOW_NUL, NULL);
    if (g_strcmp0(field_get_string(response, "status"), "success") != 0)
        return (GateResult){GATE_INCONCLUSIVE, "the response is not a Prometheus query result"};
    if (json_is_true(field_get(response, "isPartial"))) /* VictoriaMetrics */
        return (GateResult){GATE_INCONCLUSIVE, "the response is partial (isPartial is true)"};
    if (has_warning(response))
        return (GateResult){GATE_INCONCLUSIVE,
                            "the response has a warning and may be partial; run the query to see the warning"};
    const json_t *data = field_get(response, "data");
    if (g_strcmp0(field_get_string(data, "resultType"), "vector") == 0)
        return evaluate_vector(check, field_get(data, "result"));
    if (g_strcmp0(field_get_string(data, "resultType"), "scalar") == 0)
        return evaluate_sample(check, field_get(data, "result"), NULL);
    return (GateResult){GATE_INCONCLUSIVE, "the result is not an instant vector or a scalar"};
}

static GateResult evaluate_webhook_response(int status_code)
{
    if (status_code / 100 == 2)
        return (GateResult){GATE_PASSED, "the webhook returned a 2xx HTTP status"};
    /* These status codes mean that the request did not reach the webhook's handler, so they are not a canary result. */
    if (status_code == 429 || (status_code >= 502 && status_code <= 504))
        return (GateResult){GATE_INCONCLUSIVE, "the provider is unavailable"};
    return (GateResult){GATE_FAILED, "the webhook returned a non-2xx HTTP status"};
}

GateResult gate_check_evaluate(const GateCheck *check, int status_code, const char *body, size_t length)
{
    if (status_code == 0)
        return (GateResult){GATE_INCONCLUSIVE, "no response from the provider"};
    return check->kind == GATE_METRIC ? evaluate_metric_response(check, status_code, body, length)
                                      : evaluate_webhook_response(status_code);
}
