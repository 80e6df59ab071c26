#include "selector/match/placement.h"

#include "selector/match/placement_internal.h"
#include "selector/match/taints.h"

#define TAINT_NETWORK_UNAVAILABLE NODE_TAINT("network-unavailable")

/* The DaemonSet controller's tolerations, in its order. */
static const struct {
    const char *key;
    TaintEffect effect;
} DEFAULT_TOLERATIONS[] = {
    {NODE_TAINT("not-ready"), TAINT_NO_EXECUTE},      {NODE_TAINT("unreachable"), TAINT_NO_EXECUTE},
    {NODE_TAINT("disk-pressure"), TAINT_NO_SCHEDULE}, {NODE_TAINT("memory-pressure"), TAINT_NO_SCHEDULE},
    {NODE_TAINT("pid-pressure"), TAINT_NO_SCHEDULE},  {NODE_TAINT("unschedulable"), TAINT_NO_SCHEDULE},
    {TAINT_NETWORK_UNAVAILABLE, TAINT_NO_SCHEDULE},
};

/* Kubernetes' Toleration.MatchToleration, which ignores tolerationSeconds. */
static bool have_same_identity(const json_t *a, const json_t *b)
{
    for (const char *const *field = NAMES("key", "operator", "value", "effect"); *field; field++)
        if (!g_str_equal(field_get_string(a, *field) ?: "", field_get_string(b, *field) ?: ""))
            return false;
    return true;
}

/* Taint eviction uses the first matching toleration, so an appended one would not override tolerationSeconds. */
static void add_or_update_toleration(json_t *tolerations, json_t *toleration)
{
    bool is_updated = false;
    for (size_t i = 0; i < json_array_size(tolerations); i++) {
        if (have_same_identity(json_array_get(tolerations, i), toleration)) {
            json_array_set(tolerations, i, toleration);
            is_updated = true;
        }
    }
    if (!is_updated)
        json_array_append(tolerations, toleration);
}

void placement_add_tolerations(json_t *tolerations)
{
    for (size_t i = 0; i < G_N_ELEMENTS(DEFAULT_TOLERATIONS); i++) {
        json_auto_t *toleration = json_pack("{ss ss ss}", "key", DEFAULT_TOLERATIONS[i].key, "operator", "Exists",
                                            "effect", taint_effect_to_string(DEFAULT_TOLERATIONS[i].effect));
        add_or_update_toleration(tolerations, toleration);
    }
}

/* Unlike an EDS pod, a DaemonSet pod tolerates network-unavailable only with hostNetwork. */
static void add_controller_tolerations(Placement *placement, bool host_network)
{
    for (size_t i = 0; i < G_N_ELEMENTS(DEFAULT_TOLERATIONS); i++)
        if (!placement->is_daemonset || host_network ||
            !g_str_equal(DEFAULT_TOLERATIONS[i].key, TAINT_NETWORK_UNAVAILABLE))
            tolerations_add(placement->tolerations, DEFAULT_TOLERATIONS[i].key, DEFAULT_TOLERATIONS[i].effect);
}

static void add_label_requirements(Requirements *requirements, const Labels *labels)
{
    for (size_t i = 0; i < labels->count; i++)
        requirements_add(requirements, labels->items[i].key, OP_IN, NAMES(labels->items[i].value));
}

static bool read_pod_spec(Placement *placement, const json_t *pod_spec, GError **err)
{
    g_auto(Labels) node_selector = {0};
    const char *node_name = "";
    bool host_network = false;
    if (!field_read_labels(pod_spec, "nodeSelector", &node_selector, err) ||
        !field_read_string(pod_spec, "nodeName", &node_name, err) ||
        !field_read_bool(pod_spec, "hostNetwork", &host_network, err) ||
        !affinity_read(&placement->affinity, pod_spec, PARSE_LENIENT, err))
        return false;
    add_label_requirements(placement->node_selector, &node_selector);
    placement->node_name = *node_name ? atom_new(node_name) : NULL;
    placement->tolerations = tolerations_read(pod_spec, err);
    if (placement->tolerations)
        add_controller_tolerations(placement, host_network);
    return placement->tolerations != NULL;
}

static bool read_template(Placement *placement, const json_t *spec, GError **err)
{
    json_t *template = NULL;
    json_t *metadata = NULL;
    json_t *pod_spec = NULL;
    if (!field_read_object(spec, "template", &template, err))
        return false;
    if (!field_read_object(template, "metadata", &metadata, err) ||
        !field_read_object(template, "spec", &pod_spec, err))
        return error_prepend_path(err, "template");
    if (!field_read_labels(metadata, "labels", &placement->pod_labels, err))
        return error_prepend_path(err, "template.metadata");
    return read_pod_spec(placement, pod_spec, err) || error_prepend_path(err, "template.spec");
}

Placement *placement_parse(const json_t *spec, PlacementKind kind, GError **err)
{
    g_autoptr(Placement) placement = g_rc_box_new0(Placement);
    placement->is_daemonset = kind == PLACEMENT_DAEMONSET;
    placement->node_selector = requirements_new();
    placement->admitted_node_selector = requirements_new();
    /* A DaemonSet's spec.selector selects pods, not nodes. */
    const json_t *eds_spec = kind == PLACEMENT_EDS ? spec : NULL;
    placement->selector = requirements_parse_selector(field_get(eds_spec, "selector"), PARSE_STRICT, err);
    bool valid = (placement->selector || error_prepend_path(err, "selector")) &&
                 node_profile_read(&placement->profile, eds_spec, err) && read_template(placement, spec, err);
    placement->profile.counts_installed_gpus = true;
    return valid ? g_steal_pointer(&placement) : NULL;
}

static void clear_placement(void *data)
{
    Placement *placement = data;
    g_clear_pointer(&placement->selector, g_array_unref);
    g_clear_pointer(&placement->tolerations, g_array_unref);
    g_array_unref(placement->node_selector);
    g_array_unref(placement->admitted_node_selector);
    node_profile_clear(&placement->profile);
    atom_unref(placement->node_name);
    affinity_clear(&placement->affinity);
    labels_clear(&placement->pod_labels);
}

const Placement *placement_ref(const Placement *placement)
{
    return g_rc_box_acquire((Placement *)placement);
}

void placement_free(Placement *placement)
{
    if (placement)
        g_rc_box_release_full(placement, clear_placement);
}

void placement_set_admitted_node_selector(Placement *placement, const Labels *node_selector)
{
    g_array_set_size(placement->admitted_node_selector, 0);
    if (node_selector)
        add_label_requirements(placement->admitted_node_selector, node_selector);
}

bool placement_has_pod_selector(const Placement *placement)
{
    return requirements_require_label(placement->selector) &&
           requirements_match(placement->selector, &placement->pod_labels);
}

bool placement_selector_matches_node(const Placement *placement, const Node *node)
{
    return requirements_match(placement->selector, &node->labels);
}

bool placement_matches_labels(const Placement *placement, const Node *node)
{
    return (!placement->node_name || placement->node_name == node->name) &&
           requirements_match(placement->selector, &node->labels) &&
           requirements_match(placement->node_selector, &node->labels) &&
           affinity_matches_node(&placement->affinity, node) && node_profile_matches_labels(&placement->profile, node);
}

static NodeFit get_fit_ignoring_taints(const Placement *placement, const Node *node, TaintPredicate *is_ignored)
{
    if (!placement_matches_labels(placement, node))
        return FIT_EXCLUDED;
    const Taint *taint = taints_find_untolerated(placement->tolerations, node, is_ignored);
    if (taint && taint->effect == TAINT_NO_EXECUTE)
        return FIT_EVICTED;
    bool can_create_pod = !taint && node_profile_matches_resources(&placement->profile, node) &&
                          requirements_match(placement->admitted_node_selector, &node->labels);
    return can_create_pod ? FIT_ELIGIBLE : FIT_KEEP_ONLY;
}

NodeFit placement_get_fit(const Placement *placement, const Node *node)
{
    return get_fit_ignoring_taints(placement, node, NULL);
}

bool placement_fits_if_healthy(const Placement *placement, const Node *node)
{
    return get_fit_ignoring_taints(placement, node, taint_is_node_lifecycle) == FIT_ELIGIBLE;
}

char *placement_format_profile(const Placement *placement)
{
    return node_profile_format(&placement->profile, NULL);
}

char *placement_format_ineligible_reason(const Placement *placement, const Node *node)
{
    g_autofree char *selector = requirements_format(placement->selector, &node->labels);
    g_autofree char *node_selector = requirements_format(placement->node_selector, &node->labels);
    g_autofree char *admitted_selector = requirements_format(placement->admitted_node_selector, &node->labels);
    g_autofree char *profile = node_profile_format(&placement->profile, node);
    if (placement->node_name && placement->node_name != node->name)
        return g_strdup_printf("does not match the template's nodeName %s", placement->node_name);
    if (*selector)
        return g_strdup_printf("does not match spec.selector %s", selector);
    if (*node_selector)
        return g_strdup_printf("does not match the template's nodeSelector %s", node_selector);
    if (!affinity_matches_node(&placement->affinity, node))
        return g_strdup("does not match the template's required nodeAffinity");
    if (profile)
        return g_strdup_printf("does not match spec.nodeProfile: %s", profile);
    if (*admitted_selector)
        return g_strdup_printf("does not match the nodeSelector %s, which admission adds to the pod (from a "
                               "RuntimeClass or the namespace)",
                               admitted_selector);
    const Taint *taint = taints_find_untolerated(placement->tolerations, node, NULL);
    return g_strdup_printf("has the untolerated taint %s%s%s:%s", taint->key, *taint->value ? "=" : "", taint->value,
                           taint_effect_to_string(taint->effect));
}
