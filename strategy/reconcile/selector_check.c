#include "strategy/reconcile/selector_check.h"

#include "model/json_fields.h"

static bool matches_row(const Placement *placement, const NodeState *state)
{
    return state && state->node && placement_selector_matches_node(placement, state->node);
}

static Atom find_matching_node(const SelectorCheck *check, const NodeTable *nodes)
{
    if (matches_row(check->placement, node_table_find(nodes, check->matching_node)))
        return check->matching_node;
    node_table_for_each (nodes, state)
        if (matches_row(check->placement, state))
            return state->name;
    return NULL;
}

bool selector_check_run(SelectorCheck *check, Eds *eds, const NodeTable *nodes)
{
    if (!check->is_parsed && !eds->spec_error && field_get(eds->spec, "selector")) {
        g_autoptr(Placement) placement = placement_parse(eds->spec, PLACEMENT_EDS, NULL);
        check->placement = placement_has_pod_selector(placement) ? g_steal_pointer(&placement) : NULL;
    }
    check->is_parsed = true;
    if (!check->placement || check->node_generation == nodes->node_generation)
        return false;
    check->node_generation = nodes->node_generation;
    atom_assign(&check->matching_node, find_matching_node(check, nodes));
    if ((check->matching_node == NULL) == (eds->spec_error != NULL))
        return false;
    g_free(eds->spec_error);
    eds->spec_error = check->matching_node ? NULL
                                           : g_strdup("spec.selector: matches the template's own labels and no node. "
                                                      "It selects nodes, not pods: remove it");
    return true;
}

void selector_check_clear(SelectorCheck *check)
{
    placement_free(check->placement);
    atom_unref(check->matching_node);
    *check = (SelectorCheck){0};
}
