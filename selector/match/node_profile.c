#include "selector/match/node_profile.h"

#include "model/quantity.h"
#include "selector/match/gpus.h"

static const struct {
    const char *field, *key;
} LABEL_FIELDS[] = {
    {"architectures", "kubernetes.io/arch"},
    {"regions", "topology.kubernetes.io/region"},
    {"zones", "topology.kubernetes.io/zone"},
    {"instanceTypes", "node.kubernetes.io/instance-type"},
};

static const struct {
    const char *key, *value;
} SPOT_LABELS[] = {
    {"karpenter.sh/capacity-type", "spot"},
    {"eks.amazonaws.com/capacityType", "SPOT"},
    {"cloud.google.com/gke-spot", "true"},
    {"cloud.google.com/gke-preemptible", "true"},
    {"kubernetes.azure.com/scalesetpriority", "spot"},
};

bool node_is_spot(const Node *node)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SPOT_LABELS); i++)
        if (g_strcmp0(labels_find(&node->labels, SPOT_LABELS[i].key), SPOT_LABELS[i].value) == 0)
            return true;
    return false;
}

static bool read_quantity(const json_t *json, const char *field, int64_t (*convert)(Quantity), int64_t *out,
                          GError **err)
{
    Quantity quantity = 0;
    if (field_get(json, field) && !quantity_from_json(field_get(json, field), &quantity, err))
        return error_prepend_path(err, "%s", field);
    if (quantity < 0)
        return error_set_field(err, field, "expected a non-negative quantity");
    *out = convert(quantity);
    return true;
}

static bool read_label_fields(NodeProfile *profile, const json_t *json, GError **err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LABEL_FIELDS); i++) {
        g_auto(GStrv) values = read_string_array(json, LABEL_FIELDS[i].field, validate_label_value, err);
        if (!values)
            return false;
        if (*values)
            requirements_add(profile->label_requirements, LABEL_FIELDS[i].key, OP_IN, (const char *const *)values);
    }
    return true;
}

bool node_profile_read(NodeProfile *profile, const json_t *object, GError **err)
{
    const json_t *json = field_get(object, "nodeProfile");
    *profile = (NodeProfile){requirements_new(), .has_spot_field = field_get(json, "spot") != NULL, .gpus = -1};
    bool valid =
        field_validate_keys(
            json, NAMES("gpus", "cpu", "memory", "architectures", "regions", "zones", "instanceTypes", "spot"), err) &&
        field_read_int(json, "gpus", 0, &profile->gpus, err) && field_read_bool(json, "spot", &profile->spot, err) &&
        read_quantity(json, "cpu", quantity_to_milli, &profile->cpu_milli, err) &&
        read_quantity(json, "memory", quantity_to_units, &profile->memory_bytes, err) &&
        read_label_fields(profile, json, err);
    return valid || error_prepend_path(err, "nodeProfile");
}

void node_profile_clear(NodeProfile *profile)
{
    g_clear_pointer(&profile->label_requirements, g_array_unref);
}

bool node_profile_matches_labels(const NodeProfile *profile, const Node *node)
{
    return requirements_match(profile->label_requirements, &node->labels) &&
           (!profile->has_spot_field || node_is_spot(node) == profile->spot);
}

static bool matches_gpu_count(const NodeProfile *profile, const Node *node)
{
    if (profile->gpus == 0)
        return node_get_installed_gpu_count(node) == 0;
    return node->gpu_count >= profile->gpus ||
           (profile->counts_installed_gpus && node_get_installed_gpu_count(node) >= profile->gpus);
}

bool node_profile_lacks_allocatable_gpus(const NodeProfile *profile, const Node *node)
{
    return node->gpu_count < profile->gpus && (node->has_gpu_resource || !matches_gpu_count(profile, node));
}

bool node_profile_matches_resources(const NodeProfile *profile, const Node *node)
{
    return matches_gpu_count(profile, node) && node->cpu_milli >= profile->cpu_milli &&
           node->memory_bytes >= profile->memory_bytes;
}

static void append_spot_requirement(GString *text, bool spot)
{
    g_string_append(text, spot ? ", any of (" : ", none of (");
    for (size_t i = 0; i < G_N_ELEMENTS(SPOT_LABELS); i++)
        g_string_append_printf(text, "%s%s=%s", i > 0 ? ", " : "", SPOT_LABELS[i].key, SPOT_LABELS[i].value);
    g_string_append_c(text, ')');
}

/* Formats `quantity` in the largest of `units` in which it is an integer. Each unit is `base` times the previous. */
static void append_resource_requirement(GString *text, const char *resource, int64_t quantity, int64_t base,
                                        const char *const *units)
{
    for (; units[1] && quantity % base == 0; units++)
        quantity /= base;
    g_string_append_printf(text, ", allocatable %s >= %" G_GINT64_FORMAT "%s", resource, quantity, *units);
}

char *node_profile_format(const NodeProfile *profile, const Node *node)
{
    g_autofree char *labels = requirements_format(profile->label_requirements, node ? &node->labels : NULL);
    g_autoptr(GString) text = g_string_new("");
    if (*labels)
        g_string_append_printf(text, ", %s", labels);
    if (profile->has_spot_field && !node)
        append_spot_requirement(text, profile->spot);
    else if (profile->has_spot_field && node_is_spot(node) != profile->spot)
        g_string_append(text, profile->spot ? ", spot" : ", not spot");
    if (profile->gpus >= 0 && !(node && matches_gpu_count(profile, node)))
        g_string_append_printf(text, ", %sGPUs %s %d",
                               profile->gpus > 0 && !profile->counts_installed_gpus ? "allocatable " : "",
                               profile->gpus > 0 ? ">=" : "=", profile->gpus);
    if (profile->cpu_milli > (node ? MAX(node->cpu_milli, 0) : 0))
        append_resource_requirement(text, "cpu", profile->cpu_milli, 1000, NAMES("m", ""));
    if (profile->memory_bytes > (node ? MAX(node->memory_bytes, 0) : 0))
        append_resource_requirement(text, "memory", profile->memory_bytes, 1024, NAMES("", "Ki", "Mi", "Gi", "Ti"));
    return text->len > 0 ? g_strdup(text->str + sizeof ", " - 1) : NULL;
}
