#include "controller/analysis/provider_config.h"

#include "model/object_meta.h"

#define DEFAULT_TIMEOUT (10 * SECOND)
#define ALL_NAMESPACES "*"

static bool read_required_string(const json_t *object, const char *key, const char **out, GError **err)
{
    return field_read_string(object, key, out, err) && ((*out && **out) || error_set_field(err, key, "is required"));
}

static bool is_valid_address(const char *address)
{
    g_autoptr(GUri) uri = g_uri_parse(address, G_URI_FLAGS_ENCODED, NULL);
    return uri && g_strv_contains(NAMES("http", "https"), g_uri_get_scheme(uri)) && g_uri_get_host(uri) &&
           *g_uri_get_host(uri) && !g_uri_get_userinfo(uri) && !strpbrk(address, "?# \t\r\n");
}

static bool is_valid_proxy_url(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    return uri && g_strv_contains(NAMES("http", "https", "socks5"), g_uri_get_scheme(uri)) && g_uri_get_host(uri) &&
           *g_uri_get_host(uri) && g_strv_contains(NAMES("", "/"), g_uri_get_path(uri)) && !strpbrk(url, "?# \t\r\n");
}

/* The error does not quote the URL, which can contain a password. */
static bool read_proxy_url(const json_t *entry, Provider *provider, GError **err)
{
    return field_read_string(entry, "proxyURL", &provider->proxy_url, err) &&
           (!provider->proxy_url || is_valid_proxy_url(provider->proxy_url) ||
            error_set_field(err, "proxyURL", "expected an http, https or socks5 URL with no path, query or fragment"));
}

static bool is_valid_namespace_entry(const char *namespace)
{
    return g_str_equal(namespace, ALL_NAMESPACES) || namespace_name_is_valid(namespace);
}

static bool is_valid_path(const char *path)
{
    return *path == '/' && !strpbrk(path, "# \t\r\n");
}

static bool read_string_list(const json_t *entry, const char *key, bool (*is_valid)(const char *), const char *expected,
                             json_t **out, GError **err)
{
    if (!field_read_strings(entry, key, out, err))
        return false;
    for (size_t i = 0; i < json_array_size(*out); i++) {
        if (!is_valid(json_string_value(json_array_get(*out, i)))) {
            error_set(err, "expected %s", expected);
            return error_prepend_path(err, "%s[%zu]", key, i);
        }
    }
    return true;
}

static bool read_endpoint(const json_t *entry, Provider *provider, GError **err)
{
    int type = -1;
    if (!field_read_enum(entry, "type", NAMES("prometheus", "webhook"), &type, err) ||
        !read_required_string(entry, "address", &provider->address, err) ||
        !read_string_list(entry, "paths", is_valid_path, "a path such as /check", &provider->paths, err) ||
        !field_read_duration(entry, "timeout", &provider->timeout, err))
        return false;
    if (type < 0)
        return error_set_field(err, "type", "is required");
    provider->type = (ProviderType)type;
    if (!is_valid_address(provider->address))
        return error_set_field(err, "address", "expected an http or https URL with no user, query or fragment");
    if (provider->type == PROVIDER_WEBHOOK && json_array_size(provider->paths) == 0)
        return error_set_field(err, "paths", "at least one is required when type is \"webhook\"");
    if (provider->type == PROVIDER_PROMETHEUS && provider->paths)
        return error_set_field(err, "paths", "not allowed when type is \"prometheus\"");
    return provider->timeout >= MILLISECOND || error_set_field(err, "timeout", "expected 1ms or more");
}

static bool read_basic_auth(const json_t *auth, Provider *provider, GError **err)
{
    return field_validate_keys(auth, NAMES("username", "passwordFile"), err) &&
           read_required_string(auth, "username", &provider->username, err) &&
           read_required_string(auth, "passwordFile", &provider->password_file, err) &&
           (!strchr(provider->username, ':') || error_set_field(err, "username", "must not contain a colon"));
}

static bool read_credentials(const json_t *entry, Provider *provider, GError **err)
{
    const json_t *auth = field_get(entry, "basicAuth");
    if (auth && !read_basic_auth(auth, provider, err))
        return error_prepend_path(err, "basicAuth");
    return field_read_string(entry, "caFile", &provider->ca_file, err) &&
           field_read_string(entry, "bearerTokenFile", &provider->token_file, err) &&
           (!auth || !provider->token_file ||
            error_set_field(err, "basicAuth", "not allowed together with bearerTokenFile"));
}

static const Provider *find_provider(const GArray *providers, const char *name)
{
    for (guint i = 0; i < providers->len; i++)
        if (g_strcmp0(g_array_index(providers, Provider, i).name, name) == 0)
            return &g_array_index(providers, Provider, i);
    return NULL;
}

static bool add_provider(GArray *providers, const json_t *entry, GError **err)
{
    Provider provider = {.timeout = DEFAULT_TIMEOUT};
    const char *const *keys = NAMES("name", "type", "address", "namespaces", "paths", "bearerTokenFile", "basicAuth",
                                    "caFile", "timeout", "proxyURL");
    if (!field_validate_keys(entry, keys, err) || !read_required_string(entry, "name", &provider.name, err) ||
        !read_endpoint(entry, &provider, err) || !read_credentials(entry, &provider, err) ||
        !read_proxy_url(entry, &provider, err) ||
        !read_string_list(entry, "namespaces", is_valid_namespace_entry, "a namespace name or \"*\"",
                          &provider.namespaces, err))
        return false;
    if (find_provider(providers, provider.name))
        return error_set_field(err, "name", "duplicates the name of an earlier provider");
    g_array_append_val(providers, provider);
    return true;
}

GArray *provider_config_parse(const json_t *config, GError **err)
{
    json_t *entries = NULL;
    if (!field_validate_keys(config, NAMES("providers"), err) || !field_read_array(config, "providers", &entries, err))
        return NULL;
    g_autoptr(GArray) providers = g_array_new(FALSE, FALSE, sizeof(Provider));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!add_provider(providers, json_array_get(entries, i), err)) {
            error_prepend_path(err, "providers[%zu]", i);
            return NULL;
        }
    }
    return g_steal_pointer(&providers);
}

static bool contains_string(const json_t *strings, const char *text)
{
    for (size_t i = 0; i < json_array_size(strings); i++)
        if (g_strcmp0(json_string_value(json_array_get(strings, i)), text) == 0)
            return true;
    return false;
}

static bool check_authorization(const Provider *provider, const char *namespace, const Gate *gate, GError **err)
{
    /* The message is the same whether or not the provider exists, to avoid revealing other namespaces' providers. */
    if (!provider ||
        !(contains_string(provider->namespaces, namespace) || contains_string(provider->namespaces, ALL_NAMESPACES)))
        return error_set_field(
            err, "provider",
            "no provider with this name is granted to this namespace; check the controller's --providers file");
    if (gate->kind == GATE_METRIC)
        return provider->type == PROVIDER_PROMETHEUS ||
               error_set_field(err, "provider", "a metric requires a provider of type \"prometheus\"");
    if (provider->type != PROVIDER_WEBHOOK)
        return error_set_field(err, "provider", "a webhook requires a provider of type \"webhook\"");
    return contains_string(provider->paths, gate->path) ||
           error_set_field(err, "path", "is not listed in the provider's paths");
}

const Provider *provider_config_authorize_gate(const GArray *providers, const char *namespace, const Gate *gate,
                                               GError **err)
{
    const Provider *provider = find_provider(providers, gate->provider);
    return check_authorization(provider, namespace, gate, err) ? provider : NULL;
}
