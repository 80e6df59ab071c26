#include "strategy/spec/template_validation.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"

/* The messages are those of Kubernetes' ValidateDaemonSetSpec. */
static bool validate_pod_spec(const json_t *pod_spec, GError **err)
{
    const json_t *restart_policy = field_get(pod_spec, "restartPolicy");
    if (!value_is_empty(restart_policy) && g_strcmp0(json_string_value(restart_policy), "Always") != 0) {
        g_autofree char *value = canonical_json_format(restart_policy);
        g_autofree char *truncated_value = g_utf8_substring(value, 0, MIN(g_utf8_strlen(value, -1), 64));
        return error_set_field(err, "restartPolicy", "Unsupported value: %s: supported values: \"Always\"",
                               truncated_value);
    }
    return !field_get(pod_spec, "activeDeadlineSeconds") ||
           error_set_field(err, "activeDeadlineSeconds",
                           "Forbidden: activeDeadlineSeconds in DaemonSet is not Supported");
}

bool template_validate(const json_t *spec, GError **err)
{
    return validate_pod_spec(field_get(field_get(spec, "template"), "spec"), err) ||
           error_prepend_path(err, "template.spec");
}
