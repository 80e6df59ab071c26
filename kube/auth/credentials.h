/* Provides the current token or client certificate. Rereads the token file, or reruns the exec plugin, on expiry. */
#pragma once

#include "kube/auth/client_config.h"

#include <uv.h>

typedef struct Credentials Credentials;

/* Absent values are NULL. Borrowed until control returns to the loop. */
typedef struct {
    const char *token;
    const char *client_certificate, *client_key; /* set only by an exec plugin; see also KubeConfig */
} Identity;

/* Runs when an asynchronous refresh completes. `error` is NULL on success. */
typedef void CredentialsRefreshCallback(void *data, const char *error);

/* `config` must outlive the result. */
Credentials *credentials_create(uv_loop_t *loop, const KubeConfig *config, CredentialsRefreshCallback *on_refresh,
                                void *data);
void credentials_destroy(Credentials *credentials);

/* Starts a refresh if the credentials have expired. Returns NULL while a refresh is in progress. */
const Identity *credentials_get_identity(Credentials *credentials);

/* Marks the credentials as expired after HTTP 401. Returns false if they cannot be refreshed. */
bool credentials_invalidate(Credentials *credentials);
