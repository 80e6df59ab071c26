#include "cli/plan/canary_flags.h"

#include "selector/match/label_selector.h"
#include "strategy/spec/strategy.h"

static json_t *parse_keys(const char *text, GError **err)
{
    json_t *list = json_array();
    g_auto(GStrv) items = g_strsplit(text, ",", 0);
    for (char **item = items; *item; item++)
        json_array_append_new(list, json_string(g_strstrip(*item)));
    return list;
}

static json_t *parse_replicas(const char *text, GError **err)
{
    gint64 number = 0;
    return g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &number, NULL) ? json_integer(number)
                                                                                     : json_string(text);
}

/* Validates one field in isolation, so that an invalid flag is not reported as an error in a file. */
static bool validate_canary_field(const char *key, json_t *value, GError **err)
{
    json_auto_t *json = json_pack("{s:{s:O}}", "canary", key, value);
    g_autoptr(Strategy) strategy = strategy_parse(json, VALIDATION_AUTO, err);
    return strategy != NULL;
}

json_t *canary_flags_to_json(const CanaryFlags *flags, GError **err)
{
    const struct {
        const char *flag, *key, *text;
        json_t *(*parse)(const char *text, GError **err);
    } definitions[] = {
        {"--replicas", "replicas", flags->replicas, parse_replicas},
        {"--selector", "nodeSelector", flags->selector, label_selector_text_to_json},
        {"--anti-affinity-keys", "nodeAntiAffinityKeys", flags->anti_affinity_keys, parse_keys},
        {"--coverage-keys", "nodeCoverageKeys", flags->coverage_keys, parse_keys},
    };
    json_auto_t *fields = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++) {
        if (!definitions[i].text)
            continue;
        json_auto_t *value = definitions[i].parse(definitions[i].text, err);
        if (!value || !validate_canary_field(definitions[i].key, value, err)) {
            g_prefix_error(err, "%s: ", definitions[i].flag);
            return NULL;
        }
        json_object_set(fields, definitions[i].key, value);
    }
    return g_steal_pointer(&fields);
}
