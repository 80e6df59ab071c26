/* Flags use the syntax of Go's flag package, which GOptionContext does not support: a long flag takes one or two
 * dashes, and a boolean takes its value only as "=value". */
#include "controller/options.h"

#include "model/object_meta.h"
#include "model/string_utils.h"

#include <stdlib.h>

typedef enum {
    FLAG_KUBECONFIG,
    FLAG_ELECTION,
    FLAG_ELECTION_NAMESPACE,
    FLAG_ELECTION_RESOURCE,
    FLAG_METRICS_ADDR,
    FLAG_HEALTH_ADDR,
    FLAG_PROVIDERS,
    FLAG_REVERT,
    FLAG_LOG_LEVEL,
    FLAG_LOG_ENCODER,
    FLAG_PPROF,
    FLAG_PROFILER,
    FLAG_VERSION,
    FLAG_HELP,
    FLAG_COUNT,
} Flag;

static const struct {
    const char *name;
    const char *value_name; /* NULL for a boolean flag */
    const char *default_value, *help;
} FLAGS[FLAG_COUNT] = {
    [FLAG_KUBECONFIG] = {"kubeconfig", "FILE", NULL,
                         "Path to a kubeconfig (default KUBECONFIG, the pod's service account, or ~/.kube/config)"},
    [FLAG_ELECTION] = {"enable-leader-election", NULL, "true",
                       "Reconcile only while holding the leader election Lease"},
    [FLAG_ELECTION_NAMESPACE] = {"leader-election-namespace", "NAME", NULL,
                                 "Namespace of the Lease (default the service account's namespace)"},
    [FLAG_ELECTION_RESOURCE] = {"leader-election-resource", "KIND", "leases",
                                "Resource type of the lock; only leases is supported"},
    [FLAG_METRICS_ADDR] = {"metrics-addr", "HOST:PORT", ":8080",
                           "Listen address for /metrics and /ksmetrics; 0 disables it"},
    [FLAG_HEALTH_ADDR] = {"health-addr", "HOST:PORT", ":8081",
                          "Listen address for /healthz and /readyz; 0 disables it"},
    [FLAG_PROVIDERS] = {"providers", "FILE", NULL,
                        "File that lists the Prometheus servers and webhooks that gates may use"},
    [FLAG_REVERT] = {"revert-failed-template", NULL, NULL,
                     "Restore spec.template from the active revision when a canary fails"},
    [FLAG_LOG_LEVEL] = {"loglevel", "LEVEL", "info", "debug, info, warn, error, dpanic, panic or fatal"},
    [FLAG_LOG_ENCODER] = {"logEncoder", "FORMAT", "json", "json or console"},
    [FLAG_PPROF] = {"pprof", NULL, NULL, "Accepted for compatibility; has no effect"},
    [FLAG_PROFILER] = {"ddProfilingEnabled", NULL, NULL, "Accepted for compatibility; has no effect"},
    [FLAG_VERSION] = {"version", NULL, NULL, "Print the version and exit"},
    [FLAG_HELP] = {"help", NULL, NULL, "Print this help and exit"},
};

/* An empty value is treated as unset, because a manifest template renders an omitted value as an empty string. */
static const char *get_value_or_default(const char *value, const char *default_value)
{
    return string_is_set(value) ? value : default_value;
}

static Flag find_flag(const char *name)
{
    Flag flag = 0;
    while (flag < FLAG_COUNT && !g_str_equal(FLAGS[flag].name, name))
        flag++;
    return g_str_equal(name, "h") ? FLAG_HELP : flag;
}

static bool parse_flags(char **args, const char **values, GError **err)
{
    for (; *args; args++) {
        if (**args != '-')
            return error_set(err, "unexpected argument \"%s\" (a boolean flag is written --flag=false)", *args);
        const char *start = *args + (g_str_has_prefix(*args, "--") ? 2 : 1);
        const char *equals = strchrnul(start, '=');
        g_autofree char *name = g_strndup(start, (size_t)(equals - start));
        Flag flag = find_flag(name);
        if (flag == FLAG_COUNT)
            return error_set(err, "flag provided but not defined: --%s", name);

        const char *value = "true";
        if (*equals)
            value = equals + 1;
        else if (FLAGS[flag].value_name)
            value = *++args;
        if (!value)
            return error_set(err, "--%s: expected %s as the next argument", name, FLAGS[flag].value_name);
        if (!FLAGS[flag].value_name && !string_is_true(value) && !string_is_false(value))
            return error_set(err, "--%s: expected true or false, got \"%s\"", name, value);
        values[flag] = get_value_or_default(value, values[flag]);
    }
    return true;
}

static bool parse_log_level(const char *text, LogLevel *out, GError **err)
{
    static const struct {
        const char *name;
        LogLevel level;
    } levels[] = {{"debug", LOG_DEBUG},  {"info", LOG_INFO},   {"warn", LOG_WARN},  {"error", LOG_ERROR},
                  {"dpanic", LOG_FATAL}, {"panic", LOG_FATAL}, {"fatal", LOG_FATAL}};
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        if (g_ascii_strcasecmp(levels[i].name, text) == 0) {
            *out = levels[i].level;
            return true;
        }
    }
    return error_set(err, "--loglevel: expected %s, got \"%s\"", FLAGS[FLAG_LOG_LEVEL].help, text);
}

static bool validate_enum(const char *option_name, const char *text, const char *const *names, GError **err)
{
    g_autofree char *expected = g_strjoinv(" or ", (char **)names);
    return g_strv_contains(names, text) || error_set(err, "%s: expected %s, got \"%s\"", option_name, expected, text);
}

static bool validate_namespace(const char *option_name, const char *name, GError **err)
{
    return !name || namespace_name_is_valid(name) ||
           error_set(err, "%s: \"%s\" is not a valid namespace name", option_name, name);
}

static bool parse_namespaces(const char *list, GStrv *out, GError **err)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    size_t count = 0;
    for (char **name = names; *name; name++) {
        if (!*g_strstrip(*name) || (*out && g_strv_contains((const char *const *)*out, *name)))
            continue;
        if (!validate_namespace("WATCH_NAMESPACE", *name, err))
            return false;
        if (!*out)
            *out = g_new0(char *, g_strv_length(names) + 1);
        (*out)[count++] = g_strdup(*name);
    }
    /* A list with separators but no names must not select all namespaces. */
    return count > 0 || !strchr(list, ',') ||
           error_set(err, "WATCH_NAMESPACE: \"%s\" contains no namespace name", list);
}

static const char *get_variable(char **environment, const char *name, const char *default_value)
{
    return get_value_or_default(g_environ_getenv(environment, name), default_value);
}

static bool apply_values(Options *options, const char *const *values, char **environment, GError **err)
{
    const char *mode = get_variable(environment, "EDS_VALIDATION_MODE", "auto");
    const char *affinity = get_variable(environment, "EDS_NODEAFFINITYMATCH_SUPPORT", "1");
    options->validation_mode = g_str_equal(mode, "manual") ? VALIDATION_MANUAL : VALIDATION_AUTO;
    options->binding = g_str_equal(affinity, "1") ? BIND_BY_AFFINITY : BIND_BY_NODE_NAME;
    options->log_encoder = g_str_equal(values[FLAG_LOG_ENCODER], "console") ? LOG_CONSOLE : LOG_JSON;
    options->kubeconfig = values[FLAG_KUBECONFIG];
    options->metrics_addr = values[FLAG_METRICS_ADDR];
    options->health_addr = values[FLAG_HEALTH_ADDR];
    options->providers_file = values[FLAG_PROVIDERS];
    options->election_namespace = values[FLAG_ELECTION_NAMESPACE];
    options->leader_election = string_is_true(values[FLAG_ELECTION]);
    options->revert_failed_template = string_is_true(values[FLAG_REVERT]);
    return validate_enum("--logEncoder", values[FLAG_LOG_ENCODER], NAMES("json", "console"), err) &&
           validate_enum("EDS_VALIDATION_MODE", mode, NAMES("auto", "manual"), err) &&
           (!options->leader_election ||
            validate_enum("--leader-election-resource", values[FLAG_ELECTION_RESOURCE], NAMES("leases"), err)) &&
           validate_namespace("--leader-election-namespace", options->election_namespace, err) &&
           parse_namespaces(get_variable(environment, "WATCH_NAMESPACE", ""), &options->namespaces, err);
}

int options_parse(Options *options, char **args, char **environment, GError **err)
{
    *options = (Options){0};
    const char *values[FLAG_COUNT];
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        values[flag] = FLAGS[flag].default_value;
    values[FLAG_HEALTH_ADDR] = get_variable(environment, "EDS_HEALTH_ADDR", values[FLAG_HEALTH_ADDR]);
    if (!parse_flags(args, values, err) || !parse_log_level(values[FLAG_LOG_LEVEL], &options->log_level, err))
        return EXIT_USAGE;

    options->help = string_is_true(values[FLAG_HELP]);
    options->version = string_is_true(values[FLAG_VERSION]);
    if (options->help || options->version)
        return EXIT_SUCCESS;
    return apply_values(options, values, environment, err) ? EXIT_SUCCESS : EXIT_FAILURE;
}

void options_clear(Options *options)
{
    g_clear_pointer(&options->namespaces, g_strfreev);
}

char *options_format_help(void)
{
    GString *text = g_string_new("Usage: eds-controller [FLAG]...\n"
                                 "Runs the ExtendedDaemonSet controller.\n\n"
                                 "Flags (one or two leading dashes):\n");
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        g_autofree char *usage = g_strjoin(" ", FLAGS[flag].name, FLAGS[flag].value_name, NULL);
        g_string_append_printf(text, "  --%-31s %s", usage, FLAGS[flag].help);
        if (FLAGS[flag].default_value)
            g_string_append_printf(text, " (default %s)", FLAGS[flag].default_value);
        g_string_append_c(text, '\n');
    }
    g_string_append(
        text,
        "\nEnvironment variables:\n"
        "  WATCH_NAMESPACE                   Comma-separated namespaces to watch; unset or empty for all\n"
        "  EDS_HEALTH_ADDR                   Default value of --health-addr\n"
        "  EDS_VALIDATION_MODE               Default validationMode: auto or manual\n"
        "  EDS_NODEAFFINITYMATCH_SUPPORT     1 or unset: bind pods by node affinity; otherwise set spec.nodeName\n");
    return g_string_free(text, FALSE);
}
