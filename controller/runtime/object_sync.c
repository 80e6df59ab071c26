#include "controller/runtime/object_sync.h"

#include "controller/log.h"
#include "controller/runtime/workqueue.h"
#include "model/pending_request.h"

/* Far below the client's limit, to leave request capacity for pod writes. */
enum { MAX_CONCURRENT_WRITES = 4 };
enum { MIN_REVERTED_WRITES_TO_WARN = 2 };

struct ObjectSync {
    KubeClient *client;
    const KubeResource *resource;
    ObjectSyncHandler handler;
    Informer *informer;
    WorkQueue *queue;
    GHashTable *items; /* "namespace/name" -> SyncItem */
    int in_flight_count;
};

struct SyncItem {
    ObjectSync *sync; /* NULL if it was destroyed while `request` was in flight */
    char *key, *namespace, *name;
    WorkItem work_item;
    PendingRequest request;
    KubeVerb verb; /* of `request` */
    unsigned successful_write_count;
};

char *format_namespaced_name(const char *namespace, const char *name)
{
    return g_strconcat(namespace, "/", name, NULL);
}

static void free_item(SyncItem *item)
{
    pending_request_reset(&item->request);
    g_free(item->key);
    g_free(item->namespace);
    g_free(item->name);
    g_free(item);
}

/* An item with a request in flight is freed by handle_write_response. */
static void release_item(void *data)
{
    SyncItem *item = data;
    work_item_remove(&item->work_item);
    item->sync = NULL;
    if (!pending_request_is_in_flight(&item->request))
        free_item(item);
}

static bool has_capacity(void *data)
{
    const ObjectSync *sync = data;
    return sync->in_flight_count < MAX_CONCURRENT_WRITES && informer_has_synced(sync->informer) &&
           (!sync->handler.is_ready || sync->handler.is_ready(sync->handler.data));
}

static void process_item(void *data)
{
    SyncItem *item = data;
    ObjectSync *sync = item->sync;
    if (!has_capacity(sync)) {
        work_item_enqueue_on_capacity(&item->work_item);
        return;
    }
    sync->handler.sync_object(sync->handler.data, item, item->namespace, item->name);
    if (!pending_request_is_in_flight(&item->request))
        g_hash_table_remove(sync->items, item->key);
}

static void handle_write_response(void *data, const KubeResponse *response)
{
    SyncItem *item = data;
    ObjectSync *sync = item->sync;
    if (!sync) {
        free_item(item);
        return;
    }
    if (!kube_response_is_success(response))
        log_message(response->code == 409 ? LOG_DEBUG : LOG_WARN, "Cannot write object; retrying", "resource",
                    sync->resource->plural, "object", item->key, "error", response->message);
    else if (sync->handler.on_write)
        sync->handler.on_write(sync->handler.data, item->verb, item->namespace, item->name);

    item->successful_write_count += kube_response_is_success(response);

    /* A successful write extends the backoff too. Only a sync that needs no write resets it. */
    Time now = g_get_monotonic_time();
    pending_request_record_failure(&item->request, NULL, now);
    work_item_enqueue_after(&item->work_item, item->request.backoff.retry_at - now);
    sync->in_flight_count--;
    object_sync_resume(sync);
}

void sync_item_send_write(SyncItem *item, KubeVerb verb, const char *subresource, const json_t *body, const char *field)
{
    if (item->successful_write_count >= MIN_REVERTED_WRITES_TO_WARN)
        log_message(LOG_WARN, "The object does not keep a written value; check webhooks and other controllers",
                    "resource", item->sync->resource->plural, "object", item->key, "field", field);
    KubeRequest request = {
        .verb = verb,
        .resource = item->sync->resource,
        .namespace = item->namespace,
        .name = verb == KUBE_POST ? NULL : item->name,
        .subresource = subresource,
        .body = body,
        .metadata_only = true,
    };
    item->verb = verb;
    item->request.request_id = 1; /* an item has at most one request in flight */
    item->sync->in_flight_count++;
    kube_client_send(item->sync->client, &request, handle_write_response, item);
}

void object_sync_enqueue(ObjectSync *sync, const char *namespace, const char *name)
{
    g_autofree char *key = format_namespaced_name(namespace, name);
    if (g_hash_table_contains(sync->items, key))
        return;
    SyncItem *item = g_new(SyncItem, 1);
    *item = (SyncItem){sync, g_steal_pointer(&key), g_strdup(namespace), g_strdup(name)};
    g_hash_table_insert(sync->items, item->key, item);
    work_item_init(&item->work_item, sync->queue, process_item, item);
    work_item_enqueue_on_capacity(&item->work_item);
}

void object_sync_resume(ObjectSync *sync)
{
    work_queue_notify_capacity(sync->queue);
}

static void handle_change(void *data, const void *before, const void *after)
{
    const ObjectSync *sync = data;
    sync->handler.on_change(sync->handler.data, before, after);
}

static void handle_sync(void *data, const KubeResponse *failure)
{
    ObjectSync *sync = data;
    sync->handler.on_sync(sync->handler.data, failure);
    object_sync_resume(sync);
}

ObjectSync *object_sync_create(const Services *services, const KubeQuery *query, const ObjectSyncHandler *handler)
{
    ObjectSync *sync = g_new(ObjectSync, 1);
    *sync = (ObjectSync){
        .client = services->client,
        .resource = query->resource,
        .handler = *handler,
        .informer = informer_create(services->client, query, &(InformerHandler){handle_change, handle_sync, sync}),
        .queue = work_queue_create(services->loop, has_capacity, sync),
        .items = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, release_item),
    };
    work_queue_set_time_slice(sync->queue, TENANT_TIME_SLICE);
    return sync;
}

void object_sync_destroy(ObjectSync *sync)
{
    informer_destroy(sync->informer);
    g_hash_table_unref(sync->items);
    work_queue_destroy(sync->queue);
    g_free(sync);
}

const Informer *object_sync_get_informer(const ObjectSync *sync)
{
    return sync->informer;
}
