/* The `convert` command. */
#include "cli/commands/commands.h"
#include "cli/commands/daemonset_conversion.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_writer.h"
#include "kube/manifest/reader.h"
#include "model/api_constants.h"
#include "model/object_meta.h"

static char **files;

typedef struct {
    GString *yaml;
    int converted_count;
} Conversion;

static bool convert_manifest(void *data, Manifest *manifest, GError **err)
{
    Conversion *conversion = data;
    const json_t *object = manifest_get_value(manifest);
    json_auto_t *eds = NULL;
    if (g_strcmp0(field_get_string(object, "kind"), "DaemonSet") == 0 &&
        g_strcmp0(field_get_string(object, "apiVersion"), "apps/v1") == 0) {
        eds = daemonset_convert_to_eds(object, err);
        if (!eds)
            return false;
        conversion->converted_count++;
        if (object_annotation_is_true(eds, ANNOTATION_ROLLING_UPDATE_PAUSED))
            print_error("Note: updateStrategy.type OnDelete was converted to a paused rolling update");
    }
    if (conversion->yaml->len)
        g_string_append(conversion->yaml, "---\n");
    yaml_writer_append(conversion->yaml, eds ? eds : object);
    return true;
}

static bool run_convert(Invocation *invocation, GError **err)
{
    if (!files)
        return error_set(err, "--filename is required");
    g_autoptr(GString) yaml = g_string_new(NULL);
    Conversion conversion = {yaml};
    for (char **file = files; *file; file++)
        if (!manifest_for_each_object(*file, &(ManifestVisitor){convert_manifest, &conversion}, err))
            return false;
    if (conversion.converted_count == 0)
        return error_set(err, "found no apps/v1 DaemonSet to convert");
    terminal_print(COLOR_NONE, yaml->str);
    return true;
}

static const GOptionEntry OPTIONS[] = {
    {"filename", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &files, "YAML or JSON, or - for standard input; repeatable",
     "FILE"},
    {0},
};

const Command CONVERT_COMMANDS[] = {
    {
        .name = "convert",
        .summary = "Convert the DaemonSets in a manifest to ExtendedDaemonSets",
        .details = "Other objects are printed unchanged. Comments are not preserved. Does not contact a cluster.",
        .examples = "convert -f daemonset.yaml > eds.yaml",
        .options = OPTIONS,
        .run = run_convert,
    },
    {0},
};
