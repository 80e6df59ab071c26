/* What the resume annotation would lift. Performs no I/O. */
#pragma once

#include "cli/view/rollout_view.h"

/* Returns the canary if the controller, and not a user, has paused it. Otherwise returns NULL. */
const Revision *resume_scope_get_paused_canary(const RolloutView *view);

/* Returns the active revision if it is halted. Otherwise returns NULL. */
const Revision *resume_scope_get_halted_revision(const RolloutView *view);

/* Returns true if the Waiting condition reports that the rolling update waits for an unhealthy or ineligible node, and
 * a node is recorded as disrupted. */
bool resume_scope_reports_blocking_node(const RolloutView *view);

/* Returns the sorted names of the nodes that the rolling update has recorded as disrupted. Unless `nodes` (node name
 * to Node) is NULL, returns only those that are ineligible or less healthy than before. The names are borrowed, and
 * the caller owns the array. */
GPtrArray *resume_scope_list_disrupted_nodes(const RolloutView *view, GHashTable *nodes);
