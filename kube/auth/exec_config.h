/* The `exec` field of a kubeconfig user: a credential plugin such as `aws eks get-token`. */
#pragma once

#include "model/time.h"

#include <jansson.h>

typedef struct {
    GStrv arguments; /* arguments[0] is the command */
    GStrv environment;
    char *api_version, *install_hint;
    bool interactive; /* the plugin inherits standard input */
    Duration timeout;
} ExecConfig;

/* What the plugin receives if it sets provideClusterInfo. All pointers are borrowed, and only `server` is required. */
typedef struct {
    const char *server, *tls_server_name, *ca_pem, *proxy_url;
    bool insecure;
    const json_t *extensions; /* of the kubeconfig's cluster entry */
} ExecClusterInfo;

/* Parses the `exec` field. A relative command path is resolved against `directory`. */
ExecConfig *exec_config_parse(const json_t *json, const char *directory, const ExecClusterInfo *cluster, GError **err);
void exec_config_free(ExecConfig *exec); /* accepts NULL */
