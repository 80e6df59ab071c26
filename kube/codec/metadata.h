/* Decodes only the metadata of an object or a list page, in either wire format. Private to kube/. */
#pragma once

#include "kube/codec/framing.h"

typedef struct {
    char *namespace, *name;    /* NULL if absent */
    uint64_t resource_version; /* 0 if absent */
} ObjectKey;

/* Succeeds even if the rest of `object` cannot be decoded. */
ObjectKey object_key_read(WireObject object);
void object_key_clear(ObjectKey *key);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ObjectKey, object_key_clear)

/* Returns whether `object` is JSON with a `kind`, or non-empty protobuf. */
bool wire_is_api_object(WireObject object);

/* Reads the resourceVersion and the continue token of a page; returns false if it is incomplete or is not a list.
 * The caller frees `*continue_token`, which is NULL for the last page. */
bool page_reader_get_metadata(const PageReader *page, WireFormat format, uint64_t *resource_version,
                              char **continue_token);
