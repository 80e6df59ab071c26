/* Lists a collection once, page by page. */
#pragma once

#include "kube/client/client.h"

/* The records are Node for KUBE_NODES, Pod for KUBE_PODS, and otherwise json_t without managedFields. */
typedef struct {
    const KubeResource *resource;
    const char *namespace;                       /* NULL selects all namespaces */
    const char *label_selector, *field_selector; /* optional; not URL-escaped */
    bool allow_stale; /* list from the server's watch cache, which is much faster but can lag */
} KubeQuery;

/* Records are borrowed; take a reference to retain one. */
typedef struct {
    void (*on_item)(void *data, const void *record);
    KubeResponseCallback *on_complete; /* runs once; after a failure, the delivered items are incomplete */
    void *data;
    /* The remaining fields are for informers. */
    bool for_cache; /* see object_type_decode_record */
    /* Replaces `on_item` for an object that cannot be decoded. A warning is logged whether or not this is set. */
    void (*on_decode_error)(void *data, const char *namespace, const char *name);
} PagerHandler;

typedef struct Pager Pager;

/* Copies `query` and `handler`. The pager frees itself after `on_complete`. */
Pager *pager_start(KubeClient *client, const KubeQuery *query, const PagerHandler *handler);

/* Valid only before `on_complete`, which is then not called. */
void pager_cancel(Pager *pager);

/* Returns the selectors as a URL query that is empty or ends with "&". The caller appends to it and frees it. */
GString *kube_query_format_selectors(const KubeQuery *query);
