#include "strategy/nodes/wait_cause.h"

#include "strategy/nodes/node_pods.h"
#include "strategy/reasons.h"

#define MAX_VISITED_NODES 20

static WaitCause describe_node(const NodeState *state, const char *reason, const char *text)
{
    return (WaitCause){reason, g_strdup_printf("%s: %s", state->name, text)};
}

static const char *get_pod_reason(const Pod *pod, bool is_prolonged)
{
    if (pod->unschedulable)
        return WAIT_POD_UNSCHEDULABLE;
    if (pod->cannot_start)
        return WAIT_POD_CANNOT_START;
    if (pod->restart_count || pod_is_finished(pod))
        return WAIT_POD_CRASHING;
    return is_prolonged || (pod->phase == POD_RUNNING && !pod->ready) ? WAIT_POD_NOT_READY : WAIT_POD_STARTING;
}

static WaitCause describe_pod(const NodeTable *nodes, const NodeState *state, const Pod *pod)
{
    const char *reason = get_pod_reason(pod, state->classification.outage == OUTAGE_PROLONGED);
    if (g_str_equal(reason, WAIT_POD_STARTING))
        return (WaitCause){reason};
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s: %s %s", state->name, pod->failing_container ? "container" : "pod",
                    pod->failing_container ?: pod->name);
    if (pod->unschedulable)
        g_string_append(text, " is unschedulable");
    else if (pod_is_finished(pod))
        g_string_append_printf(text, " has ended (%s)", pod->reason ?: "no reason given");
    else if (pod->restart_count && !pod->cannot_start)
        g_string_append_printf(text, " has restarted %d time%s (%s, exit code %d)", pod->restart_count,
                               pod->restart_count == 1 ? "" : "s", pod->restart_reason ?: REASON_UNKNOWN,
                               pod->exit_code);
    else if (pod->waiting_reason)
        g_string_append_printf(text, " is waiting (%s)", pod->waiting_reason);
    else
        g_string_append(text, " is not Ready");
    const char *setting_name = resource_overrides_get_setting_name(nodes->assignment.overrides, state->node);
    if (setting_name)
        g_string_append_printf(text, " with the resources of Setting %s", setting_name);
    if (pod->status_message)
        g_string_append_printf(text, ": %s", pod->status_message);
    return (WaitCause){reason, g_string_free(text, FALSE)};
}

static WaitCause describe_row(const NodeTable *nodes, const NodeState *state)
{
    const NodeClassification *node = &state->classification;
    if (!state->node)
        return describe_node(state, WAIT_NODE_INELIGIBLE, "the Node was deleted");
    if (state->node->unreachable)
        return describe_node(state, WAIT_NODE_UNREACHABLE, "the node is unreachable");
    if (!state->node->ready)
        return describe_node(state, WAIT_NODE_NOT_READY, "the node is not Ready");
    if (node->unavailable_cause == UNAVAILABLE_NODE_DEGRADED)
        return describe_node(state, WAIT_NODE_UNDER_PRESSURE, "the node has come under pressure since its update");
    if (node->unavailable_cause == UNAVAILABLE_DISRUPTED_INELIGIBLE)
        return describe_node(state, WAIT_NODE_INELIGIBLE, "the node has become ineligible since its update");
    NodePods pods = node_pods_group_by_role(&nodes->assignment, state, node->operation.revision);
    const Pod *pod = pods.new_pod ?: pods.finished ?: pods.old_pod;
    if (pod)
        return describe_pod(nodes, state, pod);
    if (pods.terminating && node->outage == OUTAGE_PROLONGED)
        return describe_node(state, WAIT_POD_TERMINATING, "its previous pod is still terminating");
    return (WaitCause){pods.terminating ? WAIT_POD_TERMINATING : WAIT_POD_STARTING};
}

WaitCause wait_cause_find(const NodeTable *nodes, NodeCounter counter)
{
    WaitCause first = {0};
    int visited_count = 0;
    node_table_for_each_listed (nodes, counter, state) {
        WaitCause cause = describe_row(nodes, state);
        if (cause.detail)
            return cause;
        first.reason = first.reason ?: cause.reason;
        if (++visited_count == MAX_VISITED_NODES)
            break;
    }
    return first;
}

char *wait_cause_format_nodes(const NodeTable *nodes, NodeCounter counter)
{
    g_auto(WaitCause) cause = wait_cause_find(nodes, counter);
    if (cause.detail && node_table_count(nodes, counter) == 1)
        return g_steal_pointer(&cause.detail);
    g_autofree char *names = node_table_format_names(nodes, counter);
    return g_strjoin("; ", names, cause.detail, NULL);
}
