#include "cli/commands/canary_readiness.h"

#include "cli/client/rollout_client.h"
#include "cli/view/node_pod_status.h"

#define FORCE_HINT "; use --force to approve it anyway"

/* The controller reports these phases only while enough canary pods are Ready on healthy nodes. */
static bool is_readiness_reported(const Eds *eds)
{
    RolloutPhase phase = eds->persisted.reported.phase;
    return !eds_is_status_outdated(eds) && (phase == ROLLOUT_CANARY_BAKING || phase == ROLLOUT_CANARY_AWAITING_GATES ||
                                            phase == ROLLOUT_CANARY_AWAITING_APPROVAL);
}

/* canary.tolerance also depends on coverage, so it applies only once the controller has requested approval. */
static bool has_quorum(const Eds *eds, const CanaryPosition *position, int node_count, int ready_count)
{
    CanaryQuorum quorum = canary_policy_get_quorum(position, node_count, ready_count);
    return quorum == QUORUM_MET ||
           (quorum == QUORUM_MET_IF_COVERED && eds->persisted.reported.phase == ROLLOUT_CANARY_AWAITING_APPROVAL);
}

static bool check_pods_and_nodes(BlockingClient *client, const RolloutView *view, const CanaryPosition *position,
                                 GError **err)
{
    const char *name = view->canary->name;
    const GPtrArray *node_names = view->eds->persisted.canary_nodes;
    g_autofree char *label_selector = g_strconcat(LABEL_ERS_NAME "=", name, NULL);
    KubeQuery query = {&KUBE_PODS, blocking_client_get_namespace(client), label_selector};
    g_autoptr(GPtrArray) pods = blocking_client_list_objects(client, &query, err);
    if (!pods)
        return false;
    g_autoptr(GArray) statuses = node_pod_statuses_new(node_names, pods);
    g_autoptr(GError) node_error = NULL;
    g_autoptr(GHashTable) nodes = rollout_client_get_nodes(client, node_names, false, &node_error);
    if (!node_error) {
        node_pod_statuses_set_nodes(statuses, nodes);
        node_pod_statuses_evaluate_nodes(statuses, position, view->canary->placement);
    }

    int node_count = (int)statuses->len, unready_count = node_pod_statuses_count_unready(statuses);
    if (!has_quorum(view->eds, position, node_count, node_count - unready_count)) {
        const NodePodStatus *first = &g_array_index(statuses, NodePodStatus, 0);
        g_autofree char *reason = node_pod_status_format(first);
        return error_set(err, "canary %s is not Ready on %d of %d nodes (%s: %s)" FORCE_HINT, name, unready_count,
                         node_count, first->node_name, reason);
    }
    return !node_error || is_readiness_reported(view->eds) ||
           error_set(err,
                     "cannot read the canary nodes (%s), and the status does not report canary %s as Ready" FORCE_HINT,
                     node_error->message, name);
}

bool canary_readiness_check(BlockingClient *client, const RolloutView *view, GError **err)
{
    const Eds *eds = view->eds;
    if (!view->canary || !view->canary->placement)
        return error_set(err, "the ERS of canary %s is missing or has an invalid spec" FORCE_HINT,
                         eds->persisted.canary_revision);
    /* eds->strategy has no canary if this program cannot parse the spec. The default canary rules apply then. */
    json_auto_t *default_json = json_pack("{s:{}}", "canary");
    g_autoptr(Strategy) defaults = strategy_parse(default_json, VALIDATION_AUTO, NULL);
    CanaryPosition position = rollout_view_get_canary_position(view, eds->strategy->canary ?: defaults->canary);
    if (eds->persisted.canary_nodes->len > 0)
        return check_pods_and_nodes(client, view, &position, err);
    return has_quorum(eds, &position, 0, 0) || error_set(err, "canary %s has no nodes" FORCE_HINT, view->canary->name);
}
