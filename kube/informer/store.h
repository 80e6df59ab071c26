/* An informer's records, indexed by namespace and name. Reports every change to a callback. Private to kube/. */
#pragma once

#include "kube/informer/object_type.h"

typedef struct {
    const ObjectType *type;
    void (*on_change)(void *data, const void *before, const void *after); /* see InformerHandler */
    void *data;
    GHashTable *entries; /* set of StoreEntry */
    unsigned generation; /* incremented by store_begin_relist */
} Store;

void store_init(Store *store, const ObjectType *type,
                void (*on_change)(void *data, const void *before, const void *after), void *data);

/* Does not call `on_change`. */
void store_clear(Store *store);

/* Adds or replaces `record`, and takes a reference to it unless it is unchanged. */
void store_put(Store *store, const void *record);

/* Does nothing if the record is absent. */
void store_remove(Store *store, const char *namespace, const char *name);

/* Mark and sweep: store_end_relist removes every record that was not passed to store_put or store_retain since
 * store_begin_relist. */
void store_begin_relist(Store *store);
void store_retain(Store *store, const char *namespace, const char *name);
void store_end_relist(Store *store);

/* Returns a borrowed record, or NULL. */
const void *store_find(const Store *store, const char *namespace, const char *name);

void store_for_each(const Store *store, void (*visit)(void *data, const void *record), void *data);
