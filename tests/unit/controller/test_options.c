#include "controller/options.h"

#include <criterion/criterion.h>

/* Returns the parsed options as one line, or the exit status and error. `variables` is semicolon-separated. */
static char *parse_and_format_options(const char *arguments, const char *variables)
{
    g_auto(GStrv) args = g_strsplit(arguments, " ", -1);
    g_auto(GStrv) environment = g_strsplit(variables, ";", -1);
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    int status = options_parse(&options, args, environment, &error);
    if (status)
        return g_strdup_printf("exit %d: %s", status, error->message);
    if (options.help || options.version)
        return g_strdup(options.help ? "help" : "version");
    g_autofree char *namespaces = options.namespaces ? g_strjoinv("+", options.namespaces) : g_strdup("all");
    return g_strdup_printf(
        "metrics=%s health=%s leader_election=%d revert=%d level=%d console=%d namespaces=%s; affinity=%d manual=%d",
        options.metrics_addr, options.health_addr, options.leader_election, options.revert_failed_template,
        options.log_level, options.log_encoder == LOG_CONSOLE, namespaces, options.binding == BIND_BY_AFFINITY,
        options.validation_mode == VALIDATION_MANUAL);
}

Test(options, flags_and_environment_variables_are_parsed_and_validated)
{
    static const struct {
        const char *args, *variables, *expected;
    } cases[] = {
        {"", "",
         "metrics=:8080 health=:8081 leader_election=1 revert=0 level=1 console=0 namespaces=all; affinity=1 manual=0"},
        {"--enable-leader-election --pprof", "", "leader_election=1"},
        {"-metrics-addr :1 --health-addr=:2", "", "metrics=:1 health=:2 "},
        {"--metrics-addr=:1 -metrics-addr=0", "", "metrics=0 "},
        {"--metrics-addr=", "", "metrics=:8080 "},
        {"-enable-leader-election=F --revert-failed-template -ddProfilingEnabled=true", "",
         "leader_election=0 revert=1"},
        {"--loglevel=DEBUG --logEncoder console", "", "level=0 console=1"},
        {"--loglevel=dpanic", "", "level=4"},
        {"", "EDS_HEALTH_ADDR=:3", "health=:3 "},
        {"--health-addr=:2", "EDS_HEALTH_ADDR=:3", "health=:2 "},
        {"", "WATCH_NAMESPACE=", "namespaces=all;"},
        {"", "WATCH_NAMESPACE=a", "namespaces=a;"},
        {"", "WATCH_NAMESPACE=b, a,b,\n", "namespaces=b+a;"},
        {"", "EDS_NODEAFFINITYMATCH_SUPPORT=", "affinity=1"},
        {"", "EDS_NODEAFFINITYMATCH_SUPPORT=1", "affinity=1"},
        {"", "EDS_NODEAFFINITYMATCH_SUPPORT=true", "affinity=0"},
        {"", "EDS_VALIDATION_MODE=manual", "manual=1"},
        {"", "EDS_VALIDATION_MODE=", "manual=0"},
        {"-h", "", "help"},
        {"-version", "EDS_VALIDATION_MODE=unknown", "version"},
        {"--enable-leader-election=false --leader-election-resource=configmaps", "", "leader_election=0"},

        {"--unknown", "", "exit 2: flag provided but not defined: --unknown"},
        {"---pprof", "", "exit 2: flag provided but not defined"},
        {"--loglevel=verbose", "", "exit 2: --loglevel"},
        {"--kubeconfig", "", "exit 2: --kubeconfig: expected FILE"},
        {"--pprof=yes", "", "exit 2: --pprof: expected true or false"},
        {"--enable-leader-election false", "", "exit 2: unexpected argument \"false\""},
        {"--logEncoder=xml", "", "exit 1: --logEncoder: expected json or console"},
        {"--leader-election-resource=configmaps", "", "exit 1: --leader-election-resource"},
        {"--leader-election-namespace=a/b", "", "exit 1: --leader-election-namespace"},
        {"", "EDS_VALIDATION_MODE=Manual", "exit 1: EDS_VALIDATION_MODE"},
        {"", "WATCH_NAMESPACE=a,$(POD_NAMESPACE)", "exit 1: WATCH_NAMESPACE"},
        {"", "WATCH_NAMESPACE=,", "exit 1: WATCH_NAMESPACE"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *actual = parse_and_format_options(cases[i].args, cases[i].variables);
        cr_expect(strstr(actual, cases[i].expected), "%s %s: %s", cases[i].variables, cases[i].args, actual);
    }
}
