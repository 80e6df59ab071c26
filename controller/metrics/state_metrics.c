#include "controller/metrics/state_metrics.h"

#include "controller/metrics/text_format.h"
#include "model/object_meta.h"

#define OBJECT_LABELS(object, ...) \
    NAMES("namespace", object_get_namespace(object), "name", object_get_name(object), ##__VA_ARGS__)

static const struct {
    const char *field, *eds_metric, *ers_metric, *help;
} STATUS_COUNTERS[] = {
    {"desired", "eds_status_desired", "ers_status_desired", "Number of nodes that should run the pod."},
    {"current", "eds_status_current", "ers_status_current", "Number of nodes that run the pod."},
    {"ready", "eds_status_ready", "ers_status_ready", "Number of nodes with a Ready pod."},
    {"available", "eds_status_available", "ers_status_available", "Number of nodes with an available pod."},
    {"upToDate", "eds_status_uptodate", NULL, "Number of nodes that run the latest revision."},
    {"ignoredUnresponsiveNodes", "eds_status_ignored_unresponsive_nodes", "ers_status_ignored_unresponsive_nodes",
     "Number of unresponsive nodes that the rollout ignores."},
};

static double get_number(const json_t *object, const char *key)
{
    return json_number_value(field_get(object, key));
}

static double get_creation_seconds(const json_t *object)
{
    return (double)object_get_creation_time(object) / SECOND;
}

static char *sanitize_label_name(const char *key)
{
    char *name = g_strconcat(g_ascii_isdigit(*key) ? "_" : "", key, NULL);
    return g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

/* Orders keys by their sanitized name. If the names collide, a key that equals its sanitized name comes first. */
static int compare_label_keys(const void *a, const void *b)
{
    g_autofree char *name_a = sanitize_label_name(a);
    g_autofree char *name_b = sanitize_label_name(b);
    int order = strcmp(name_a, name_b);
    if (order == 0)
        order = g_str_equal(b, name_b) - g_str_equal(a, name_a);
    return order ? order : strcmp(a, b);
}

static void add_labels_metric(MetricSet *metrics, const char *metric, const json_t *object)
{
    g_autoptr(GList) keys = NULL;
    const char *key;
    json_t *value;
    json_object_foreach (field_get(field_get(object, "metadata"), "labels"), key, value)
        if (!g_strv_contains(NAMES("namespace", "name"), key))
            keys = g_list_prepend(keys, (char *)key);
    keys = g_list_sort(keys, compare_label_keys);

    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();
    g_strv_builder_addv(pairs, (const char **)OBJECT_LABELS(object));
    g_autofree char *previous_name = NULL;
    for (const GList *link = keys; link; link = link->next) {
        char *name = sanitize_label_name(link->data);
        if (g_strcmp0(name, previous_name) != 0)
            g_strv_builder_add_many(pairs, name, object_get_label(object, link->data), NULL);
        g_free(previous_name);
        previous_name = name;
    }
    g_auto(GStrv) labels = g_strv_builder_end(pairs);
    metric_set_add(metrics, metric, "Kubernetes labels converted to Prometheus labels.", (const char *const *)labels,
                   1);
}

static void add_canary_metrics(MetricSet *metrics, const json_t *eds)
{
    const json_t *canary = field_get(field_get(eds, "status"), "canary");
    const char *revision = field_get_string(canary, "replicaSet");
    const json_t *paused_condition = object_get_condition(eds, "Canary-Paused");
    bool paused = canary && condition_is_true(paused_condition);
    metric_set_add(metrics, "eds_status_canary_activated", "1 if a canary is in progress.",
                   OBJECT_LABELS(eds, "replicaset", revision ? revision : ""), canary != NULL);
    metric_set_add(metrics, "eds_status_canary_paused", "1 if the canary is paused.",
                   OBJECT_LABELS(eds, "replicaset", revision, "paused_reason",
                                 paused ? field_get_string(paused_condition, "reason") : NULL),
                   paused);
    metric_set_add(metrics, "eds_status_canary_node_number", "Number of selected canary nodes.", OBJECT_LABELS(eds),
                   (double)json_array_size(field_get(canary, "nodes")));
}

static void add_eds_metrics(MetricSet *metrics, const json_t *eds)
{
    const json_t *status = field_get(eds, "status");
    const char *state = field_get_string(status, "state");
    metric_set_add(metrics, "eds_created", "Creation time, in Unix seconds.", OBJECT_LABELS(eds),
                   get_creation_seconds(eds));
    add_labels_metric(metrics, "eds_labels", eds);
    for (size_t i = 0; i < G_N_ELEMENTS(STATUS_COUNTERS); i++)
        metric_set_add(metrics, STATUS_COUNTERS[i].eds_metric, STATUS_COUNTERS[i].help, OBJECT_LABELS(eds),
                       get_number(status, STATUS_COUNTERS[i].field));
    metric_set_add(metrics, "eds_status_rolling_update_paused", "1 if the rolling update is paused.",
                   OBJECT_LABELS(eds), g_strcmp0(state, "RollingUpdate Paused") == 0);
    metric_set_add(metrics, "eds_status_rollout_frozen", "1 if the rollout is frozen.", OBJECT_LABELS(eds),
                   g_strcmp0(state, "Rollout frozen") == 0);
    add_canary_metrics(metrics, eds);
}

static void add_ers_metrics(MetricSet *metrics, const json_t *ers)
{
    const json_t *status = field_get(ers, "status");
    const char *role = field_get_string(status, "status");
    g_autofree char *lowercase_role = g_ascii_strdown(role ? role : "", -1);
    metric_set_add(metrics, "ers_created", "Creation time, in Unix seconds.", OBJECT_LABELS(ers),
                   get_creation_seconds(ers));
    add_labels_metric(metrics, "ers_labels", ers);
    for (size_t i = 0; i < G_N_ELEMENTS(STATUS_COUNTERS); i++) {
        const char *status_label = g_str_equal(STATUS_COUNTERS[i].field, "current") ? lowercase_role : NULL;
        if (STATUS_COUNTERS[i].ers_metric)
            metric_set_add(metrics, STATUS_COUNTERS[i].ers_metric, STATUS_COUNTERS[i].help,
                           OBJECT_LABELS(ers, "status", status_label), get_number(status, STATUS_COUNTERS[i].field));
    }
    metric_set_add(metrics, "ers_status_canary_failed", "1 if this revision has failed.", OBJECT_LABELS(ers),
                   condition_is_true(object_get_condition(ers, "Canary-Failed")));
}

void state_metrics_add_status(void *metrics, const json_t *eds, const json_t *replica_sets, bool is_budget_exhausted)
{
    add_eds_metrics(metrics, eds);
    for (size_t i = 0; i < json_array_size(replica_sets); i++)
        add_ers_metrics(metrics, json_array_get(replica_sets, i));
}

void state_metrics_add_progress(void *metrics, const json_t *eds, const json_t *replica_sets, bool is_budget_exhausted)
{
    const json_t *status = field_get(eds, "status");
    const char *active = field_get_string(status, "activeReplicaSet");
    if (active && *active)
        metric_set_add(metrics, "ers_rolling_update_stuck",
                       "1 if old pods remain and maxUnavailable allows no deletion.",
                       NAMES("namespace", object_get_namespace(eds), "name", active), is_budget_exhausted);

    const json_t *canary = field_get(status, "canary");
    if (canary)
        metric_set_add(metrics, "eds_canary_step", "Zero-based index of the current canary step.",
                       OBJECT_LABELS(eds, "replicaset", field_get_string(canary, "replicaSet")),
                       get_number(canary, "step"));

    g_autoptr(GHashTable) seen_types = g_hash_table_new(g_str_hash, g_str_equal);
    size_t i;
    json_t *condition;
    json_array_foreach (field_get(status, "conditions"), i, condition) {
        const char *type = field_get_string(condition, "type");
        if (type && g_hash_table_add(seen_types, (char *)type))
            metric_set_add(metrics, "eds_condition", "1 if the status condition is True.",
                           OBJECT_LABELS(eds, "condition", type, "reason", field_get_string(condition, "reason")),
                           condition_is_true(condition));
    }
}
