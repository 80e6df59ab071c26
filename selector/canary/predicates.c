#include "selector/canary/predicates.h"

#include "selector/canary/constraints_internal.h"
#include "selector/match/placement_internal.h"
#include "selector/match/taints.h"

/* `passed` is also the value of funnel[].rule in `kubectl eds plan -o json`. */
static const struct {
    const char *failed, *passed;
} PREDICATE_LABELS[] = {
    [PREDICATE_INELIGIBLE] = {"not eligible for the template", "eligible"},
    [PREDICATE_NODE_SELECTOR] = {"excluded by nodeSelector", "match nodeSelector"},
    [PREDICATE_NODE_PROFILE] = {"excluded by nodeProfile", "match nodeProfile"},
    [PREDICATE_NODE_AFFINITY] = {"excluded by nodeAffinity", "match nodeAffinity"},
    [PREDICATE_POD_AFFINITY] = {"excluded by podAffinity", "match podAffinity"},
    [PREDICATE_POD_ANTI_AFFINITY] = {"excluded by podAntiAffinity", "match podAntiAffinity"},
    [PREDICATE_TEMPLATE_POD_AFFINITY] = {"excluded by the template's pod (anti-)affinity",
                                         "match the template's pod terms"},
    [PREDICATE_NOT_READY] = {"not Ready"},
    [PREDICATE_DELETING] = {"being deleted"},
    [PREDICATE_SCALE_DOWN] = {"tainted for removal by an autoscaler"},
    [PREDICATE_UNDER_PRESSURE] = {"under memory, disk or PID pressure"},
    [PREDICATE_NETWORK_UNAVAILABLE] = {"reporting NetworkUnavailable"},
    [PREDICATE_GPUS_UNAVAILABLE] = {"without enough allocatable GPUs"},
    [PREDICATE_CORDONED] = {"cordoned", "healthy"},
};

const char *predicate_result_to_string(PredicateResult result)
{
    return PREDICATE_LABELS[result].failed;
}

PredicateResult node_filter_evaluate_node(const NodeFilter *filter, const Node *node)
{
    const CanaryConstraints *constraints = filter->constraints;
    if (placement_get_fit(filter->placement, node) != FIT_ELIGIBLE)
        return PREDICATE_INELIGIBLE;
    if (!requirements_match(constraints->node_selector, &node->labels))
        return PREDICATE_NODE_SELECTOR;
    if (!node_profile_matches_labels(&constraints->profile, node) ||
        !node_profile_matches_resources(&constraints->profile, node))
        return PREDICATE_NODE_PROFILE;
    if (!affinity_matches_node(&constraints->affinity, node))
        return PREDICATE_NODE_AFFINITY;
    if (pod_affinity_find_failed_canary_term(filter->pod_affinity, node, false))
        return PREDICATE_POD_AFFINITY;
    if (pod_affinity_find_failed_canary_term(filter->pod_affinity, node, true))
        return PREDICATE_POD_ANTI_AFFINITY;
    if (pod_affinity_find_failed_template_term(filter->pod_affinity, node))
        return PREDICATE_TEMPLATE_POD_AFFINITY;
    if (!node->ready)
        return PREDICATE_NOT_READY;
    if (node->deleting)
        return PREDICATE_DELETING;
    if (taints_find(node, taint_is_scale_down))
        return PREDICATE_SCALE_DOWN;
    if (node->under_pressure)
        return PREDICATE_UNDER_PRESSURE;
    if (node->network_unavailable)
        return PREDICATE_NETWORK_UNAVAILABLE;
    if (!filter->allows_unavailable_gpus && node_profile_lacks_allocatable_gpus(&filter->placement->profile, node))
        return PREDICATE_GPUS_UNAVAILABLE;
    return node->cordoned ? PREDICATE_CORDONED : PREDICATE_ALL_PASSED;
}

int node_filter_get_preferred_weight(const NodeFilter *filter, const Node *node)
{
    return affinity_get_node_weight(&filter->constraints->affinity, node) +
           pod_affinity_get_node_weight(filter->pod_affinity, node);
}

/* Frees `text`. */
static char *add_prefix(const char *prefix, char *text)
{
    g_autofree char *owned_text = text;
    return g_strconcat(prefix, owned_text, NULL);
}

static char *format_failed_term(const char *description, Atom topology_key, const Node *node)
{
    Atom domain = labels_get(&node->labels, topology_key);
    return domain ? g_strdup_printf("does not match %s in %s=%s", description, topology_key, domain)
                  : g_strdup_printf("does not match %s, which requires the label %s", description, topology_key);
}

char *node_filter_format_rejection_reason(const NodeFilter *filter, const Node *node)
{
    PredicateResult result = node_filter_evaluate_node(filter, node);
    switch (result) {
    case PREDICATE_ALL_PASSED:
        return NULL;
    case PREDICATE_INELIGIBLE:
        return placement_format_ineligible_reason(filter->placement, node);
    case PREDICATE_NODE_SELECTOR:
        return add_prefix("does not match nodeSelector ",
                          requirements_format(filter->constraints->node_selector, &node->labels));
    case PREDICATE_NODE_PROFILE:
        return add_prefix("does not match nodeProfile: ", node_profile_format(&filter->constraints->profile, node));
    case PREDICATE_NODE_AFFINITY:
        return g_strdup("does not match the required nodeAffinity");
    case PREDICATE_POD_AFFINITY:
        return format_failed_term("the required podAffinity",
                                  pod_affinity_find_failed_canary_term(filter->pod_affinity, node, false), node);
    case PREDICATE_POD_ANTI_AFFINITY:
        return format_failed_term("the required podAntiAffinity",
                                  pod_affinity_find_failed_canary_term(filter->pod_affinity, node, true), node);
    case PREDICATE_TEMPLATE_POD_AFFINITY:
        return format_failed_term("the template's pod (anti-)affinity",
                                  pod_affinity_find_failed_template_term(filter->pod_affinity, node), node);
    default:
        return g_strdup(predicate_result_to_string(result));
    }
}

static bool has_required_pod_term(const Affinity *affinity, bool is_anti_affinity)
{
    for (size_t i = 0; i < affinity->pod_terms->len; i++) {
        const PodAffinityTerm *term = &g_array_index(affinity->pod_terms, PodAffinityTerm, i);
        if (term->weight == 0 && term->is_anti_affinity == is_anti_affinity)
            return true;
    }
    return false;
}

GArray *node_filter_build_counts(const NodeFilter *filter, const int *result_counts)
{
    const CanaryConstraints *constraints = filter->constraints;
    g_autofree char *profile = canary_constraints_format_profile(constraints);
    const bool is_reported[PREDICATE_ALL_PASSED] = {
        [PREDICATE_INELIGIBLE] = true,
        [PREDICATE_NODE_SELECTOR] = constraints->node_selector->len > 0,
        [PREDICATE_NODE_PROFILE] = profile != NULL,
        [PREDICATE_NODE_AFFINITY] = constraints->affinity.required_node_terms != NULL,
        [PREDICATE_POD_AFFINITY] = has_required_pod_term(&constraints->affinity, false),
        [PREDICATE_POD_ANTI_AFFINITY] = has_required_pod_term(&constraints->affinity, true),
        [PREDICATE_TEMPLATE_POD_AFFINITY] = filter->placement->affinity.pod_terms->len > 0,
        [PREDICATE_CORDONED] = true, /* the last health predicate; its count includes the others */
    };
    GArray *filter_counts = g_array_new(false, false, sizeof(FilterCount));
    int remaining_count = result_counts[PREDICATE_ALL_PASSED];
    for (int predicate = PREDICATE_ALL_PASSED - 1; predicate >= 0; predicate--) {
        FilterCount filter_count = {PREDICATE_LABELS[predicate].passed, remaining_count};
        if (is_reported[predicate])
            g_array_prepend_val(filter_counts, filter_count);
        remaining_count += result_counts[predicate];
    }
    return filter_counts;
}
