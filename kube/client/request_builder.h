/* Builds the URL, headers and TLS options of a request from a KubeConfig and an Identity. Private to kube/. */
#pragma once

#include "kube/auth/credentials.h"
#include "kube/client/api_types.h"

#include <curl/curl.h>

typedef struct {
    const KubeConfig *config;
    char *base_url;     /* its host is tls-server-name, if that is set */
    char *connect_to;   /* the server's address if tls-server-name is set, else NULL */
    char *proxy;        /* empty for a direct connection */
    GPtrArray *headers; /* sent with every request */
} RequestBuilder;

/* `config` must outlive the builder. */
void request_builder_init(RequestBuilder *builder, const KubeConfig *config, const char *user_agent);
void request_builder_clear(RequestBuilder *builder);

/* The caller frees the result. */
char *request_builder_format_url(const RequestBuilder *builder, const KubeRequest *request);

/* Returns a NULL-terminated array. Pass a NULL `content_type` for a request without a body. */
GStrv request_builder_format_headers(const RequestBuilder *builder, const Identity *identity, const char *accept,
                                     const char *content_type);

void request_builder_set_curl_options(const RequestBuilder *builder, const Identity *identity, CURL *easy);
