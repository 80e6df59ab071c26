#include "kube/auth/client_config.h"
#include "tests/unit/kube/temp_directory.h"

#include <criterion/criterion.h>

TestSuite(client_config, .init = temp_directory_create, .fini = temp_directory_remove);

#define PEM(name) "-----BEGIN " name
#define PEM_INLINE_BASE64 "LS0tLS1CRUdJTiBpbmxpbmU="
#define SERVER "server: 'https://k.test'"
#define EXEC "exec: {apiVersion: client.authentication.k8s.io/v1, command: "

/* Formats the fields of `config` that are set as space-separated key=value pairs. */
static char *format_config(const KubeConfig *config)
{
    g_autofree char *groups = config->as_groups ? g_strjoinv("+", config->as_groups) : NULL;
    const char *const parts[][2] = {
        {"", config->server},
        {" ns=", g_str_equal(config->namespace, "default") ? NULL : config->namespace},
        {" ca=", config->ca.text},
        {" ", config->insecure ? "insecure" : NULL},
        {" name=", config->tls_server_name},
        {" proxy=", config->proxy_url},
        {" token=", config->token},
        {" file=", config->token_file},
        {" cert=", config->client_certificate.text},
        {" key=", config->client_key.text},
        {" exec=", config->exec ? config->exec->arguments[0] : NULL},
        {" as=", config->as_user},
        {" groups=", groups},
    };
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i][1])
            g_string_append_printf(text, "%s%s", parts[i][0], parts[i][1]);
    g_string_replace(text, PEM(""), "", 0);
    g_string_replace(text, g_getenv("HOME"), "~", 0);
    return g_string_free(text, false);
}

static void expect_load_result(const char *name, const KubeFlags *flags, const char *expected)
{
    g_autoptr(GError) err = NULL;
    g_autoptr(KubeConfig) config = kube_config_load(flags, &err);
    g_autofree char *actual = config ? format_config(config) : g_strconcat("! ", err->message, NULL);
    bool expects_error = expected[0] == '!';
    cr_expect(expects_error ? !config && strstr(actual, expected + 2) : g_str_equal(actual, expected), "%s: %s", name,
              actual);
}

Test(client_config, kubeconfig_fields_and_flags_are_validated_and_combined)
{
    static const char *const groups[] = {"c", NULL};
    static const struct {
        const char *name, *cluster, *user;
        KubeFlags flags;
        const char *expected; /* the formatted config, or "! " and a substring of the error */
    } cases[] = {
        {"a token", "server: 'https://k.test/'", "token: t", {0}, "https://k.test token=t"},
        {"a control character", "server: \"k\\x1e.test\"", "", {0}, "! server: contains a control character"},
        {"paths are relative to the kubeconfig",
         SERVER ", certificate-authority: ca",
         "tokenFile: ../t",
         {0},
         "https://k.test ca=file file=~/t"},
        {"inline PEM",
         SERVER,
         "client-certificate-data: " PEM_INLINE_BASE64 ", client-key: ca",
         {0},
         "https://k.test cert=inline key=file"},
        {"proxy-url and tls-server-name",
         SERVER ", proxy-url: 'socks5://p.test', tls-server-name: api",
         "",
         {0},
         "https://k.test name=api proxy=socks5://p.test"},
        {"a plugin in PATH", SERVER, EXEC "aws}", {0}, "https://k.test exec=aws"},
        {"a plugin relative to the kubeconfig", SERVER, EXEC "./login}", {0}, "https://k.test exec=~/.kube/login"},
        {"a token takes precedence over a plugin", SERVER, "token: t, " EXEC "aws}", {0}, "https://k.test token=t"},
        {"no token over http", "server: 'http://k.test'", "token: t, tokenFile: f", {0}, "http://k.test"},
        {"no plugin over http", SERVER, EXEC "aws}", {.server = "HTTP://o.test"}, "HTTP://o.test"},
        {"a server without a scheme, with a CA",
         "server: k.test, certificate-authority: ca",
         "",
         {0},
         "https://k.test ca=file"},
        {"--token", SERVER, "token: t, tokenFile: f", {.token = "flag-token"}, "https://k.test token=flag-token"},
        {"--server clears tls-server-name",
         SERVER ", tls-server-name: api",
         "",
         {.server = "https://[::1]:1"},
         "https://[::1]:1"},
        {"--insecure-skip-tls-verify overrides the CA",
         SERVER ", certificate-authority: missing",
         "",
         {.insecure = true},
         "https://k.test insecure"},
        {"--certificate-authority overrides insecure-skip-tls-verify",
         SERVER ", insecure-skip-tls-verify: true",
         "",
         {.certificate_authority = ".kube/ca"},
         "https://k.test ca=file"},
        {"impersonation",
         SERVER,
         "as: u, as-groups: [a, b]",
         {.namespace = "n"},
         "https://k.test ns=n as=u groups=a+b"},
        {"--as-group", SERVER, "as: u, as-groups: [a]", {.as_groups = groups}, "https://k.test as=u groups=c"},

        {"a CA and insecure",
         SERVER ", certificate-authority: ca, insecure-skip-tls-verify: true",
         "",
         {0},
         "! config:3: clusters[0].cluster: has both"},
        {"both client-key and client-key-data",
         SERVER,
         "client-key: ca, client-key-data: AA==",
         {0},
         "! config:4: users[0].user: has both"},
        {"a missing file", SERVER ", certificate-authority: missing", "", {0}, "! cluster.certificate-authority: "},
        {"data that is not PEM", SERVER ", certificate-authority-data: DATA+OMITTED", "", {0}, "! PEM"},
        {"a certificate without a key", SERVER, "client-certificate: ca", {0}, "! specified together"},
        {"a wrong type", SERVER, "token: [t]", {0}, "! config:4: users[0].user.token: expected a string"},
        {"header injection in a token", SERVER, "token: \"t\\r\\nHost: x\"", {0}, "! control character"},
        {"header injection in --as", SERVER, "", {.as_user = "u\nHost: x"}, "! control character"},
        {"groups without a user", SERVER, "", {.as_groups = groups}, "! require --as"},
        {"an unsupported server scheme", "server: 'ftp://k.test'", "", {0}, "! is not a URL"},
        {"an unsupported proxy scheme", SERVER ", proxy-url: 'ftp://p.test'", "", {0}, "! proxy-url: expected"},
        {"an auth provider", SERVER, "auth-provider: {name: gcp}", {0}, "! not supported"},
        {"a plugin without a version", SERVER, "exec: {command: aws}", {0}, "! user.exec.apiVersion: missing"},
        {"an unknown context", SERVER, "", {.context = "x"}, "! no context \"x\""},
        {"an unknown user", SERVER, "", {.user = "x"}, "! no user \"x\""},
        {"a missing --kubeconfig", SERVER, "", {.kubeconfig = "missing"}, "! missing: No such file"},
    };
    temp_directory_write_file(".kube/ca", PEM("file"), -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("current-context: c\n"
                                                "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                                                "clusters: [{name: k, cluster: {%s}}]\n"
                                                "users: [{name: u, user: {%s}}]\n",
                                                cases[i].cluster, cases[i].user);
        temp_directory_write_file(".kube/config", text, -1);
        expect_load_result(cases[i].name, &cases[i].flags, cases[i].expected);
    }
}

Test(client_config, first_file_that_defines_an_entry_takes_precedence)
{
    static const struct {
        const char *name, *path_list;
        KubeFlags flags;
        const char *expected;
    } cases[] = {
        {"entries are not merged field by field", "a:b/b", {0}, "https://a.test ns=one file=~/b/t"},
        {"reversed file order", "b/b:a", {0}, "https://b.test name=api"},
        {"missing and empty files", ":missing:empty:a:b/b", {0}, "https://a.test ns=one file=~/b/t"},
        {"--context", "a:b/b", {.context = "two"}, "https://a.test"},
        {"--user", "a:b/b", {.context = "two", .user = "u"}, "https://a.test file=~/b/t"},
        {"--kubeconfig overrides KUBECONFIG", "b/b", {.kubeconfig = "a"}, "https://a.test ns=one"},
        {"only flags", "missing", {.server = "https://f.test", .token = "t"}, "https://f.test token=t"},
        {"no such file", "missing", {0}, "! no file in KUBECONFIG exists: missing"},
        {"no configuration", "empty", {0}, "! no cluster is configured"},
    };
    temp_directory_write_file("empty", "", -1);
    temp_directory_write_file(
        "a",
        "{current-context: one, clusters: [{name: k, cluster: {server: 'https://a.test'}}], users: null,"
        " contexts: [{name: one, context: {cluster: k, user: u, namespace: one}}]}",
        -1);
    temp_directory_write_file("b/b",
                              "{current-context: two, contexts: [{name: two, context: {cluster: k}}],"
                              " clusters: [{name: k, cluster: {server: 'https://b.test', tls-server-name: api}}],"
                              " users: [{name: u, user: {tokenFile: t}}]}",
                              -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("KUBECONFIG", cases[i].path_list, true);
        expect_load_result(cases[i].name, &cases[i].flags, cases[i].expected);
    }
}

Test(client_config, replaced_certificate_files_are_reloaded)
{
    temp_directory_write_file("ca", PEM("ca1"), -1);
    temp_directory_write_file("cert", PEM("cert1"), -1);
    temp_directory_write_file("key", PEM("key1"), -1);
    KubeFlags flags = {
        .server = "https://k.test", .certificate_authority = "ca", .client_certificate = "cert", .client_key = "key"};
    g_autoptr(KubeConfig) config = kube_config_load(&flags, NULL);
    temp_directory_write_file("ca", "", -1);
    temp_directory_write_file("cert", PEM("cert2"), -1);
    temp_directory_write_file("key", PEM("key2"), -1);
    kube_config_reload_certificates(config);
    g_autofree char *actual = format_config(config);
    cr_expect_str_eq(actual, "https://k.test ca=ca1 cert=cert2 key=key2");
}
