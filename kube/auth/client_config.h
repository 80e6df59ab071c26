/* The API server's address and the client's credentials, from flags, kubeconfig files or the service account. */
#pragma once

#include "kube/auth/exec_config.h"
#include "model/time.h"

/* Command-line overrides. A NULL or false field defers to the kubeconfig. */
typedef struct {
    const char *kubeconfig, *context, *cluster, *user, *namespace;
    const char *server, *certificate_authority, *tls_server_name;
    bool insecure;
    const char *token, *client_certificate, *client_key;
    const char *as_user, *as_uid;
    const char *const *as_groups;
    Duration request_timeout;
    bool prefer_home_kubeconfig; /* as in kubectl, ~/.kube/config takes precedence over the service account */
} KubeFlags;

typedef struct {
    char *text;
    char *path; /* NULL unless `text` was read from a file */
} KubePem;

/* Absent values are NULL. */
typedef struct {
    char *server; /* with no trailing slash */
    KubePem ca, client_certificate, client_key;
    char *tls_server_name, *proxy_url;
    bool insecure;
    char *token, *token_file;
    ExecConfig *exec;
    char *as_user, *as_uid;
    GStrv as_groups;
    char *namespace; /* never NULL */
    bool in_cluster;
    Duration request_timeout; /* 0 selects the client's default */
} KubeConfig;

/* Loads the first that applies of --kubeconfig, KUBECONFIG, the pod's service account and ~/.kube/config. */
KubeConfig *kube_config_load(const KubeFlags *flags, GError **err);
void kube_config_free(KubeConfig *config); /* accepts NULL */

/* Rereads the certificate and key files. If a file cannot be read, its previous content stays in use. */
void kube_config_reload_certificates(KubeConfig *config);

/* Returns whether `text`, which may be NULL, is free of control characters and so is safe in an HTTP header. */
bool kube_is_valid_header_value(const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(KubeConfig, kube_config_free)
