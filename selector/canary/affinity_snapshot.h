/* The pods and namespaces against which pod affinity terms are evaluated. */
#pragma once

#include "model/pod.h"

#include <jansson.h>

/* The API server sets this label on every namespace. */
#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"

typedef struct {
    GPtrArray *pods;        /* Pod: a superset of the results of the AffinityQuery; duplicates are allowed */
    GHashTable *namespaces; /* name -> Labels */
} AffinitySnapshot;

AffinitySnapshot *affinity_snapshot_new(void);
void affinity_snapshot_free(AffinitySnapshot *snapshot); /* Accepts NULL. */

/* Returns a new snapshot that shares the contents of `snapshot`, which must not change afterwards. Accepts NULL. */
AffinitySnapshot *affinity_snapshot_share(const AffinitySnapshot *snapshot);

void affinity_snapshot_add_pod(AffinitySnapshot *snapshot, const Pod *pod);
void affinity_snapshot_add_namespace(AffinitySnapshot *snapshot, const json_t *object);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(AffinitySnapshot, affinity_snapshot_free)
