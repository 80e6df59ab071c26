#include "selector/canary/constraints.h"

#include "selector/canary/constraints_internal.h"
#include "selector/match/placement_internal.h"
#include "selector/match/taints.h"
#include "selector/solver/problem.h"

enum { POLICY_PREFERRED, POLICY_REQUIRED };

/* Appends the label keys in canary[field] to `keys`, skipping duplicates. */
static bool read_label_keys(const json_t *canary, const char *field, GPtrArray *keys, GError **err)
{
    g_auto(GStrv) strings = read_string_array(canary, field, validate_label_key, err);
    if (!strings)
        return false;
    unsigned key_count = g_strv_length(strings);
    if (key_count > MAX_KEYS_PER_LIST)
        return error_set_field(err, field, "expected at most %d keys, got %u", MAX_KEYS_PER_LIST, key_count);
    for (char **key = strings; *key; key++)
        if (!g_ptr_array_find_with_equal_func(keys, *key, g_str_equal, NULL))
            g_ptr_array_add(keys, (void *)atom_new(*key));
    return true;
}

CanaryConstraints *canary_constraints_parse(const json_t *canary, GError **err)
{
    g_autoptr(CanaryConstraints) constraints = g_rc_box_new0(CanaryConstraints);
    constraints->anti_affinity_keys = g_ptr_array_new_with_free_func((GDestroyNotify)atom_unref);
    constraints->coverage_keys = g_ptr_array_new_with_free_func((GDestroyNotify)atom_unref);
    constraints->max_replicas = (IntOrPercent){.value = 10, .is_percent = true};
    constraints->node_selector = requirements_parse_selector(field_get(canary, "nodeSelector"), PARSE_STRICT, err);
    int policy = POLICY_PREFERRED;
    bool valid = (constraints->node_selector || error_prepend_path(err, "nodeSelector")) &&
                 node_profile_read(&constraints->profile, canary, err) &&
                 affinity_read(&constraints->affinity, canary, PARSE_STRICT, err) &&
                 read_label_keys(canary, "nodeAntiAffinityKeys", constraints->anti_affinity_keys, err) &&
                 read_label_keys(canary, "nodeCoverageKeys", constraints->coverage_keys, err) &&
                 field_read_enum(canary, "nodeAntiAffinityPolicy", NAMES("Preferred", "Required"), &policy, err) &&
                 field_read_int_or_percent(canary, "maxReplicas", &constraints->max_replicas, err);
    constraints->anti_affinity_required = policy == POLICY_REQUIRED;
    return valid ? g_steal_pointer(&constraints) : NULL;
}

static void clear_constraints(void *data)
{
    CanaryConstraints *constraints = data;
    g_clear_pointer(&constraints->node_selector, g_array_unref);
    node_profile_clear(&constraints->profile);
    affinity_clear(&constraints->affinity);
    g_ptr_array_unref(constraints->anti_affinity_keys);
    g_ptr_array_unref(constraints->coverage_keys);
}

const CanaryConstraints *canary_constraints_ref(const CanaryConstraints *constraints)
{
    return g_rc_box_acquire((CanaryConstraints *)constraints);
}

void canary_constraints_free(CanaryConstraints *constraints)
{
    if (constraints)
        g_rc_box_release_full(constraints, clear_constraints);
}

char *canary_constraints_format_profile(const CanaryConstraints *constraints)
{
    return node_profile_format(&constraints->profile, NULL);
}

CanaryNodeStatus canary_constraints_get_node_status(const CanaryConstraints *constraints, const Placement *placement,
                                                    const Node *node)
{
    if (!node->ready || node_profile_lacks_allocatable_gpus(&constraints->profile, node) ||
        node_profile_lacks_allocatable_gpus(&placement->profile, node))
        return CANARY_NODE_UNHEALTHY;
    /* A cordoned node stays selected, because an operator may have cordoned it in response to the canary revision. */
    if (node->deleting || taints_find(node, taint_is_scale_down) ||
        taints_find_untolerated(placement->tolerations, node, taint_is_not_ready) ||
        !requirements_match(placement->admitted_node_selector, &node->labels) ||
        !placement_matches_labels(placement, node) || !requirements_match(constraints->node_selector, &node->labels) ||
        !node_profile_matches_labels(&constraints->profile, node) ||
        !affinity_matches_node(&constraints->affinity, node))
        return CANARY_NODE_LOST;
    /* A recovering node becomes Ready before its not-ready taint is removed, and must stay selected in between. */
    return taints_find_untolerated(placement->tolerations, node, NULL) ? CANARY_NODE_UNHEALTHY : CANARY_NODE_HEALTHY;
}

/* Returns the set of values of the label `key` in `nodes`. It contains NULL if a node lacks the label. */
static GHashTable *collect_label_values(const GPtrArray *nodes, Atom key)
{
    GHashTable *values = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < nodes->len; i++)
        g_hash_table_add(values, (void *)labels_get(&((const Node *)nodes->pdata[i])->labels, key));
    return values;
}

bool canary_constraints_is_covered(const CanaryConstraints *constraints, const GPtrArray *eligible_nodes,
                                   const GPtrArray *canary_nodes)
{
    for (size_t key_index = 0; key_index < constraints->coverage_keys->len; key_index++) {
        Atom key = constraints->coverage_keys->pdata[key_index];
        g_autoptr(GHashTable) covered_values = collect_label_values(canary_nodes, key);
        for (size_t i = 0; i < eligible_nodes->len; i++) {
            Atom value = labels_get(&((const Node *)eligible_nodes->pdata[i])->labels, key);
            if (value && !g_hash_table_contains(covered_values, value))
                return false;
        }
    }
    return true;
}

bool canary_constraints_violates_anti_affinity(const CanaryConstraints *constraints, const GPtrArray *nodes)
{
    for (size_t i = 0; constraints->anti_affinity_required && i < constraints->anti_affinity_keys->len; i++) {
        g_autoptr(GHashTable) values = collect_label_values(nodes, constraints->anti_affinity_keys->pdata[i]);
        if (g_hash_table_size(values) < nodes->len)
            return true;
    }
    return false;
}
