#include "kube/client/request_builder.h"

#include "kube/transport/http.h"
#include "model/string_utils.h"

#include <arpa/inet.h>
#include <string.h>

static void add_header(GPtrArray *headers, const char *prefix, const char *value)
{
    if (value)
        g_ptr_array_add(headers, g_strconcat(prefix, value, NULL));
}

static char *format_url_host(const char *host)
{
    return g_strdup_printf(strchr(host, ':') ? "[%s]" : "%s", host);
}

/* libcurl verifies the certificate against the URL's host, so the URL gets `name`. The connection and the Host header
 * still use the server's address. */
static void apply_tls_server_name(RequestBuilder *builder, const char *name)
{
    g_autoptr(GUri) uri = g_uri_parse(builder->base_url, G_URI_FLAGS_ENCODED, NULL);
    g_autofree char *host = format_url_host(g_uri_get_host(uri));
    int port = g_uri_get_port(uri);
    g_free(builder->base_url);
    builder->base_url =
        g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, name, port, g_uri_get_path(uri), NULL, NULL);
    builder->connect_to = g_strdup_printf("::%s:", host);
    g_ptr_array_add(builder->headers,
                    port < 0 ? g_strdup_printf("Host: %s", host) : g_strdup_printf("Host: %s:%d", host, port));
}

static bool is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &v6) == 1 ? IN6_IS_ADDR_LOOPBACK(&v6) : g_str_equal(host, "localhost");
}

/* Follows Go's rules, because libcurl would also use ALL_PROXY and would proxy loopback addresses. libcurl still
 * applies NO_PROXY. */
static const char *get_environment_proxy(const char *server)
{
    g_autoptr(GUri) uri = g_uri_parse(server, G_URI_FLAGS_ENCODED, NULL);
    if (is_loopback(g_uri_get_host(uri)))
        return "";
    bool uses_tls = g_str_equal(g_uri_get_scheme(uri), "https");
    const char *uppercase_value = g_getenv(uses_tls ? "HTTPS_PROXY" : "HTTP_PROXY");
    const char *lowercase_value = g_getenv(uses_tls ? "https_proxy" : "http_proxy");
    return string_is_set(uppercase_value) ? uppercase_value : lowercase_value ?: "";
}

void request_builder_init(RequestBuilder *builder, const KubeConfig *config, const char *user_agent)
{
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    *builder = (RequestBuilder){.config = config,
                                .base_url = g_strdup(config->server),
                                .proxy = g_strdup(config->proxy_url ?: get_environment_proxy(config->server)),
                                .headers = headers};
    add_header(headers, "User-Agent: ", user_agent);
    add_header(headers, "Impersonate-User: ", config->as_user);
    add_header(headers, "Impersonate-Uid: ", config->as_uid);
    for (GStrv group = config->as_groups; group && *group; group++)
        add_header(headers, "Impersonate-Group: ", *group);
    if (config->tls_server_name)
        apply_tls_server_name(builder, config->tls_server_name);
}

void request_builder_clear(RequestBuilder *builder)
{
    g_free(builder->base_url);
    g_free(builder->connect_to);
    g_free(builder->proxy);
    g_ptr_array_unref(builder->headers);
}

static void append_segment(GString *url, const char *segment)
{
    if (segment)
        g_string_append_uri_escaped(g_string_append_c(url, '/'), segment, NULL, false);
}

char *request_builder_format_url(const RequestBuilder *builder, const KubeRequest *request)
{
    GString *url = g_string_append(g_string_new(builder->base_url), request->resource->prefix);
    if (request->namespace) {
        append_segment(url, "namespaces");
        append_segment(url, request->namespace);
    }
    append_segment(url, request->resource->plural);
    append_segment(url, request->name);
    append_segment(url, request->subresource);
    if (request->query)
        g_string_append(g_string_append_c(url, '?'), request->query);
    return g_string_free(url, false);
}

GStrv request_builder_format_headers(const RequestBuilder *builder, const Identity *identity, const char *accept,
                                     const char *content_type)
{
    GPtrArray *headers = g_ptr_array_new();
    for (guint i = 0; i < builder->headers->len; i++)
        g_ptr_array_add(headers, g_strdup(builder->headers->pdata[i]));
    add_header(headers, "Authorization: Bearer ", identity->token);
    add_header(headers, "Accept: ", accept);
    add_header(headers, "Content-Type: ", content_type);
    g_ptr_array_add(headers, NULL);
    return (GStrv)g_ptr_array_free(headers, false);
}

static void set_pem_option(CURL *easy, CURLoption option, const char *pem)
{
    if (pem)
        curl_easy_setopt(easy, option, (&(struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

void request_builder_set_curl_options(const RequestBuilder *builder, const Identity *identity, CURL *easy)
{
    const KubeConfig *config = builder->config;
    /* Disables path normalization, so that the object name ".." does not address the parent path. */
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    http_set_proxy(easy, builder->proxy);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, config->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, config->insecure ? 0L : 2L);
    if (config->proxy_url)
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    if (config->ca.text) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    set_pem_option(easy, CURLOPT_CAINFO_BLOB, config->ca.text);
    set_pem_option(easy, CURLOPT_PROXY_CAINFO_BLOB, config->ca.text); /* as in Go */
    /* libcurl reuses a connection only for requests with the same client certificate. */
    set_pem_option(easy, CURLOPT_SSLCERT_BLOB, identity->client_certificate ?: config->client_certificate.text);
    set_pem_option(easy, CURLOPT_SSLKEY_BLOB, identity->client_key ?: config->client_key.text);
}
