/* Operations on the three record types that pagers and informers deliver: Node, Pod and json_t. */
#pragma once

#include "kube/client/api_types.h"
#include "kube/codec/wire.h"

/* Borrowed from the record. */
typedef struct {
    const char *namespace, *name, *uid; /* `namespace` and `uid` may be NULL */
} RecordKey;

typedef struct {
    const char *accept; /* the Accept header */
    void *(*decode)(WireObject object, GError **err);
    void *(*ref)(void *record);
    void (*unref)(void *record);
    RecordKey (*get_key)(const void *record);
    bool (*is_unchanged)(const void *before, const void *after);

    /* Optional; used only by informers. */
    void *(*decode_for_cache)(WireObject object, GError **err);
    void (*share_unchanged_fields)(const void *before, void *after); /* deduplicates memory */
} ObjectType;

const ObjectType *object_type_get(const KubeResource *resource);

/* Logs a warning and returns NULL if `object` cannot be decoded. Informers pass `for_cache`. */
void *object_type_decode_record(const KubeResource *resource, bool for_cache, WireObject object);
