#include "kube/auth/client_config.h"

#include "kube/auth/kubeconfig.h"
#include "model/json_fields.h"
#include "model/string_utils.h"

#include <string.h>

#define SERVICE_ACCOUNT_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount/"

/* Replaces `*out` with a copy of `text`, unless `text` is NULL or empty. */
static void override_string(char **out, const char *text)
{
    if (!string_is_set(text))
        return;
    g_free(*out);
    *out = g_strdup(text);
}

static bool read_string(const KubeconfigEntry *entry, const char *key, char **out, GError **err)
{
    const char *text = NULL;
    if (!field_read_string(entry->fields, key, &text, err))
        return false;
    override_string(out, text);
    return true;
}

static bool read_path(const KubeconfigEntry *entry, const char *key, char **out, GError **err)
{
    g_autofree char *path = NULL;
    if (!read_string(entry, key, &path, err))
        return false;
    if (path)
        *out = g_canonicalize_filename(path, entry->directory);
    return true;
}

static void pem_clear(KubePem *pem)
{
    g_clear_pointer(&pem->text, g_free);
    g_clear_pointer(&pem->path, g_free);
}

static bool validate_pem(const char *text, GError **err)
{
    return strstr(text, "-----BEGIN ") || error_set(err, "does not contain a PEM certificate or key");
}

static bool load_pem(const char *path, KubePem *pem, GError **err)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, err) || !validate_pem(text, err))
        return false;
    KubePem loaded = {g_steal_pointer(&text), g_strdup(path)};
    pem_clear(pem);
    *pem = loaded;
    return true;
}

void kube_config_reload_certificates(KubeConfig *config)
{
    KubePem *pems[] = {&config->ca, &config->client_certificate, &config->client_key};
    for (size_t i = 0; i < G_N_ELEMENTS(pems); i++)
        if (pems[i]->path && g_file_test(pems[i]->path, G_FILE_TEST_IS_REGULAR)) /* reading a FIFO would block */
            load_pem(pems[i]->path, pems[i], NULL);
}

/* Reads the file at field `key`, or the base64 in field "<key>-data". Does nothing if a flag has already set `out`. */
static bool read_pem(const KubeconfigEntry *entry, const char *key, KubePem *out, GError **err)
{
    if (out->text)
        return true;
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    g_autofree char *path = NULL;
    g_autofree char *data = NULL;
    if (!read_path(entry, key, &path, err) || !read_string(entry, data_key, &data, err))
        return false;
    if (path && data)
        return error_set(err, "has both %s and %s", key, data_key);
    if (!data)
        return !path || load_pem(path, out, err) || error_prepend_path(err, "%s", key);
    size_t length = 0;
    g_autofree char *decoded = (char *)g_base64_decode(data, &length);
    out->text = g_strndup(decoded, length);
    return validate_pem(out->text, err) || error_prepend_path(err, "%s", data_key);
}

static bool load_pem_flag(const char *flag, const char *path, KubePem *out, GError **err)
{
    if (!string_is_set(path) || load_pem(path, out, err))
        return true;
    g_prefix_error(err, "--%s: ", flag);
    return false;
}

static bool read_cluster(KubeConfig *config, const KubeconfigEntry *entry, const KubeFlags *flags, GError **err)
{
    if (!read_string(entry, "server", &config->server, err) ||
        !read_string(entry, "proxy-url", &config->proxy_url, err))
        return false;
    const char *scheme = config->proxy_url ? g_uri_peek_scheme(config->proxy_url) : "http";
    if (!scheme || !g_strv_contains(NAMES("http", "https", "socks5"), scheme))
        return error_set_field(err, "proxy-url", "expected a URL that starts with http://, https:// or socks5://");
    /* tls-server-name applies only to the kubeconfig's server. --insecure-skip-tls-verify and --certificate-authority
     * each override both of the corresponding fields. */
    if (!string_is_set(flags->server) && !read_string(entry, "tls-server-name", &config->tls_server_name, err))
        return false;
    if (config->insecure || config->ca.text)
        return true;
    if (!field_read_bool(entry->fields, "insecure-skip-tls-verify", &config->insecure, err) ||
        !read_pem(entry, "certificate-authority", &config->ca, err))
        return false;
    return !(config->insecure && config->ca.text) ||
           error_set(err, "has both a certificate authority and insecure-skip-tls-verify");
}

static bool read_impersonation(KubeConfig *config, const KubeconfigEntry *entry, GError **err)
{
    json_t *groups = NULL;
    if (!read_string(entry, "as", &config->as_user, err) || !read_string(entry, "as-uid", &config->as_uid, err) ||
        !field_read_strings(entry->fields, "as-groups", &groups, err))
        return false;
    if (json_array_size(groups) > 0)
        config->as_groups = g_new0(char *, json_array_size(groups) + 1);
    for (size_t i = 0; i < json_array_size(groups); i++)
        config->as_groups[i] = g_strdup(json_string_value(json_array_get(groups, i)));
    return true;
}

static bool read_user(KubeConfig *config, const Kubeconfig *kubeconfig, GError **err)
{
    const KubeconfigEntry *entry = &kubeconfig->user;
    json_t *exec = NULL;
    if (!config->token &&
        (!read_string(entry, "token", &config->token, err) || !read_path(entry, "tokenFile", &config->token_file, err)))
        return false;
    if (!read_pem(entry, "client-certificate", &config->client_certificate, err) ||
        !read_pem(entry, "client-key", &config->client_key, err) || !read_impersonation(config, entry, err) ||
        !field_read_object(entry->fields, "exec", &exec, err))
        return false;
    if (config->token || config->token_file || config->client_certificate.text)
        return true;
    if (exec) {
        ExecClusterInfo cluster = {.server = config->server,
                                   .tls_server_name = config->tls_server_name,
                                   .ca_pem = config->ca.text,
                                   .proxy_url = config->proxy_url,
                                   .insecure = config->insecure,
                                   .extensions = field_get(kubeconfig->cluster.fields, "extensions")};
        config->exec = exec_config_parse(exec, entry->directory, &cluster, err);
        return config->exec || error_prepend_path(err, "exec");
    }
    if (field_get(entry->fields, "auth-provider") || string_is_set(field_get_string(entry->fields, "username")))
        return error_set(err,
                         "auth-provider and passwords are not supported; use a token, a certificate or an exec plugin");
    return true;
}

/* As in kubectl, a server without a scheme defaults to https only if a TLS option is set. */
static bool normalize_server_url(KubeConfig *config, GError **err)
{
    if (!config->server)
        return error_set(err, "no cluster is configured: pass --kubeconfig, set KUBECONFIG, or select a context");
    if (!kube_is_valid_header_value(config->server))
        return error_set(err, "server: contains a control character");
    if (!strstr(config->server, "://")) {
        g_autofree char *host = config->server;
        bool uses_tls = config->ca.text || config->insecure || config->client_certificate.text;
        config->server = g_strconcat(uses_tls ? "https://" : "http://", host, NULL);
    }
    while (g_str_has_suffix(config->server, "/"))
        config->server[strlen(config->server) - 1] = '\0';
    g_autoptr(GUri) uri = g_uri_parse(config->server, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !string_is_set(g_uri_get_host(uri)) || !g_strv_contains(NAMES("http", "https"), g_uri_get_scheme(uri)))
        return error_set(err, "the server \"%s\" is not a URL such as https://host:6443", config->server);
    return true;
}

static bool read_kubeconfig_files(KubeConfig *config, const char *const *files, const KubeFlags *flags, GError **err)
{
    g_auto(Kubeconfig) kubeconfig = {0};
    KubeconfigOverrides overrides = {.context = flags->context, .cluster = flags->cluster, .user = flags->user};
    if (!kubeconfig_init(&kubeconfig, files, &overrides, err))
        return false;
    if (!read_string(&kubeconfig.context, "namespace", &config->namespace, err))
        return kubeconfig_add_error_location(&kubeconfig.context, err);
    if (!read_cluster(config, &kubeconfig.cluster, flags, err))
        return kubeconfig_add_error_location(&kubeconfig.cluster, err);
    override_string(&config->server, flags->server);
    override_string(&config->tls_server_name, flags->tls_server_name);
    return normalize_server_url(config, err) &&
           (read_user(config, &kubeconfig, err) || kubeconfig_add_error_location(&kubeconfig.user, err));
}

static bool is_running_in_pod(void)
{
    return string_is_set(g_getenv("KUBERNETES_SERVICE_HOST")) && string_is_set(g_getenv("KUBERNETES_SERVICE_PORT")) &&
           g_file_test(SERVICE_ACCOUNT_DIRECTORY "token", G_FILE_TEST_EXISTS);
}

static bool read_service_account(KubeConfig *config, const KubeFlags *flags, GError **err)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST");
    const char *port = g_getenv("KUBERNETES_SERVICE_PORT");
    config->in_cluster = true;
    config->server = g_strdup_printf(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    override_string(&config->tls_server_name, flags->tls_server_name);
    if (!config->token)
        config->token_file = g_strdup(SERVICE_ACCOUNT_DIRECTORY "token");
    g_autofree char *namespace = NULL;
    if (g_file_get_contents(SERVICE_ACCOUNT_DIRECTORY "namespace", &namespace, NULL, NULL))
        override_string(&config->namespace, g_strstrip(namespace));
    return normalize_server_url(config, err) &&
           (config->ca.text || config->insecure || load_pem(SERVICE_ACCOUNT_DIRECTORY "ca.crt", &config->ca, err));
}

static bool read_first_source(KubeConfig *config, const KubeFlags *flags, GError **err)
{
    if (string_is_set(flags->kubeconfig))
        return read_kubeconfig_files(config, NAMES(flags->kubeconfig), flags, err);
    const char *path_list = g_getenv("KUBECONFIG");
    g_autofree char *default_path = g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    g_auto(GStrv) paths =
        string_is_set(path_list) ? g_strsplit(path_list, ":", 0) : g_strdupv((char **)NAMES(default_path));
    g_autoptr(GPtrArray) existing_paths = g_ptr_array_new();
    for (char **path = paths; *path; path++)
        if (g_file_test(*path, G_FILE_TEST_EXISTS))
            g_ptr_array_add(existing_paths, *path);

    bool prefer_files = string_is_set(path_list) || (flags->prefer_home_kubeconfig && existing_paths->len > 0);
    /* The service account token must not be sent to a server that a flag selects. */
    bool flags_select_cluster = string_is_set(flags->server) || string_is_set(flags->context) ||
                                string_is_set(flags->cluster) || string_is_set(flags->user);
    if (!prefer_files && !flags_select_cluster && is_running_in_pod())
        return read_service_account(config, flags, err);
    if (string_is_set(path_list) && existing_paths->len == 0 && !string_is_set(flags->server))
        return error_set(err, "no file in KUBECONFIG exists: %s", path_list);
    g_ptr_array_add(existing_paths, NULL);
    return read_kubeconfig_files(config, (const char *const *)existing_paths->pdata, flags, err);
}

static void clear_credentials(KubeConfig *config)
{
    g_clear_pointer(&config->token, g_free);
    g_clear_pointer(&config->token_file, g_free);
    pem_clear(&config->client_certificate);
    pem_clear(&config->client_key);
    g_clear_pointer(&config->exec, exec_config_free);
}

bool kube_is_valid_header_value(const char *text)
{
    for (; text && *text; text++)
        if (g_ascii_iscntrl(*text))
            return false;
    return true;
}

static bool validate_credentials(KubeConfig *config, GError **err)
{
    if (!config->client_certificate.text != !config->client_key.text)
        return error_set(err, "client-certificate and client-key must be specified together");
    if (config->token && !kube_is_valid_header_value(g_strstrip(config->token)))
        return error_set(err, "the token contains a control character");
    g_autofree char *groups = config->as_groups ? g_strjoinv(" ", config->as_groups) : NULL;
    if (!kube_is_valid_header_value(config->as_user) || !kube_is_valid_header_value(config->as_uid) ||
        !kube_is_valid_header_value(groups))
        return error_set(err, "the user, UID or group to impersonate contains a control character");
    return config->as_user || !(config->as_uid || groups) || error_set(err, "--as-group and --as-uid require --as");
}

static bool load_config(KubeConfig *config, const KubeFlags *flags, GError **err)
{
    if (flags->insecure && string_is_set(flags->certificate_authority))
        return error_set(err, "--certificate-authority and --insecure-skip-tls-verify are mutually exclusive");
    override_string(&config->token, flags->token);
    if (!load_pem_flag("certificate-authority", flags->certificate_authority, &config->ca, err) ||
        !load_pem_flag("client-certificate", flags->client_certificate, &config->client_certificate, err) ||
        !load_pem_flag("client-key", flags->client_key, &config->client_key, err) ||
        !read_first_source(config, flags, err))
        return false;

    override_string(&config->namespace, flags->namespace);
    override_string(&config->as_user, flags->as_user);
    override_string(&config->as_uid, flags->as_uid);
    if (flags->as_groups && *flags->as_groups) {
        g_strfreev(config->as_groups);
        config->as_groups = g_strdupv((char **)flags->as_groups);
    }
    if (g_strcmp0(g_uri_peek_scheme(config->server), "https") != 0)
        clear_credentials(config);
    return validate_credentials(config, err);
}

KubeConfig *kube_config_load(const KubeFlags *flags, GError **err)
{
    KubeConfig *config = g_new(KubeConfig, 1);
    *config = (KubeConfig){
        .insecure = flags->insecure, .namespace = g_strdup("default"), .request_timeout = flags->request_timeout};
    if (!load_config(config, flags, err))
        g_clear_pointer(&config, kube_config_free);
    return config;
}

void kube_config_free(KubeConfig *config)
{
    if (!config)
        return;
    clear_credentials(config);
    g_free(config->server);
    pem_clear(&config->ca);
    g_free(config->tls_server_name);
    g_free(config->proxy_url);
    g_free(config->as_user);
    g_free(config->as_uid);
    g_strfreev(config->as_groups);
    g_free(config->namespace);
    g_free(config);
}
