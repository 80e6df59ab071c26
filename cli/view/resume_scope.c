#include "cli/view/resume_scope.h"

#include <string.h>

const Revision *resume_scope_get_paused_canary(const RolloutView *view)
{
    bool is_paused = view->canary && view->canary->persisted.paused.is_true;
    return is_paused && view->eds->persisted.commands.pause_canary != FLAG_TRUE ? view->canary : NULL;
}

const Revision *resume_scope_get_halted_revision(const RolloutView *view)
{
    return view->active && revision_is_halted(view->active) ? view->active : NULL;
}

bool resume_scope_reports_blocking_node(const RolloutView *view)
{
    g_autoptr(GPtrArray) names = resume_scope_list_disrupted_nodes(view, NULL);
    return !view->canary && names->len > 0 &&
           eds_is_waiting_for(view->eds, NAMES(WAIT_NODE_UNREACHABLE, WAIT_NODE_NOT_READY, WAIT_NODE_UNDER_PRESSURE,
                                               WAIT_NODE_INELIGIBLE));
}

/* Accepts a NULL `node`. */
static bool is_node_blocking(const Revision *active, const DisruptionRecord *record, const Node *node)
{
    return node && node->created_at == record->node_created_at && record->type != DISRUPTION_ROLLBACK &&
           (node_get_health(node) > record->previous_health ||
            placement_get_fit(active->placement, node) != FIT_ELIGIBLE);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

GPtrArray *resume_scope_list_disrupted_nodes(const RolloutView *view, GHashTable *nodes)
{
    GPtrArray *names = g_ptr_array_new();
    if (!view->active || !view->active->placement)
        return names;
    g_autoptr(GHashTable) seen_names = g_hash_table_new(NULL, NULL);
    eds_for_each_revision (view->eds, revision) {
        const GArray *records = revision != view->canary ? revision->persisted.disrupted_nodes : NULL;
        for (size_t i = 0; records && i < records->len; i++) {
            const DisruptionRecord *record = &g_array_index(records, DisruptionRecord, i);
            if ((!nodes || is_node_blocking(view->active, record, g_hash_table_lookup(nodes, record->node_name))) &&
                g_hash_table_add(seen_names, (void *)record->node_name))
                g_ptr_array_add(names, (void *)record->node_name);
        }
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}
