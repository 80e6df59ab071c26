#include "cli/commands/daemonset_conversion.h"

#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/revision/template_hash.h"
#include "strategy/spec/strategy.h"

static void copy_fields(json_t *destination, const json_t *source, const char *const *keys)
{
    for (; *keys; keys++)
        if (field_get(source, *keys))
            json_object_set_new(destination, *keys, json_deep_copy(field_get(source, *keys)));
}

/* Copies the user-specified metadata, without the fields that the API server and kubectl add. */
static json_t *convert_metadata(const json_t *metadata, bool on_delete)
{
    json_t *converted = json_object();
    copy_fields(converted, metadata, NAMES("name", "namespace", "labels", "annotations"));
    json_t *annotations = field_get(converted, "annotations");
    json_object_del(annotations, "kubectl.kubernetes.io/last-applied-configuration");
    json_object_del(annotations, "deprecated.daemonset.template.generation");
    if (json_object_size(annotations) == 0)
        json_object_del(converted, "annotations");
    /* A paused rolling update is equivalent to OnDelete: a pod is updated only after a user deletes it. */
    json_auto_t *pause_patch = json_pack("{s:{s:s}}", "annotations", ANNOTATION_ROLLING_UPDATE_PAUSED, "true");
    if (on_delete)
        json_object_update_recursive(converted, pause_patch);
    return converted;
}

static json_t *convert_strategy(const json_t *spec)
{
    json_t *rolling_update = json_object();
    copy_fields(rolling_update, field_get(field_get(spec, "updateStrategy"), "rollingUpdate"),
                NAMES("maxUnavailable", "maxSurge"));
    /* A DaemonSet has no slow start, and continues its rollout as soon as a pod is available. */
    json_object_set_new(rolling_update, "slowStartAdditiveIncrease", json_string("100%"));
    json_t *strategy = json_pack("{s:s,s:o}", "reconcileFrequency", "1s", "rollingUpdate", rolling_update);
    copy_fields(strategy, spec, NAMES("minReadySeconds", "revisionHistoryLimit"));
    return strategy;
}

static bool read_update_strategy(const json_t *update_strategy, int *type, GError **err)
{
    json_t *rolling_update = NULL;
    IntOrPercent count;
    if (!field_validate_keys(update_strategy, NAMES("type", "rollingUpdate"), err) ||
        !field_read_enum(update_strategy, "type", NAMES("RollingUpdate", "OnDelete"), type, err) ||
        !field_read_object(update_strategy, "rollingUpdate", &rolling_update, err))
        return false;
    if (rolling_update && (!field_validate_keys(rolling_update, NAMES("maxUnavailable", "maxSurge"), err) ||
                           !field_read_int_or_percent(rolling_update, "maxUnavailable", &count, err) ||
                           !field_read_int_or_percent(rolling_update, "maxSurge", &count, err)))
        return error_prepend_path(err, "rollingUpdate");
    return true;
}

/* Rejects unknown fields, because the conversion would drop them silently. Error paths refer to the DaemonSet. */
static bool read_spec(const json_t *spec, int *update_type, GError **err)
{
    int number = 0;
    if (!field_validate_keys(
            spec, NAMES("selector", "template", "updateStrategy", "minReadySeconds", "revisionHistoryLimit"), err) ||
        !field_read_int(spec, "minReadySeconds", 0, &number, err) ||
        !field_read_int(spec, "revisionHistoryLimit", 0, &number, err))
        return false;
    if (!field_get(spec, "template"))
        return error_set_field(err, "template", "is required");
    const json_t *update_strategy = field_get(spec, "updateStrategy");
    return !update_strategy || read_update_strategy(update_strategy, update_type, err) ||
           error_prepend_path(err, "updateStrategy");
}

json_t *daemonset_convert_to_eds(const json_t *daemonset, GError **err)
{
    const json_t *spec = field_get(daemonset, "spec");
    int on_delete = false;
    if (!read_spec(spec, &on_delete, err)) {
        error_prepend_path(err, "spec");
        return NULL;
    }
    /* spec.selector is not copied: it selects pods in a DaemonSet, but nodes in an EDS. */
    json_auto_t *eds =
        json_pack("{s:s,s:s,s:o,s:{s:o,s:o}}", "apiVersion", EDS_API_VERSION, "kind", KIND_EDS, "metadata",
                  convert_metadata(field_get(daemonset, "metadata"), on_delete), "spec", "strategy",
                  convert_strategy(spec), "template", json_deep_copy(field_get(spec, "template")));
    json_object_del(field_get(field_get(field_get(eds, "spec"), "template"), "metadata"), "creationTimestamp");
    return eds_validate(eds, err) ? json_incref(eds) : NULL;
}

bool eds_validate(const json_t *eds, GError **err)
{
    enum { MAX_LABEL_VALUE_LENGTH = 63 };
    if (object_get_name(eds) && strlen(object_get_name(eds)) > MAX_LABEL_VALUE_LENGTH)
        return error_set_field(err, "metadata.name",
                               "must be at most %d characters, because it is used as a label value",
                               MAX_LABEL_VALUE_LENGTH);
    const json_t *spec = field_get(eds, "spec");
    g_auto(TemplateHash) hash = {0};
    g_autoptr(Placement) placement =
        template_hash_init(&hash, spec, err) ? placement_parse(spec, PLACEMENT_EDS, err) : NULL;
    if (!placement)
        return error_prepend_path(err, "spec");
    g_autoptr(Strategy) strategy = strategy_parse(field_get(spec, "strategy"), VALIDATION_AUTO, err);
    return strategy || error_prepend_path(err, "spec.strategy");
}
