#include "cli/framework/program.h"

#include "cli/framework/argument_parser.h"
#include "cli/framework/completion.h"
#include "cli/framework/help.h"
#include "cli/output/terminal.h"

#include <locale.h>
#include <stdio.h>

/* Handles `arguments` that match no command. Prints help if they are empty or name only a command group. */
static bool handle_unknown_command(const Program *program, char **arguments, GError **err)
{
    if ((!arguments[0] || !arguments[1]) && help_print_command_group(program, arguments[0]))
        return true;
    g_autofree char *command_name = g_strjoinv(" ", arguments);
    return error_set(err, "unknown command \"%s\"; see \"%s --help\"", command_name, program->name);
}

static bool validate_arguments(const Program *program, const Command *command, char **args, GError **err)
{
    size_t max_count = command->arguments ? 1 : 0;
    if (g_strv_length(args) > max_count)
        return error_set(err, "unexpected argument \"%s\"; see \"%s %s --help\"", args[max_count], program->name,
                         command->name);
    bool is_required = command->arguments && command->arguments[0] != '[';
    if (args[0] ? !*args[0] : is_required)
        return error_set(err, "%s is required; see \"%s %s --help\"", command->arguments, program->name, command->name);
    return true;
}

static bool strip_kind(const KubeResource *resource, char **argument, GError **err)
{
    const char *name = argument_get_name(resource, *argument);
    if (!name)
        return error_set(err, "expected NAME or %s/NAME, got \"%s\"", resource_get_short_name(resource), *argument);
    *argument = (char *)name;
    return true;
}

static void handle_glib_log(const char *domain, GLogLevelFlags flags, const char *message, void *data)
{
    if (!(flags & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG)))
        print_error("Warning: %s", message);
}

static bool dispatch_command(const Program *program, char **args, int *exit_code, GError **err)
{
    if (g_strcmp0(args[0], "__complete") == 0) {
        completion_print_candidates(program, args + 1);
        return true;
    }
    bool is_help_command = g_strcmp0(args[0], "help") == 0;
    g_auto(CommandLine) line = {0};
    command_line_init(&line, program, args + is_help_command);
    char **arguments = (char **)line.arguments->pdata;
    if (line.command && (is_help_command || command_line_has_flag(&line, "--help"))) {
        help_print_command(program, line.command);
        return true;
    }
    if (!line.command && command_line_has_flag(&line, "--version")) {
        print_line("%s %s", program->binary, EDS_VERSION);
        return true;
    }
    if (!line.command && arguments[0])
        return handle_unknown_command(program, arguments, err);
    g_autoptr(GError) usage_error = NULL;
    const KubeFlags *flags = command_line_apply_flags(&line, &usage_error);
    if (!flags) {
        g_autofree char *command_name = g_strjoin(" ", program->name, line.command ? line.command->name : NULL, NULL);
        return error_set(err, "%s; see \"%s --help\"", usage_error->message, command_name);
    }
    if (!line.command)
        return handle_unknown_command(program, arguments, err);
    if (!validate_arguments(program, line.command, arguments, err))
        return false;

    const KubeResource *resource = line.command->accepts_daemonset ? NULL : line.command->resource;
    if (arguments[0] && resource && !strip_kind(resource, &arguments[0], err))
        return false;
    g_autoptr(BlockingClient) client = blocking_client_new(flags, program->binary);
    Invocation invocation = {.program = program, .client = client, .arguments = arguments};
    bool succeeded = line.command->run(&invocation, err);
    *exit_code = invocation.exit_code;
    return succeeded;
}

int program_run(const Program *program, char **argv)
{
    /* GOption converts flag values from the locale encoding, but Kubernetes strings are always UTF-8. */
    setlocale(LC_CTYPE, "C.UTF-8");
    json_set_alloc_funcs(g_malloc, g_free);
    g_log_set_default_handler(handle_glib_log, NULL);

    g_autoptr(GError) err = NULL;
    int exit_code = 0;
    if (dispatch_command(program, argv + 1, &exit_code, &err) && (fflush(stdout) != 0 || ferror(stdout)))
        error_set(&err, "cannot write to standard output");
    if (!err)
        return exit_code;
    print_error("Error: %s", err->message);
    return exit_code ? exit_code : 1;
}
