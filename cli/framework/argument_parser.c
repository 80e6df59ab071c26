#include "cli/framework/argument_parser.h"

#include "model/json_fields.h"
#include "model/string_utils.h"

#include <string.h>

static struct {
    KubeFlags kube;
    gboolean insecure, ignored_boolean;
    char *request_timeout, *ignored_string;
} common_flags;

#define ARG_STRING G_OPTION_ARG_STRING
#define ARG_FILENAME G_OPTION_ARG_FILENAME

const GOptionEntry COMMON_OPTIONS[] = {
    {"namespace", 'n', 0, ARG_STRING, &common_flags.kube.namespace, "Namespace (default: the context's namespace)",
     "NAME"},
    {"kubeconfig", 0, 0, ARG_FILENAME, &common_flags.kube.kubeconfig, "Kubeconfig file", "FILE"},
    {"context", 0, 0, ARG_STRING, &common_flags.kube.context, "Kubeconfig context", "NAME"},
    {"cluster", 0, 0, ARG_STRING, &common_flags.kube.cluster, "Kubeconfig cluster", "NAME"},
    {"user", 0, 0, ARG_STRING, &common_flags.kube.user, "Kubeconfig user", "NAME"},
    {"server", 's', 0, ARG_STRING, &common_flags.kube.server, "Address of the API server", "URL"},
    {"token", 0, 0, ARG_STRING, &common_flags.kube.token, "Bearer token", "TOKEN"},
    {"as", 0, 0, ARG_STRING, &common_flags.kube.as_user, "User to impersonate", "NAME"},
    {"as-group", 0, 0, G_OPTION_ARG_STRING_ARRAY, &common_flags.kube.as_groups, "Group to impersonate; repeatable",
     "NAME"},
    {"as-uid", 0, 0, ARG_STRING, &common_flags.kube.as_uid, "UID to impersonate", "UID"},
    {"certificate-authority", 0, 0, ARG_FILENAME, &common_flags.kube.certificate_authority,
     "CA certificate of the API server", "FILE"},
    {"client-certificate", 0, 0, ARG_FILENAME, &common_flags.kube.client_certificate, "Client certificate", "FILE"},
    {"client-key", 0, 0, ARG_FILENAME, &common_flags.kube.client_key, "Client key", "FILE"},
    {"insecure-skip-tls-verify", 0, 0, G_OPTION_ARG_NONE, &common_flags.insecure,
     "Do not verify the server certificate"},
    {"tls-server-name", 0, 0, ARG_STRING, &common_flags.kube.tls_server_name, "Expected name in the server certificate",
     "NAME"},
    {"request-timeout", 0, 0, ARG_STRING, &common_flags.request_timeout, "Timeout for each request", "DURATION"},
    {"cache-dir", 0, 0, ARG_FILENAME, &common_flags.ignored_string, "Ignored; accepted for compatibility with kubectl",
     "DIR"},
    {"disable-compression", 0, 0, G_OPTION_ARG_NONE, &common_flags.ignored_boolean,
     "Ignored; accepted for compatibility with kubectl"},
    {"help", 'h', 0, G_OPTION_ARG_NONE, &common_flags.ignored_boolean, "Show help"},
    {0},
};

/* Finds an option by its long `name`, or by `short_name` if `name` is NULL. */
static const GOptionEntry *find_option(const Command *command, const char *name, char short_name)
{
    const GOptionEntry *tables[] = {command ? command->options : NULL, COMMON_OPTIONS};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const GOptionEntry *option = tables[i]; option && option->long_name; option++)
            if (name ? g_str_equal(name, option->long_name) : short_name == option->short_name)
                return option;
    return NULL;
}

/* GOption enables a boolean flag regardless of its value, so the value is parsed here. */
static void add_boolean_flag(CommandLine *line, const GOptionEntry *option, const char *value)
{
    bool is_dry_run = g_str_equal(option->long_name, "dry-run"); /* kubectl accepts none, server or client */
    if (!value || string_is_true(value) || (is_dry_run && g_strv_contains(NAMES("server", "client"), value)))
        g_ptr_array_add(line->flags, g_strconcat("--", option->long_name, NULL));
    else if (!string_is_false(value) && !(is_dry_run && g_str_equal(value, "none")))
        line->invalid_boolean_option = option;
}

/* `value` is the inline value (--flag=value), or NULL. Returns true if the `next` argument was consumed as the
 * value. */
static bool add_flag(CommandLine *line, const GOptionEntry *option, const char *value, const char *next)
{
    bool is_boolean = option->arg == G_OPTION_ARG_NONE;
    if (is_boolean)
        add_boolean_flag(line, option, value);
    else if (!value && !next)
        line->option_without_value = option;
    else
        g_ptr_array_add(line->flags, g_strconcat("--", option->long_name, "=", value ? value : next, NULL));
    return !is_boolean && !value && next;
}

static bool parse_long_flag(CommandLine *line, const char *arg, const char *next)
{
    g_auto(GStrv) parts = g_strsplit(arg + 2, "=", 2);
    const GOptionEntry *option = find_option(line->command, parts[0], 0);
    if (option)
        return add_flag(line, option, parts[1], next);
    g_ptr_array_add(line->flags, g_strconcat("--", parts[0], NULL)); /* GOption reports the error */
    return false;
}

static bool parse_short_flags(CommandLine *line, const char *arg, const char *next)
{
    for (const char *short_name = arg + 1; *short_name; short_name++) {
        const GOptionEntry *option = find_option(line->command, NULL, *short_name);
        if (!option) {
            g_ptr_array_add(line->flags, g_strconcat("-", short_name, NULL)); /* GOption reports the error */
            break;
        }
        if (short_name[1] == '=')
            return add_flag(line, option, short_name + 2, next);
        if (option->arg != G_OPTION_ARG_NONE)
            return add_flag(line, option, short_name[1] ? short_name + 1 : NULL, next);
        add_flag(line, option, NULL, NULL);
    }
    return false;
}

/* Parses `args` with the options of `command`, which determine whether each flag takes a value. */
static void parse_for_command(CommandLine *line, const Command *command, char *const *args)
{
    *line = (CommandLine){command, g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)};
    bool flags_ended = false;
    for (; *args; args++) {
        if (flags_ended || (*args)[0] != '-' || g_str_equal(*args, "-"))
            g_ptr_array_add(line->arguments, *args);
        else if (g_str_equal(*args, "--"))
            flags_ended = true;
        else if ((*args)[1] == '-' ? parse_long_flag(line, args[0], args[1])
                                   : parse_short_flags(line, args[0], args[1]))
            args++;
    }
    g_ptr_array_add(line->arguments, NULL);
}

static bool consume_command_name(CommandLine *line)
{
    g_auto(GStrv) name = g_strsplit(line->command->name, " ", 0);
    for (size_t i = 0; name[i]; i++)
        if (g_strcmp0(name[i], line->arguments->pdata[i]) != 0)
            return false;
    g_ptr_array_remove_range(line->arguments, 0, g_strv_length(name));
    return true;
}

void command_line_init(CommandLine *line, const Program *program, char *const *args)
{
    g_autoptr(GPtrArray) commands = program_list_commands(program);
    for (size_t i = 0; i < commands->len; i++) {
        parse_for_command(line, commands->pdata[i], args);
        if (consume_command_name(line))
            return;
        command_line_clear(line);
    }
    parse_for_command(line, NULL, args);
}

void command_line_clear(CommandLine *line)
{
    g_clear_pointer(&line->arguments, g_ptr_array_unref);
    g_clear_pointer(&line->flags, g_ptr_array_unref);
}

bool command_line_has_flag(const CommandLine *line, const char *flag)
{
    return g_ptr_array_find_with_equal_func(line->flags, flag, g_str_equal, NULL);
}

bool command_line_parse_timeout(const char *flag, const char *text, Duration *timeout, GError **err)
{
    if (!duration_parse(text, timeout, err))
        return error_prepend_path(err, "%s", flag);
    return *timeout >= 0 || error_set(err, "%s: must not be negative", flag);
}

/* Like kubectl, interprets a number without a unit as seconds. */
static bool parse_request_timeout(const char *text, GError **err)
{
    g_autofree char *with_unit = g_strconcat(text, text[strspn(text, "0123456789")] ? "" : "s", NULL);
    return command_line_parse_timeout("--request-timeout", with_unit, &common_flags.kube.request_timeout, err);
}

const KubeFlags *command_line_apply_flags(const CommandLine *line, GError **err)
{
    if (line->option_without_value) {
        error_set(err, "--%s requires a value", line->option_without_value->long_name);
        return NULL;
    }
    if (line->invalid_boolean_option) {
        error_set(err, "--%s: expected true or false", line->invalid_boolean_option->long_name);
        return NULL;
    }
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, COMMON_OPTIONS, NULL);
    if (line->command && line->command->options)
        g_option_context_add_main_entries(context, line->command->options, NULL);

    g_auto(GStrv) argv = g_new0(char *, line->flags->len + 2);
    argv[0] = g_strdup("");
    for (size_t i = 0; i < line->flags->len; i++)
        argv[i + 1] = g_strdup(line->flags->pdata[i]);
    if (!g_option_context_parse_strv(context, &argv, err))
        return NULL;
    common_flags.kube.insecure = common_flags.insecure;
    common_flags.kube.prefer_home_kubeconfig = true;
    return !common_flags.request_timeout || parse_request_timeout(common_flags.request_timeout, err)
               ? &common_flags.kube
               : NULL;
}

static void append_flag(GString *text, const char *flag, const char *value)
{
    if (!string_is_set(value))
        return;
    g_autofree char *quoted = g_regex_match_simple("^[-\\w@:./]+\\z", value, 0, 0) ? NULL : g_shell_quote(value);
    g_string_append_printf(text, " %s %s", flag, quoted ?: value);
}

char *command_line_format_target(const char *name)
{
    GString *text = g_string_new(name);
    append_flag(text, "-n", common_flags.kube.namespace);
    append_flag(text, "--context", common_flags.kube.context);
    append_flag(text, "--cluster", common_flags.kube.cluster);
    append_flag(text, "--server", common_flags.kube.server);
    append_flag(text, "--kubeconfig", common_flags.kube.kubeconfig);
    return g_string_free(text, FALSE);
}
