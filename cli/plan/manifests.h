/* The objects that `plan` reads from files and from the cluster. A duplicate Node or Pod replaces the earlier one. */
#pragma once

#include "kube/manifest/reader.h"
#include "selector/canary/selection.h"

typedef struct {
    const char *namespace;               /* the default for pods without metadata.namespace */
    GHashTable *nodes;                   /* name to Node */
    GHashTable *pods;                    /* "namespace/name" to Pod */
    GPtrArray *workloads;                /* Manifest: EDSs and DaemonSets in input order, including duplicates */
    GPtrArray *settings;                 /* json_t, in input order, including duplicates */
    AffinitySnapshot *affinity_snapshot; /* borrowed; receives the Namespaces */
} Manifests;

void manifests_init(Manifests *manifests, const char *namespace, AffinitySnapshot *affinity_snapshot);
void manifests_clear(Manifests *manifests);

bool manifests_read_file(Manifests *manifests, const char *path, GError **err);
void manifests_add_node(Manifests *manifests, const Node *node);
void manifests_add_pod(Manifests *manifests, const Pod *pod);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Manifests, manifests_clear)
