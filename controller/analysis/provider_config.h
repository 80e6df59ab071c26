/* Parses the --providers file, and decides which namespaces may use each provider. */
#pragma once

#include "strategy/spec/strategy.h"

#include <jansson.h>

typedef enum { PROVIDER_PROMETHEUS, PROVIDER_WEBHOOK } ProviderType;

/* The pointers are borrowed from the parsed file, and are NULL for absent fields. */
typedef struct {
    const char *name, *address, *proxy_url;
    ProviderType type;
    json_t *namespaces, *paths;
    const char *token_file, *username, *password_file, *ca_file;
    Duration timeout;
} Provider;

/* Returns an array of Provider, or NULL if `config` is malformed. */
GArray *provider_config_parse(const json_t *config, GError **err);

/* Returns the gate's provider, or NULL if `namespace` may not use it for the gate's kind and path. The error's field
 * path is "provider" or "path". The error does not reveal the providers of other namespaces. */
const Provider *provider_config_authorize_gate(const GArray *providers, const char *namespace, const Gate *gate,
                                               GError **err);
