#include "strategy/canary/quorum.h"

#include "strategy/canary/node_selection.h"

/* Returns true if the canary nodes that `counter` counts have every coverage value of the selected nodes. */
static bool is_covered(const ReconcileContext *context, NodeCounter counter)
{
    g_autoptr(GPtrArray) selected = node_table_list_canary_nodes(context->nodes);
    g_autoptr(GPtrArray) passing = g_ptr_array_new();
    for (guint i = 0; i < selected->len; i++) {
        const Node *node = selected->pdata[i];
        if (counters_contain(node_table_find(context->nodes, node->name)->counters, counter))
            g_ptr_array_add(passing, (void *)node);
    }
    return canary_constraints_is_covered(context_get_step(context)->constraints, selected, passing);
}

bool quorum_is_met(QuorumCache *cache, const ReconcileContext *context, NodeCounter counter)
{
    const NodeTable *nodes = context->nodes;
    CanaryPosition position = node_selection_get_position(context);
    CanaryQuorum quorum =
        canary_policy_get_quorum(&position, (int)nodes->canary_nodes->len, node_table_count(nodes, counter));
    if (quorum != QUORUM_MET_IF_COVERED)
        return quorum == QUORUM_MET;
    if (cache->status_generation != nodes->canary_status_generation)
        *cache = (QuorumCache){nodes->canary_status_generation};
    if (!counters_contain(cache->checked, counter)) {
        cache->checked |= COUNTER_BIT(counter);
        cache->covered |= (NodeCounterSet)is_covered(context, counter) << counter;
    }
    return counters_contain(cache->covered, counter);
}
