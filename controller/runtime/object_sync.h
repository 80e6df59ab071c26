/* Reconciles secondary objects of one resource, with a limit on concurrent writes. After every write, the object is
 * synced again with exponential backoff until it needs no write. This retries failures, and limits the request rate
 * when another writer keeps reverting the change. */
#pragma once

#include "controller/runtime/services.h"
#include "kube/informer/informer.h"

typedef struct ObjectSync ObjectSync;
typedef struct SyncItem SyncItem;

typedef struct {
    /* Calls sync_item_send_write if the object differs from its desired state. */
    void (*sync_object)(void *data, SyncItem *item, const char *namespace, const char *name);
    /* Optional. No object is synced while this returns false. Call object_sync_resume when it becomes true. */
    bool (*is_ready)(void *data);
    /* Optional. Called after a successful write. */
    void (*on_write)(void *data, KubeVerb verb, const char *namespace, const char *name);
    /* See InformerHandler. */
    void (*on_change)(void *data, const void *before, const void *after);
    void (*on_sync)(void *data, const KubeResponse *failure);
    void *data;
} ObjectSyncHandler;

/* Starts an informer for `query`. */
ObjectSync *object_sync_create(const Services *services, const KubeQuery *query, const ObjectSyncHandler *handler);

/* No handler runs after this call, even for a request in flight. */
void object_sync_destroy(ObjectSync *sync);

const Informer *object_sync_get_informer(const ObjectSync *sync);

/* Syncs the object from the loop. Has no effect if it is already queued, in flight or in backoff. */
void object_sync_enqueue(ObjectSync *sync, const char *namespace, const char *name);

void object_sync_resume(ObjectSync *sync);

/* Sends a write for the item's object. `subresource` may be NULL. `field` is the path of the field that differs, for
 * the warning about a write that has no lasting effect. */
void sync_item_send_write(SyncItem *item, KubeVerb verb, const char *subresource, const json_t *body,
                          const char *field);

/* Returns "namespace/name". The caller frees it. */
char *format_namespaced_name(const char *namespace, const char *name);
