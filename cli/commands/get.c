/* The `get` and `get-ers` commands. */
#include "cli/commands/commands.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_writer.h"
#include "cli/view/object_fields.h"
#include "strategy/storage/codec.h"

#include <stdio.h>

static gboolean all_namespaces;
static const char *output_format;

/* A column shows the status field `status_key`, unless `add_cell` is set. */
typedef struct {
    const char *heading, *status_key;
    void (*add_cell)(Table *table, const json_t *object);
} Column;

static void add_namespace_cell(Table *table, const json_t *object)
{
    table_add_cell(table, object_get_namespace(object));
}

static void add_name_cell(Table *table, const json_t *object)
{
    table_add_cell(table, object_get_name(object));
}

static void add_canary_cell(Table *table, const json_t *eds)
{
    table_add_cell(table, field_get_string(status_get_field(eds, "canary"), "replicaSet") ?: "-");
}

static void add_status_cell(Table *table, const json_t *eds)
{
    g_auto(RolloutState) state = codec_decode_rollout_state(eds);
    const char *error_reason = rollout_phase_get_error_reason(state.reported.phase);
    table_add_cell(table, error_reason ?: json_string_value(status_get_field(eds, "state")));
}

static void add_age_cell(Table *table, const json_t *object)
{
    g_autofree char *age = text_format_age(g_get_real_time() - object_get_creation_time(object));
    table_add_cell(table, age);
}

static void add_images_cell(Table *table, const json_t *object)
{
    g_autofree char *images = template_format_images(object);
    table_add_cell(table, images);
}

/* The last column of each table is shown only with -o wide. */
static const Column EDS_COLUMNS[] = {
    {"NAMESPACE", .add_cell = add_namespace_cell},
    {"NAME", .add_cell = add_name_cell},
    {"DESIRED", "desired"},
    {"CURRENT", "current"},
    {"READY", "ready"},
    {"UP-TO-DATE", "upToDate"},
    {"AVAILABLE", "available"},
    {"IGNORED UNRESPONSIVE NODES", "ignoredUnresponsiveNodes"},
    {"STATUS", .add_cell = add_status_cell},
    {"REASON", "reason"},
    {"ACTIVE RS", "activeReplicaSet"},
    {"CANARY RS", .add_cell = add_canary_cell},
    {"AGE", .add_cell = add_age_cell},
    {"IMAGES", .add_cell = add_images_cell},
};

static const Column ERS_COLUMNS[] = {
    {"NAMESPACE", .add_cell = add_namespace_cell},
    {"NAME", .add_cell = add_name_cell},
    {"DESIRED", "desired"},
    {"CURRENT", "current"},
    {"READY", "ready"},
    {"AVAILABLE", "available"},
    {"IGNORED UNRESPONSIVE NODES", "ignoredUnresponsiveNodes"},
    {"STATUS", "status"},
    {"AGE", .add_cell = add_age_cell},
    {"IMAGES", .add_cell = add_images_cell},
};

static void add_column_cell(Table *table, const Column *column, const json_t *object)
{
    if (column->add_cell)
        column->add_cell(table, object);
    else if (g_strv_contains(NAMES("status", "reason", "activeReplicaSet"), column->status_key))
        table_add_cell(table, json_string_value(status_get_field(object, column->status_key)));
    else
        table_add_cell_printf(table, "%d", status_get_int(object, column->status_key));
}

static void print_table(const json_t *objects, const Column *columns, size_t column_count)
{
    g_autofree const char **headings = g_new0(const char *, column_count + 1);
    for (size_t i = 0; i < column_count; i++)
        headings[i] = columns[i].heading;
    g_autoptr(Table) table = table_new(TABLE_PADDED, headings);
    for (size_t row = 0; row < json_array_size(objects); row++)
        for (size_t i = 0; i < column_count; i++)
            add_column_cell(table, &columns[i], json_array_get(objects, row));
    table_print(table);
}

static void print_document(const json_t *value)
{
    if (g_str_equal(output_format, "json")) {
        json_dumpf(value, stdout, JSON_INDENT(4) | JSON_ENSURE_ASCII);
        putchar('\n');
        return;
    }
    g_autoptr(GString) yaml = g_string_new(NULL);
    yaml_writer_append(yaml, value);
    terminal_print(COLOR_NONE, yaml->str);
}

static json_t *get_objects(BlockingClient *client, const KubeResource *resource, const char *name, GError **err)
{
    if (name) {
        json_t *object = blocking_client_get_object(client, resource, name, err);
        json_object_del(field_get(object, "metadata"), "managedFields");
        return object ? json_pack("[o]", object) : NULL;
    }
    KubeQuery query = {resource, all_namespaces ? NULL : blocking_client_get_namespace(client)};
    g_autoptr(GPtrArray) listed = blocking_client_list_objects(client, &query, err);
    json_t *objects = listed ? json_array() : NULL;
    for (size_t i = 0; listed && i < listed->len; i++)
        json_array_append(objects, listed->pdata[i]);
    return objects;
}

static bool print_objects(Invocation *invocation, const KubeResource *resource, const Column *columns,
                          size_t column_count, GError **err)
{
    const char *name = invocation->arguments[0];
    if (output_format && !g_strv_contains(NAMES("json", "yaml", "wide"), output_format))
        return error_set(err, "--output: expected json, yaml or wide, got \"%s\"", output_format);
    if (name && all_namespaces)
        return error_set(err, "a name cannot be used with --all-namespaces");
    json_auto_t *objects = get_objects(invocation->client, resource, name, err);
    if (!objects)
        return false;
    json_auto_t *list = json_pack("{s:s,s:s,s:O}", "apiVersion", "v1", "kind", "List", "items", objects);
    if (!output_format || g_str_equal(output_format, "wide"))
        print_table(objects, columns, output_format ? column_count : column_count - 1);
    else
        print_document(name ? json_array_get(objects, 0) : list);
    return true;
}

static bool run_get(Invocation *invocation, GError **err)
{
    return print_objects(invocation, &KUBE_EDS, EDS_COLUMNS, G_N_ELEMENTS(EDS_COLUMNS), err);
}

static bool run_get_ers(Invocation *invocation, GError **err)
{
    return print_objects(invocation, &KUBE_ERS, ERS_COLUMNS, G_N_ELEMENTS(ERS_COLUMNS), err);
}

static const GOptionEntry OPTIONS[] = {
    {"all-namespaces", 'A', 0, G_OPTION_ARG_NONE, &all_namespaces, "List objects in all namespaces"},
    {"output", 'o', 0, G_OPTION_ARG_STRING, &output_format, "Output format", "json|yaml|wide"},
    {0},
};

const Command GET_COMMANDS[] = {
    {
        .name = "get",
        .arguments = "[NAME]",
        .summary = "List ExtendedDaemonSets",
        .examples = "get -A\nget agent -o yaml",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_get,
    },
    {
        .name = "get-ers",
        .arguments = "[NAME]",
        .summary = "List ExtendedDaemonSetReplicaSets (revisions)",
        .examples = "get-ers -o wide",
        .options = OPTIONS,
        .resource = &KUBE_ERS,
        .run = run_get_ers,
    },
    {0},
};
