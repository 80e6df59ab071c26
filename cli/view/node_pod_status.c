#include "cli/view/node_pod_status.h"

#include "cli/output/terminal.h"
#include "model/json_fields.h"

#include <string.h>

enum { MAX_DISTINGUISHING_LABELS = 3 };

/* The controller excludes terminating and finished pods before it calls canary_pod_is_ready. */
static bool is_entry_ready(const NodePodStatus *status)
{
    return canary_pod_is_ready(status->node_status, status->pod) && !pod_is_terminating(status->pod) &&
           !pod_is_finished(status->pod);
}

static bool has_pod_error(const NodePodStatus *status)
{
    const Pod *pod = status->pod;
    return pod && !pod_is_terminating(pod) &&
           (pod->unschedulable || pod->cannot_start || pod->restart_count > 0 || pod_is_finished(pod));
}

static int compare_statuses(const void *left, const void *right)
{
    const NodePodStatus *a = left, *b = right;
    int order = is_entry_ready(a) - is_entry_ready(b);
    order = order ? order : has_pod_error(b) - has_pod_error(a);
    return order ? order : strcmp(a->node_name, b->node_name);
}

GArray *node_pod_statuses_new(const GPtrArray *node_names, const GPtrArray *pods)
{
    g_autoptr(GHashTable) pods_by_node = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        if (pod->node && !is_entry_ready(&(NodePodStatus){.pod = g_hash_table_lookup(pods_by_node, pod->node)}))
            g_hash_table_insert(pods_by_node, (void *)pod->node, (void *)pod);
    }
    GArray *statuses = g_array_new(FALSE, FALSE, sizeof(NodePodStatus));
    unsigned pod_node_count = 0;
    g_autofree void **pod_node_names = g_hash_table_get_keys_as_array(pods_by_node, &pod_node_count);
    for (size_t i = 0; i < (node_names ? node_names->len : pod_node_count); i++) {
        const char *name = node_names ? node_names->pdata[i] : pod_node_names[i];
        g_array_append_vals(statuses, &(NodePodStatus){name, g_hash_table_lookup(pods_by_node, name)}, 1);
    }
    g_array_sort(statuses, compare_statuses);
    return statuses;
}

GPtrArray *node_pod_statuses_list_node_names(const GArray *statuses)
{
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < statuses->len; i++)
        g_ptr_array_add(names, (void *)g_array_index(statuses, NodePodStatus, i).node_name);
    return names;
}

void node_pod_statuses_set_nodes(GArray *statuses, GHashTable *nodes)
{
    for (size_t i = 0; i < statuses->len; i++) {
        NodePodStatus *status = &g_array_index(statuses, NodePodStatus, i);
        status->node = g_hash_table_lookup(nodes, status->node_name);
    }
}

void node_pod_statuses_evaluate_nodes(GArray *statuses, const CanaryPosition *position, const Placement *placement)
{
    for (size_t i = 0; i < statuses->len; i++) {
        NodePodStatus *status = &g_array_index(statuses, NodePodStatus, i);
        status->node_status = canary_get_node_status(position->spec, position->step_index, placement, status->node);
    }
    g_array_sort(statuses, compare_statuses);
}

int node_pod_statuses_count_unready(const GArray *statuses)
{
    unsigned count = 0;
    while (count < statuses->len && !is_entry_ready(&g_array_index(statuses, NodePodStatus, count)))
        count++;
    return (int)count;
}

static bool is_only_on_unready_nodes(const GArray *statuses, Label label)
{
    for (size_t i = 0; i < statuses->len; i++) {
        const NodePodStatus *status = &g_array_index(statuses, NodePodStatus, i);
        bool has_label = status->node && labels_get(&status->node->labels, label.key) == label.value;
        if (has_label == is_entry_ready(status))
            return false;
    }
    return true;
}

/* A label with a lower rank is more likely to explain a failure. RANK_IGNORED is for the hostname and for deprecated
 * aliases of other labels. */
enum { RANK_PLATFORM, RANK_STANDARD, RANK_OTHER, RANK_IGNORED };

static int get_label_rank(const char *key)
{
    if (g_str_equal(key, "kubernetes.io/hostname") || strstr(key, "beta.kubernetes.io/"))
        return RANK_IGNORED;
    if (g_strv_contains(NAMES("kubernetes.io/arch", "kubernetes.io/os"), key))
        return RANK_PLATFORM;
    return strstr(key, "kubernetes.io/") ? RANK_STANDARD : RANK_OTHER;
}

char *node_pod_statuses_format_unready_labels(const GArray *statuses)
{
    GString *text = g_string_new(NULL);
    int unready_count = node_pod_statuses_count_unready(statuses), label_count = 0;
    int max_label_count =
        MIN(unready_count, MAX_DISTINGUISHING_LABELS); /* a small set of nodes shares many labels by chance */
    const Node *node =
        unready_count > 0 && unready_count < (int)statuses->len ? g_array_index(statuses, NodePodStatus, 0).node : NULL;
    for (int rank = 0; node && rank < RANK_IGNORED; rank++) {
        for (size_t i = 0; i < node->labels.count && label_count < max_label_count; i++) {
            Label label = node->labels.items[i];
            if (get_label_rank(label.key) == rank && is_only_on_unready_nodes(statuses, label))
                g_string_append_printf(text, "%s%s=%s", label_count++ ? ", " : "", label.key, label.value);
        }
    }
    return g_string_free(text, FALSE);
}

static const char *get_pod_state(const Pod *pod)
{
    if (pod_is_terminating(pod))
        return "terminating";
    if (pod_is_finished(pod))
        return pod->reason ? pod->reason : "finished";
    if (pod->unschedulable)
        return "Unschedulable";
    if (pod->ready)
        return "Ready";
    if (pod->waiting_reason)
        return pod->waiting_reason;
    return pod->phase == POD_RUNNING ? "running but not Ready" : "not started";
}

char *node_pod_status_format(const NodePodStatus *status)
{
    const Pod *pod = status->pod;
    GString *text = g_string_new(pod ? get_pod_state(pod) : "no new pod yet");
    if (pod && g_strcmp0(pod->restart_reason, "OOMKilled") == 0)
        g_string_append(text, ", OOMKilled");
    if (pod && pod->restart_count > 0)
        g_string_append_printf(text, ", exit %d, %d restart%s", pod->exit_code, pod->restart_count,
                               text_get_plural_suffix(pod->restart_count));
    if (pod && !pod_is_terminating(pod) && pod->failing_container)
        g_string_append_printf(text, ", container %s", pod->failing_container);
    if (pod && !pod_is_terminating(pod) && pod->status_message)
        g_string_append_printf(text, ": %s", pod->status_message);
    if (status->node && !status->node->ready)
        g_string_append(text, "; the node is not Ready");
    else if (status->node_status == CANARY_NODE_UNHEALTHY)
        g_string_append(text, "; the node lacks the GPUs that nodeProfile requires");
    else if (status->node_status == CANARY_NODE_LOST)
        g_string_append(text,
                        status->node ? "; the node no longer qualifies as a canary node" : "; the node was deleted");
    return g_string_free(text, FALSE);
}
