/* Fuzzes kubeconfig loading and the construction of a request's URL and headers. Runs no plugin and sends no
 * request. */
#include "kube/client/request_builder.h"
#include "tests/fuzz/fuzz.h"

/* Overrides GLib's function, so that no path in the input is opened. */
gboolean g_file_get_contents(const gchar *filename, gchar **contents, gsize *length, GError **error)
{
    if (!g_str_has_suffix(filename, ".crt") && !g_str_has_suffix(filename, ".key")) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "no such file");
        return FALSE;
    }
    *contents = g_strdup("-----BEGIN ");
    if (length)
        *length = strlen(*contents);
    return TRUE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(KubeConfig) config = kube_config_load(&(KubeFlags){.kubeconfig = write_temp_file(data, size)}, &error);
    g_assert(!config != !error);
    if (!config)
        return 0;
    bool has_secret = config->token || config->token_file || config->client_key.text || config->exec;
    g_assert(!has_secret || g_ascii_strncasecmp(config->server, "https://", strlen("https://")) == 0);

    RequestBuilder endpoint;
    request_builder_init(&endpoint, config, "fuzz");
    g_free(
        request_builder_format_url(&endpoint, &(KubeRequest){.resource = &KUBE_PODS, .namespace = config->namespace}));
    g_auto(GStrv) headers = request_builder_format_headers(&endpoint, &(Identity){.token = config->token}, "*/*", NULL);
    for (GStrv header = headers; *header; header++)
        g_assert(kube_is_valid_header_value(*header));
    request_builder_clear(&endpoint);
    return 0;
}
