/* Merges kubeconfig files by kubectl's rules, and selects the context, cluster and user to use. */
#pragma once

#include "kube/manifest/reader.h"

/* One cluster, user or context. Zeroed if absent. */
typedef struct {
    Manifest *manifest;
    char *directory;      /* base directory for relative paths */
    char *path;           /* field path, such as "users[2].user" */
    const json_t *fields; /* may be NULL */
} KubeconfigEntry;

typedef struct {
    KubeconfigEntry context, cluster, user;
} Kubeconfig;

/* Entry names from the command line. A NULL or empty name defers to the files. */
typedef struct {
    const char *context, *cluster, *user;
} KubeconfigOverrides;

/* `paths` is NULL-terminated. Call kubeconfig_clear even if this fails. */
bool kubeconfig_init(Kubeconfig *kubeconfig, const char *const *paths, const KubeconfigOverrides *overrides,
                     GError **err);
void kubeconfig_clear(Kubeconfig *kubeconfig);

/* Prefixes the file, line and path of `entry` to an error about one of its fields. Returns false. */
bool kubeconfig_add_error_location(const KubeconfigEntry *entry, GError **err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Kubeconfig, kubeconfig_clear)
