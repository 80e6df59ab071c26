#include "cli/plan/workload.h"

#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/spec/template_validation.h"

PlacementKind workload_get_kind(const json_t *object)
{
    return g_strcmp0(field_get_string(object, "kind"), "DaemonSet") == 0 ? PLACEMENT_DAEMONSET : PLACEMENT_EDS;
}

static bool read_identity(Workload *workload, const char *default_namespace, GError **err)
{
    json_t *metadata = NULL;
    const char *own_namespace = "";
    if (!field_read_object(workload->object, "metadata", &metadata, err))
        return false;
    if (!field_read_string(metadata, "name", &workload->name, err) ||
        !field_read_string(metadata, "namespace", &own_namespace, err))
        return error_prepend_path(err, "metadata");
    workload->namespace = g_strdup(*own_namespace ? own_namespace : default_namespace);
    return (workload->name && *workload->name) || error_set_field(err, "metadata.name", "missing");
}

/* Returns a copy of `strategy`, which must be valid, with `fields` applied. Also updates the first step, whose own
 * fields would otherwise override them. */
static json_t *merge_canary_fields(const json_t *strategy, json_t *fields)
{
    json_t *merged = strategy ? json_deep_copy(strategy) : json_object();
    if (!field_get(merged, "canary"))
        json_object_set_new(merged, "canary", json_object());
    json_t *canary = field_get(merged, "canary");
    json_t *first_step = json_array_get(field_get(canary, "steps"), 0);
    json_object_update(canary, fields);
    if (field_get(fields, "nodeSelector"))
        json_object_del(first_step, "nodeSelector");
    if (field_get(fields, "replicas"))
        json_object_set(first_step, "replicas", field_get(fields, "replicas"));
    return merged;
}

static bool read_strategy(Workload *workload, const json_t *spec, json_t *canary_fields, GError **err)
{
    const json_t *strategy = workload->kind == PLACEMENT_EDS ? field_get(spec, "strategy") : NULL;
    workload->strategy = strategy_parse(strategy, VALIDATION_AUTO, err);
    if (workload->strategy && (workload->kind == PLACEMENT_DAEMONSET || json_object_size(canary_fields) > 0)) {
        json_auto_t *merged = merge_canary_fields(strategy, canary_fields);
        strategy_free(workload->strategy);
        workload->strategy = strategy_parse(merged, VALIDATION_AUTO, err);
    }
    return workload->strategy || error_prepend_path(err, "strategy");
}

static bool read_pod_selector(Workload *workload, const json_t *spec, GError **err)
{
    json_t *selector = field_get(spec, "selector");
    if (workload->kind == PLACEMENT_DAEMONSET && selector) {
        workload->pod_selector = label_selector_parse(selector, err);
        return workload->pod_selector || error_prepend_path(err, "spec.selector");
    }
    json_auto_t *name_selector = json_pack("{s:{s:s}}", "matchLabels", LABEL_EDS_NAME, workload->name);
    workload->pod_selector = label_selector_parse(name_selector, NULL);
    return workload->pod_selector ||
           error_set_field(err, "metadata.name", "must be a valid label value, because it is used in a pod label");
}

static bool read_spec(Workload *workload, const json_t *spec, json_t *canary_fields, GError **err)
{
    if (workload->kind == PLACEMENT_EDS &&
        !field_validate_keys(spec, NAMES("template", "strategy", "selector", "nodeProfile"), err))
        return false;
    if (!read_strategy(workload, spec, canary_fields, err) || !template_hash_init(&workload->hash, spec, err) ||
        !template_validate(spec, err))
        return false;
    workload->placement = placement_parse(spec, workload->kind, err);
    return workload->placement != NULL;
}

bool workload_validate_status(const json_t *object, GError **err)
{
    json_t *status = NULL;
    json_t *canary = NULL;
    json_t *nodes = NULL;
    int step_index = 0;
    return field_read_object(object, "status", &status, err) &&
           (field_read_object(status, "canary", &canary, err) || error_prepend_path(err, "status")) &&
           ((field_read_strings(canary, "nodes", &nodes, err) && field_read_int(canary, "step", 0, &step_index, err)) ||
            error_prepend_path(err, "status.canary"));
}

Workload *workload_new(json_t *object, const char *default_namespace, json_t *canary_fields, GError **err)
{
    Workload *workload = g_new(Workload, 1);
    *workload = (Workload){.object = json_incref(object),
                           .kind = workload_get_kind(object),
                           .empty_constraints = canary_constraints_parse(NULL, NULL)};
    json_t *spec = NULL;
    bool is_valid = read_identity(workload, default_namespace, err) && field_read_object(object, "spec", &spec, err) &&
                    (read_spec(workload, spec, canary_fields, err) || error_prepend_path(err, "spec")) &&
                    read_pod_selector(workload, spec, err) && workload_validate_status(object, err);
    if (!is_valid)
        g_clear_pointer(&workload, workload_free);
    return workload;
}

void workload_free(Workload *workload)
{
    if (!workload)
        return;
    json_decref(workload->object);
    g_free(workload->namespace);
    strategy_free(workload->strategy);
    placement_free(workload->placement);
    template_hash_clear(&workload->hash);
    label_selector_free(workload->pod_selector);
    canary_constraints_free(workload->empty_constraints);
    g_free(workload);
}

bool workload_matches_template(const Workload *workload, const json_t *spec)
{
    g_auto(TemplateHash) hash = {0};
    return spec && template_hash_init(&hash, spec, NULL) && hash.template == workload->hash.template &&
           hash.extra == workload->hash.extra;
}

bool workload_owns_pod(const Workload *workload, const Pod *pod)
{
    return g_strcmp0(pod->namespace, workload->namespace) == 0 &&
           label_selector_matches(workload->pod_selector, &pod->labels);
}

SelectionInput workload_build_selection_input(const Workload *workload, size_t step_index)
{
    const CanarySpec *canary = workload->strategy->canary;
    return (SelectionInput){
        .namespace = workload->namespace,
        .name = workload->name,
        .placement = workload->placement,
        .constraints = canary ? canary->steps[step_index].constraints : workload->empty_constraints,
        .replicas = canary ? canary->steps[step_index].replicas : (IntOrPercent){0},
    };
}
