/* The `pods` and `canary pods` commands. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/commands/diagnostics.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/view/object_fields.h"
#include "model/node.h"
#include "model/pod.h"

static const char *select_flag;

/* Lists pods as JSON, because the table needs per-container statuses that Pod does not store. */
static const KubeResource PODS_AS_JSON = {"/api/v1", "pods"};

static const char *const ROW_KEYS[] = {"name", "ready", "phase", "reason", "containers", "restarts", "node"};

static json_t *build_row(const json_t *pod)
{
    g_autoptr(GString) unready_names = g_string_new(NULL);
    int ready_count = 0;
    json_int_t restart_count = 0;
    size_t index;
    json_t *container;
    const json_t *container_statuses = status_get_field(pod, "containerStatuses");
    json_array_foreach (container_statuses, index, container) {
        restart_count += json_integer_value(field_get(container, "restartCount"));
        if (json_is_true(field_get(container, "ready")))
            ready_count++;
        else
            g_string_append_printf(unready_names, "%s%s", unready_names->len ? ", " : "",
                                   field_get_string(container, "name"));
    }
    const char *phase = json_string_value(status_get_field(pod, "phase"));
    const json_t *ready = object_get_condition(pod, "Ready");
    bool is_running = g_strcmp0(phase, "Running") == 0, is_unready = ready && !condition_is_true(ready);
    const json_t *reason_source = is_running ? (is_unready ? ready : NULL) : field_get(pod, "status");
    return json_pack("{s:s,s:o,s:s?,s:s?,s:s,s:o,s:s?,s:I,s:b}", "name", object_get_name(pod), "ready",
                     json_sprintf("%d/%zu", ready_count, json_array_size(container_statuses)), "phase", phase, "reason",
                     field_get_string(reason_source, "reason"), "containers", unready_names->str, "restarts",
                     json_sprintf("%" JSON_INTEGER_FORMAT, restart_count), "node",
                     field_get_string(field_get(pod, "spec"), "nodeName"), "created",
                     (json_int_t)object_get_creation_time(pod), "healthy", is_running && !is_unready);
}

static json_t *build_row_if_unready(const json_t *pod)
{
    json_auto_t *row = build_row(pod);
    return json_is_true(field_get(row, "healthy")) ? NULL : json_incref(row);
}

static GPtrArray *list_rows(BlockingClient *client, const char *label, const char *value,
                            json_t *(*transform)(const json_t *), GError **err)
{
    g_autofree char *selector = g_strconcat(label, "=", value, NULL);
    g_auto(ApiResult) result = {.transform = transform};
    blocking_client_start_list(
        client, &(KubeQuery){&PODS_AS_JSON, blocking_client_get_namespace(client), selector, .allow_stale = true},
        &result);
    blocking_client_wait_all(client);
    return api_result_check_success(&result, err) ? g_ptr_array_ref(result.records) : NULL;
}

/* Lists the pods as compact Pod records, then gets the full JSON of only the unready ones. */
static GPtrArray *get_unready_rows(BlockingClient *client, const char *name, GError **err)
{
    g_autoptr(GPtrArray) pods = rollout_client_list_pods(client, LABEL_EDS_NAME, name, NULL, err);
    if (!pods)
        return NULL;
    g_autofree ApiResult *results = g_new0(ApiResult, pods->len);
    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        if (!pod->ready || pod->phase != POD_RUNNING)
            blocking_client_start_request(client, &(KubeRequest){KUBE_GET, &KUBE_PODS, pod->namespace, pod->name},
                                          &results[i]);
    }
    blocking_client_wait_all(client);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    bool succeeded = true;
    for (size_t i = 0; i < pods->len; i++) {
        json_t *row = results[i].object ? build_row_if_unready(results[i].object) : NULL;
        if (row)
            g_ptr_array_add(rows, row);
        succeeded = succeeded &&
                    (g_error_matches(results[i].error, API_ERROR, 404) || api_result_check_success(&results[i], err));
        api_result_clear(&results[i]);
    }
    return succeeded ? g_steal_pointer(&rows) : NULL;
}

static void print_rows(BlockingClient *client, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) node_names = g_ptr_array_new();
    for (size_t i = 0; i < rows->len; i++)
        if (field_get_string(rows->pdata[i], "node"))
            g_ptr_array_add(node_names, (void *)field_get_string(rows->pdata[i], "node"));
    g_autoptr(GHashTable) nodes = rollout_client_get_nodes(client, node_names, true, NULL);

    g_autoptr(Table) table = table_new(TABLE_PADDED, NAMES("POD", "READY", "PHASE", "REASON", "NOT READY CONTAINERS",
                                                           "RESTARTS", "NODE", "NODE READY", "AGE"));
    for (size_t i = 0; i < rows->len; i++) {
        const json_t *row = rows->pdata[i];
        for (size_t cell = 0; cell < G_N_ELEMENTS(ROW_KEYS); cell++)
            table_add_cell(table, field_get_string(row, ROW_KEYS[cell]));
        const Node *node =
            field_get_string(row, "node") ? g_hash_table_lookup(nodes, field_get_string(row, "node")) : NULL;
        table_add_cell(table, !node ? "Unknown" : node->ready ? "true" : "false");
        g_autofree char *age = text_format_age(g_get_real_time() - json_integer_value(field_get(row, "created")));
        table_add_cell(table, age);
    }
    table_print(table);
}

static bool print_pods(Invocation *invocation, bool only_canary, GError **err)
{
    BlockingClient *client = invocation->client;
    g_autoptr(Eds) eds = rollout_client_get_eds(client, invocation->arguments[0], err);
    if (!eds || (only_canary && !eds->persisted.canary_revision && !require_running_canary(eds, err)))
        return false;
    g_autoptr(GPtrArray) rows = NULL;
    if (only_canary)
        rows = list_rows(client, LABEL_ERS_NAME, eds->persisted.canary_revision, build_row, err);
    else if (eds->status.counters.current - eds->status.counters.ready > MAX_GET_REQUEST_COUNT)
        rows = list_rows(client, LABEL_EDS_NAME, object_get_name(eds->object), build_row_if_unready, err);
    else
        rows = get_unready_rows(client, object_get_name(eds->object), err);
    if (rows)
        print_rows(client, rows);
    return rows != NULL;
}

static bool run_pods(Invocation *invocation, GError **err)
{
    if (!select_flag || !g_strv_contains(NAMES("canary", "not-ready"), select_flag))
        return error_set(err, "--select must be canary or not-ready");
    return print_pods(invocation, g_str_equal(select_flag, "canary"), err);
}

static bool run_canary_pods(Invocation *invocation, GError **err)
{
    return print_pods(invocation, true, err);
}

static const GOptionEntry OPTIONS[] = {
    {"select", 0, 0, G_OPTION_ARG_STRING, &select_flag, "Pods to list (required)", "canary|not-ready"},
    {0},
};

const Command PODS_COMMANDS[] = {
    {
        .name = "pods",
        .arguments = "NAME",
        .summary = "List the canary pods or the unready pods",
        .examples = "pods agent --select=not-ready",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_pods,
    },
    {
        .name = "canary pods",
        .arguments = "NAME",
        .summary = "List the canary pods",
        .examples = "canary pods agent",
        .resource = &KUBE_EDS,
        .run = run_canary_pods,
    },
    {0},
};
