/* A local cache of a collection. Lists, then watches, and relists if the watch cannot resume. Retries indefinitely. */
#pragma once

#include "kube/informer/pager.h"

typedef struct Informer Informer;

/* A callback must not destroy its informer. */
typedef struct {
    /* `before` is NULL for an addition, and `after` is NULL for a removal; both are borrowed. A pod or custom resource
     * that is recreated with a new UID is reported as a removal and then an addition. A Node update that leaves the
     * record equal is not reported. */
    void (*on_change)(void *data, const void *before, const void *after);
    /* Runs with a NULL `failure` when the informer becomes synced: a list has completed and absent objects are removed,
     * or a resumed watch has processed its backlog. Runs with `failure` set when a list or watch fails. */
    void (*on_sync)(void *data, const KubeResponse *failure);
    void *data;
} InformerHandler;

Informer *informer_create(KubeClient *client, const KubeQuery *query, const InformerHandler *handler);
void informer_destroy(Informer *informer); /* accepts NULL; runs no callback */

/* Returns false until the first list completes, and after a watch failure until the informer is synced again. */
bool informer_has_synced(const Informer *informer);

/* Every change up to the returned resourceVersion has been passed to `on_change`. */
uint64_t informer_get_resource_version(const Informer *informer);

/* Returns the record or NULL. It is borrowed until control returns to the loop. `namespace` is NULL for a Node. */
const void *informer_find(const Informer *informer, const char *namespace, const char *name);

/* Visits the records in unspecified order. */
void informer_for_each(const Informer *informer, void (*visit)(void *data, const void *record), void *data);
