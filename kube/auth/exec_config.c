#include "kube/auth/exec_config.h"

#include "model/json_fields.h"

#include <string.h>
#include <unistd.h>

#define API_GROUP "client.authentication.k8s.io/"

static bool read_arguments(ExecConfig *exec, const json_t *json, const char *directory, GError **err)
{
    const char *command = "";
    json_t *arguments = NULL;
    if (!field_read_string(json, "command", &command, err) || !field_read_strings(json, "args", &arguments, err))
        return false;
    if (!*command)
        return error_set_field(err, "command", "missing");
    exec->arguments = g_new0(char *, json_array_size(arguments) + 2);
    exec->arguments[0] = strchr(command, '/') ? g_canonicalize_filename(command, directory) : g_strdup(command);
    for (size_t i = 0; i < json_array_size(arguments); i++)
        exec->arguments[i + 1] = g_strdup(json_string_value(json_array_get(arguments, i)));
    return true;
}

static bool read_environment(ExecConfig *exec, const json_t *json, GError **err)
{
    json_t *variables = NULL;
    if (!field_read_array(json, "env", &variables, err))
        return false;
    exec->environment = g_get_environ();
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const json_t *variable = json_array_get(variables, i);
        const char *name = "";
        const char *value = "";
        if (!field_read_string(variable, "name", &name, err) || !field_read_string(variable, "value", &value, err) ||
            !((*name && !strchr(name, '=')) || error_set_field(err, "name", "expected an environment variable name")))
            return error_prepend_path(err, "env[%zu]", i);
        exec->environment = g_environ_setenv(exec->environment, name, value, true);
    }
    return true;
}

static json_t *cluster_info_to_json(const ExecClusterInfo *cluster)
{
    json_t *plugin_config = NULL;
    for (size_t i = 0; i < json_array_size(cluster->extensions); i++) {
        const json_t *extension = json_array_get(cluster->extensions, i);
        if (g_strcmp0(field_get_string(extension, "name"), API_GROUP "exec") == 0)
            plugin_config = field_get(extension, "extension");
    }
    g_autofree char *ca_base64 =
        cluster->ca_pem ? g_base64_encode((const guchar *)cluster->ca_pem, strlen(cluster->ca_pem)) : NULL;
    return json_pack("{s:s,s:s*,s:b,s:s*,s:s*,s:O*}", "server", cluster->server, "tls-server-name",
                     cluster->tls_server_name, "insecure-skip-tls-verify", cluster->insecure,
                     "certificate-authority-data", ca_base64, "proxy-url", cluster->proxy_url, "config", plugin_config);
}

static bool read_protocol_options(ExecConfig *exec, const json_t *json, GError **err)
{
    enum { INTERACTIVE_NEVER, INTERACTIVE_IF_AVAILABLE, INTERACTIVE_ALWAYS };
    const char *const *versions = NAMES(API_GROUP "v1", API_GROUP "v1beta1");
    int version_index = -1;
    int mode = INTERACTIVE_IF_AVAILABLE;
    const char *hint = NULL;
    if (!field_read_enum(json, "apiVersion", versions, &version_index, err) ||
        !field_read_enum(json, "interactiveMode", NAMES("Never", "IfAvailable", "Always"), &mode, err) ||
        !field_read_string(json, "installHint", &hint, err))
        return false;
    if (version_index < 0)
        return error_set_field(err, "apiVersion", "missing");
    exec->api_version = g_strdup(versions[version_index]);
    exec->install_hint = g_strdup(hint);
    exec->interactive = mode != INTERACTIVE_NEVER && isatty(STDIN_FILENO);
    exec->timeout = exec->interactive ? 10 * MINUTE : MINUTE; /* allows time for a manual login */
    return exec->interactive || mode != INTERACTIVE_ALWAYS ||
           error_set_field(err, "interactiveMode", "is Always, but standard input is not a terminal");
}

ExecConfig *exec_config_parse(const json_t *json, const char *directory, const ExecClusterInfo *cluster, GError **err)
{
    ExecConfig *exec = g_new0(ExecConfig, 1);
    bool provide_cluster_info = false;
    if (!read_arguments(exec, json, directory, err) || !read_environment(exec, json, err) ||
        !read_protocol_options(exec, json, err) ||
        !field_read_bool(json, "provideClusterInfo", &provide_cluster_info, err)) {
        exec_config_free(exec);
        return NULL;
    }
    json_auto_t *request = json_pack("{s:s,s:s,s:{s:b,s:o*}}", "apiVersion", exec->api_version, "kind",
                                     "ExecCredential", "spec", "interactive", exec->interactive, "cluster",
                                     provide_cluster_info ? cluster_info_to_json(cluster) : NULL);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    exec->environment = g_environ_setenv(exec->environment, "KUBERNETES_EXEC_INFO", text, true);
    return exec;
}

void exec_config_free(ExecConfig *exec)
{
    if (!exec)
        return;
    g_strfreev(exec->arguments);
    g_strfreev(exec->environment);
    g_free(exec->api_version);
    g_free(exec->install_hint);
    g_free(exec);
}
