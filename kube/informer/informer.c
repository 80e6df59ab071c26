/* State transitions:
 *
 *   LISTING                   list succeeds                  -> WATCHING
 *   LISTING                   list fails                     -> BACKOFF_BEFORE_LIST
 *   WATCHING, RESUMING_WATCH  watch reaches its timeout      -> same state, with a new watch
 *   WATCHING, RESUMING_WATCH  watch fails and can resume     -> BACKOFF_BEFORE_WATCH
 *   WATCHING, RESUMING_WATCH  watch fails and cannot resume  -> BACKOFF_BEFORE_LIST
 *   RESUMING_WATCH            timer: backlog is processed    -> WATCHING
 *   BACKOFF_BEFORE_WATCH      timer: backoff expires         -> RESUMING_WATCH
 *   BACKOFF_BEFORE_LIST       timer: backoff expires         -> LISTING
 */
#include "kube/informer/informer.h"

#include "kube/client/response.h"
#include "kube/client/stream_internal.h"
#include "kube/informer/store.h"
#include "kube/transport/connection_health.h"
#include "model/backoff.h"

#include <inttypes.h>
#include <malloc.h>

/* A watch resets the backoff if it stays open this long. The longer duration applies to a watch that the informer
 * aborts, because that usually causes a relist. */
#define MIN_HEALTHY_WATCH_DURATION SECOND
#define MIN_HEALTHY_ABORTED_WATCH_DURATION (30 * SECOND)

/* The server does not mark the end of a resumed watch's backlog. It counts as processed after BACKLOG_IDLE_TIMEOUT
 * without data, or at most MAX_BACKLOG_DURATION after the watch opened. */
#define BACKLOG_IDLE_TIMEOUT (100 * MILLISECOND)
#define MAX_BACKLOG_DURATION (500 * MILLISECOND)

typedef enum {
    INFORMER_LISTING,
    INFORMER_WATCHING, /* the only state in which the informer is synced */
    INFORMER_RESUMING_WATCH,
    INFORMER_BACKOFF_BEFORE_LIST,
    INFORMER_BACKOFF_BEFORE_WATCH,
} InformerState;

struct Informer {
    KubeClient *client;
    KubeQuery query;
    InformerHandler handler;
    Store store;
    uint64_t resource_version;

    InformerState state;
    uv_timer_t timer;
    Pager *pager;    /* set in LISTING */
    KubeCall *watch; /* set in WATCHING and RESUMING_WATCH */
    WatchReader watch_reader;
    Time watch_opened_at; /* when the response headers arrived, or 0 */

    Backoff backoff;
    bool last_failure_had_no_response;
};

static void on_timer(uv_timer_t *timer);
static void start_watch(Informer *informer);

static Time get_loop_time(const Informer *informer)
{
    return (Time)uv_now(informer->timer.loop) * MILLISECOND;
}

static void mark_synced(Informer *informer)
{
    informer->state = INFORMER_WATCHING;
    informer->handler.on_sync(informer->handler.data, NULL);
}

/* Enters `backoff_state` and reports `failure`. `retry_immediately` applies only to the first consecutive failure. */
static void schedule_retry(Informer *informer, InformerState backoff_state, const KubeResponse *failure,
                           bool retry_immediately)
{
    /* The first response after an outage resets the backoff, even if it is an error. */
    if (informer->last_failure_had_no_response && failure->code != 0)
        informer->backoff = (Backoff){0};
    informer->last_failure_had_no_response = failure->code == 0;
    Time now = get_loop_time(informer);
    if (retry_immediately && informer->backoff.retry_at == 0)
        informer->backoff.retry_at = now;
    else
        backoff_record_failure(&informer->backoff, now);
    Duration delay = MAX(informer->backoff.retry_at - now, failure->retry_after);
    uv_timer_start(&informer->timer, on_timer, (uint64_t)(delay / MILLISECOND), 0);
    informer->state = backoff_state;
    informer->handler.on_sync(informer->handler.data, failure);
}

/* Returns whether the watch was open for at least `min_healthy_duration`, and if so resets the backoff. */
static bool reset_watch(Informer *informer, Duration min_healthy_duration)
{
    bool healthy =
        informer->watch_opened_at && get_loop_time(informer) - informer->watch_opened_at >= min_healthy_duration;
    informer->watch = NULL;
    informer->watch_opened_at = 0;
    informer->watch_reader = (WatchReader){0};
    if (healthy)
        informer->backoff = (Backoff){0};
    kube_client_count_watch_restart(informer->client);
    return healthy;
}

static void handle_watch_response(void *data, const KubeResponse *response)
{
    Informer *informer = data;
    bool opened = informer->watch_opened_at != 0;
    bool healthy = reset_watch(informer, MIN_HEALTHY_WATCH_DURATION);
    if (kube_response_is_success(response) && healthy) {
        start_watch(informer);
        return;
    }
    /* An unavailable server may have been restored from a backup. A watch from a resourceVersion that it has not
     * reached would stay open without delivering events. */
    bool must_relist =
        response->timed_out || (!opened && (response->code == 0 || response->code == 410 || response->code >= 500));
    KubeResponse closed_early = response_from_client_error("the server closed the watch within 1s of opening it");
    schedule_retry(informer, must_relist ? INFORMER_BACKOFF_BEFORE_LIST : INFORMER_BACKOFF_BEFORE_WATCH,
                   kube_response_is_success(response) ? &closed_early : response, healthy || response->code == 410);
}

/* Relists, except after HTTP 429, because another watch from the same resourceVersion would fail in the same way. */
static void abort_watch(Informer *informer, const KubeResponse *failure)
{
    kube_call_cancel(informer->watch);
    reset_watch(informer, MIN_HEALTHY_ABORTED_WATCH_DURATION);
    schedule_retry(informer, failure->code == 429 ? INFORMER_BACKOFF_BEFORE_WATCH : INFORMER_BACKOFF_BEFORE_LIST,
                   failure, failure->code == 410);
}

static void apply_event(Informer *informer, const WatchEvent *event)
{
    g_auto(ObjectKey) key = object_key_read(event->object);
    if (event->type == EVENT_ADDED || event->type == EVENT_MODIFIED) {
        void *record = object_type_decode_record(informer->query.resource, true, event->object);
        if (record) {
            store_put(&informer->store, record);
            informer->store.type->unref(record);
        }
    } else if (event->type == EVENT_DELETED && key.name) {
        store_remove(&informer->store, key.namespace, key.name);
    }
    informer->resource_version = MAX(informer->resource_version, key.resource_version);
}

static void on_watch_data(void *data, WireFormat format, Bytes *input)
{
    Informer *informer = data;
    if (!informer->watch_opened_at)
        informer->watch_opened_at = get_loop_time(informer);
    WatchEvent event;
    WireResult result;
    while ((result = wire_read_event(&informer->watch_reader, format, input, &event)) == WIRE_FOUND &&
           event.type != EVENT_ERROR)
        apply_event(informer, &event);
    if (result == WIRE_FOUND) {
        g_auto(OwnedResponse) status = response_from_status(event.object, 0, kube_call_get_token(informer->watch));
        abort_watch(informer, &status.base);
    } else if (result == WIRE_MALFORMED) {
        KubeResponse malformed =
            response_from_client_error("a watch frame is malformed or larger than " WIRE_MAX_SIZE_TEXT);
        abort_watch(informer, &malformed);
    } else if (informer->state == INFORMER_RESUMING_WATCH &&
               get_loop_time(informer) + BACKLOG_IDLE_TIMEOUT <= informer->watch_opened_at + MAX_BACKLOG_DURATION) {
        uv_timer_start(&informer->timer, on_timer, BACKLOG_IDLE_TIMEOUT / MILLISECOND, 0);
    }
}

static void start_watch(Informer *informer)
{
    Duration server_timeout = kube_client_allocate_watch_timeout(informer->client);
    g_autoptr(GString) query = kube_query_format_selectors(&informer->query);
    g_string_append_printf(query, "watch=true&allowWatchBookmarks=true&resourceVersion=%" PRIu64 "&timeoutSeconds=%d",
                           informer->resource_version, (int)(server_timeout / SECOND));
    KubeRequest request = {.resource = informer->query.resource,
                           .namespace = informer->query.namespace,
                           .query = query->str,
                           .timeout = server_timeout + SERVER_QUEUE_TIMEOUT};
    KubeCallOptions options = {.accept = informer->store.type->accept,
                               .streaming = true,
                               .on_data = on_watch_data,
                               .on_complete = handle_watch_response,
                               .data = informer};
    informer->watch = kube_client_start_call(informer->client, &request, &options);
}

static void on_list_item(void *informer, const void *record)
{
    store_put(&((Informer *)informer)->store, record);
}

/* The object still exists, so its previous record must survive the relist. */
static void on_list_decode_error(void *informer, const char *namespace, const char *name)
{
    store_retain(&((Informer *)informer)->store, namespace, name);
}

static void handle_list_response(void *data, const KubeResponse *response)
{
    Informer *informer = data;
    informer->pager = NULL;
    if (!kube_response_is_success(response)) {
        schedule_retry(informer, INFORMER_BACKOFF_BEFORE_LIST, response, response->code == 410);
        return;
    }
    store_end_relist(&informer->store);
    informer->resource_version = response->resource_version;
    informer->last_failure_had_no_response = false;
    start_watch(informer);
    mark_synced(informer);
    malloc_trim(0);
}

static void start_list(Informer *informer)
{
    informer->state = INFORMER_LISTING;
    store_begin_relist(&informer->store);
    PagerHandler handler = {.on_item = on_list_item,
                            .on_complete = handle_list_response,
                            .data = informer,
                            .for_cache = true,
                            .on_decode_error = on_list_decode_error};
    informer->pager = pager_start(informer->client, &informer->query, &handler);
}

static void on_timer(uv_timer_t *timer)
{
    Informer *informer = timer->data;
    switch (informer->state) {
    case INFORMER_BACKOFF_BEFORE_LIST:
        start_list(informer);
        break;
    case INFORMER_BACKOFF_BEFORE_WATCH:
        informer->state = INFORMER_RESUMING_WATCH;
        start_watch(informer);
        break;
    case INFORMER_RESUMING_WATCH:
        mark_synced(informer);
        break;
    case INFORMER_LISTING:
    case INFORMER_WATCHING:
        g_assert_not_reached(); /* the timer is inactive in these states */
    }
}

Informer *informer_create(KubeClient *client, const KubeQuery *query, const InformerHandler *handler)
{
    Informer *informer = g_new(Informer, 1);
    *informer = (Informer){.client = client,
                           .query = {query->resource, g_strdup(query->namespace), g_strdup(query->label_selector),
                                     g_strdup(query->field_selector)},
                           .handler = *handler};
    store_init(&informer->store, object_type_get(query->resource), handler->on_change, handler->data);
    uv_timer_init(kube_client_get_loop(client), &informer->timer);
    informer->timer.data = informer;
    start_list(informer);
    return informer;
}

static void on_timer_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void informer_destroy(Informer *informer)
{
    if (!informer)
        return;
    g_clear_pointer(&informer->pager, pager_cancel);
    g_clear_pointer(&informer->watch, kube_call_cancel);
    store_clear(&informer->store);
    g_free((char *)informer->query.namespace);
    g_free((char *)informer->query.label_selector);
    g_free((char *)informer->query.field_selector);
    uv_close((uv_handle_t *)&informer->timer, on_timer_closed);
}

bool informer_has_synced(const Informer *informer)
{
    return informer->state == INFORMER_WATCHING;
}

uint64_t informer_get_resource_version(const Informer *informer)
{
    return informer->resource_version;
}

const void *informer_find(const Informer *informer, const char *namespace, const char *name)
{
    return store_find(&informer->store, namespace, name);
}

void informer_for_each(const Informer *informer, void (*visit)(void *data, const void *record), void *data)
{
    store_for_each(&informer->store, visit, data);
}
