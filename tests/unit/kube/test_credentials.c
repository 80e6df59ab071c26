#include "kube/auth/credentials.h"
#include "tests/unit/kube/temp_directory.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define API_VERSION "client.authentication.k8s.io/v1"
#define PRINT_CREDENTIAL(status) \
    "echo '{\"apiVersion\":\"" API_VERSION "\",\"kind\":\"ExecCredential\",\"status\":{" status "}}'"
#define COUNT_RUNS "echo >>runs; n=$(wc -l <runs); "

static uv_loop_t loop;
static KubeConfig config;
static Credentials *credentials;
static char *refresh_error;

static void set_up(void)
{
    temp_directory_create();
    uv_loop_init(&loop);
}

static void destroy_credentials(void)
{
    g_clear_pointer(&credentials, credentials_destroy);
    uv_run(&loop, UV_RUN_DEFAULT);
    g_clear_pointer(&config.exec, exec_config_free);
}

static void tear_down(void)
{
    destroy_credentials();
    cr_expect_eq(uv_loop_close(&loop), 0);
    temp_directory_remove();
}

TestSuite(credentials, .init = set_up, .fini = tear_down);

static void on_refresh(void *data, const char *error)
{
    refresh_error = g_strdup(error ? error : "");
}

static void start_plugin(const char *script)
{
    g_autofree char *text = g_strconcat("#!/bin/sh\n", script, NULL);
    if (script)
        temp_directory_write_file("plugin", text, -1);
    json_auto_t *exec = test_parse_json("{'apiVersion': '" API_VERSION
                                        "', 'command': './%s', 'args': ['a b'], 'installHint': 'Get it.',"
                                        " 'env': [{'name': 'WHO', 'value': 'me'}], 'interactiveMode': 'Never',"
                                        " 'provideClusterInfo': true}",
                                        script ? "plugin" : "absent");
    config.exec = exec_config_parse(exec, g_getenv("HOME"), &(ExecClusterInfo){.server = "https://k.test"}, NULL);
    credentials = credentials_create(&loop, &config, on_refresh, NULL);
}

/* `expected` is the token, or the certificate if there is no token, or a suffix of the error. */
static void expect_identity(const char *name, const char *expected)
{
    if (!credentials_get_identity(credentials))
        while (!refresh_error)
            uv_run(&loop, UV_RUN_ONCE);
    g_autofree char *error = g_steal_pointer(&refresh_error);
    if (error && *error) {
        cr_expect(g_str_has_suffix(error, expected), "%s: %s", name, error);
        return;
    }
    const Identity *identity = credentials_get_identity(credentials);
    const char *actual = identity->token ? identity->token : identity->client_certificate;
    cr_expect_str_eq(actual, expected, "%s: %s", name, actual);
}

Test(credentials, static_token_cannot_be_refreshed)
{
    config.token = "t";
    credentials = credentials_create(&loop, &config, on_refresh, NULL);
    cr_expect_not(credentials_invalidate(credentials));
    expect_identity("static token", "t");
}

Test(credentials, token_file_is_reread_after_invalidation)
{
    config.token_file = "token";
    credentials = credentials_create(&loop, &config, on_refresh, NULL);
    temp_directory_write_file("token", "\n", -1);
    expect_identity("empty", "token does not contain a valid token");
    temp_directory_write_file("token", "one\r\n", -1);
    expect_identity("first", "one");
    temp_directory_write_file("token", "two", -1);
    expect_identity("not yet expired", "one");
    cr_expect(credentials_invalidate(credentials));
    expect_identity("rotated", "two");
    remove("token");
    credentials_invalidate(credentials);
    expect_identity("file temporarily missing", "two");
}

Test(credentials, plugin_output_and_exit_status_are_validated)
{
    static const struct {
        const char *name, *script, *expected;
    } cases[] = {
        {"arguments and variables", PRINT_CREDENTIAL("\"token\":\"'\"$1 $WHO\"'\""), "a b me"},
        {"cluster details", "echo $KUBERNETES_EXEC_INFO | grep -q k.test && " PRINT_CREDENTIAL("\"token\":\"t\""), "t"},
        {"a certificate", PRINT_CREDENTIAL("\"clientCertificateData\":\"c\",\"clientKeyData\":\"k\""), "c"},
        {"already expired", PRINT_CREDENTIAL("\"token\":\"t\",\"expirationTimestamp\":\"2001-01-01T00:00:00Z\""), "t"},
        {"a child process keeps the pipe open", "sleep 1 2>&- & " PRINT_CREDENTIAL("\"token\":\"t\""), "t"},
        {"not installed", NULL, "cannot be run: no such file or directory. Get it."},
        {"a non-zero exit code", PRINT_CREDENTIAL("\"token\":\"t\"") "; exit 3", "failed with exit code 3"},
        {"not JSON", "echo secret", "did not print an ExecCredential"},
        {"a different apiVersion", "echo '{\"kind\":\"ExecCredential\",\"apiVersion\":\"v2\"}'",
         "differs from exec.apiVersion in the kubeconfig"},
        {"a key without a certificate", PRINT_CREDENTIAL("\"clientKeyData\":\"k\""), "a certificate with its key"},
        {"header injection in a token", PRINT_CREDENTIAL("\"token\":\"t\\u000aHost: x\""), "control character"},
        {"unbounded output", "exec yes", "more than 1 MiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        start_plugin(cases[i].script);
        expect_identity(cases[i].name, cases[i].expected);
        destroy_credentials();
    }
}

Test(credentials, plugin_reruns_only_after_invalidation_or_expiry)
{
    start_plugin(COUNT_RUNS "[ $n = 2 ] && year=2001 || year=2999; " PRINT_CREDENTIAL(
        "\"token\":\"'$n'\",\"expirationTimestamp\":\"'$year'-01-01T00:00:00Z\""));
    expect_identity("first", "1");
    expect_identity("cached", "1");
    cr_expect(credentials_invalidate(credentials));
    expect_identity("rejected", "2");
    g_usleep(SECOND);
    expect_identity("expired", "3");
}

Test(credentials, plugin_is_killed_after_its_timeout, .timeout = 30)
{
    start_plugin("exec sleep 60");
    config.exec->timeout = 50 * MILLISECOND;
    expect_identity("timeout", "timed out after 50ms");
    cr_expect_null(credentials_get_identity(credentials), "a second run starts, which tear_down cancels");
}
