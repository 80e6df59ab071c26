/* The `diff` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/commands/diagnostics.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_writer.h"

#include <sys/wait.h>
#include <unistd.h>

enum { MAX_COLUMN_WIDTH = 200, GUTTER_WIDTH = 20 };

/* Writes the spec of the ERS `name` to a temporary file and returns its path. The mode is 0600 because a template can
 * contain secrets. Raises *max_line_length to the length of the longest line. */
static char *save_spec(BlockingClient *client, const char *name, size_t *max_line_length, GError **err)
{
    json_auto_t *ers = blocking_client_get_object(client, &KUBE_ERS, name, err);
    g_autofree char *path = NULL;
    int descriptor = ers ? g_file_open_tmp("ers-XXXXXX.yaml", &path, err) : -1;
    if (descriptor < 0)
        return NULL;
    close(descriptor);
    g_autoptr(GString) yaml = g_string_new(NULL);
    yaml_writer_append(yaml, field_get(ers, "spec"));
    g_auto(GStrv) lines = g_strsplit(yaml->str, "\n", 0);
    for (char **line = lines; *line; line++)
        *max_line_length = MAX(*max_line_length, strlen(*line));
    bool saved = g_file_set_contents_full(path, yaml->str, (gssize)yaml->len, G_FILE_SET_CONTENTS_NONE, 0600, err);
    return saved ? g_steal_pointer(&path) : NULL;
}

static bool run_diff(Invocation *invocation, GError **err)
{
    g_autoptr(Eds) eds = rollout_client_get_eds(invocation->client, invocation->arguments[0], err);
    if (!eds || !require_running_canary(eds, err))
        return false;
    const char *active = eds->persisted.active_revision, *canary = eds->persisted.canary_revision;
    if (!active)
        return error_set(err, "%s has no active revision", object_get_name(eds->object));
    size_t max_line_length = 0;
    g_autofree char *active_path = save_spec(invocation->client, active, &max_line_length, err);
    g_autofree char *canary_path = active_path ? save_spec(invocation->client, canary, &max_line_length, err) : NULL;
    if (!canary_path)
        return false;

    print_line("Diffing between %s (active) and %s (canary)", active, canary);
    /* diff truncates lines to the column width, which would hide image tags. */
    g_autofree char *width_flag =
        g_strdup_printf("--width=%zu", 2 * MIN(max_line_length, MAX_COLUMN_WIDTH) + GUTTER_WIDTH);
    char *argv[] = {
        "diff",      "-y",        width_flag, terminal_supports_color() ? "--color=always" : "--color=never",
        active_path, canary_path, NULL};
    int wait_status = 0;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &wait_status, err))
        return false;
    print_line("The active YAML spec can be found at: %s", active_path);
    print_line("The canary YAML spec can be found at: %s", canary_path);
    return (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) <= 1) ||
           error_set(err, "diff could not compare the two files");
}

const Command DIFF_COMMANDS[] = {
    {
        .name = "diff",
        .arguments = "NAME",
        .summary = "Compare the active revision with the canary, side by side",
        .examples = "diff agent",
        .resource = &KUBE_EDS,
        .run = run_diff,
    },
    {0},
};
