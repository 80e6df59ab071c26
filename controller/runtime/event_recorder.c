#include "controller/runtime/event_recorder.h"

#include "controller/log.h"
#include "model/object_meta.h"

enum {
    MAX_MESSAGE_BYTES = 1024,
    MAX_NAME_PREFIX_LENGTH = 200,
    MAX_CACHED_EVENTS = 256, /* distinct Events, sent or unsent */
    RATE_LIMIT_BURST = 100,  /* per object; one more token is added every RATE_LIMIT_INTERVAL */
};
#define RATE_LIMIT_INTERVAL (10 * SECOND)

/* One Event object. It aggregates all occurrences with the same involvedObject, type, reason and message. */
typedef struct {
    char *key;
    json_t *event;
    bool exists_on_server; /* if true, the next write is a patch */
    bool is_dirty;         /* `event` has changes that have not been sent */
} CachedEvent;

struct EventRecorder {
    KubeClient *client;         /* NULL after event_recorder_stop */
    GQueue entries;             /* least recently recorded first */
    CachedEvent *in_flight;     /* at most one, to leave request capacity for pod writes */
    GHashTable *bucket_full_at; /* object UID -> monotonic Time at which its token bucket is full */
    Time last_name_timestamp;
};

static void send_next_event(EventRecorder *recorder);

static void free_cached_event(void *data)
{
    CachedEvent *entry = data;
    g_free(entry->key);
    json_decref(entry->event);
    g_free(entry);
}

EventRecorder *event_recorder_create(KubeClient *client)
{
    EventRecorder *recorder = g_new0(EventRecorder, 1);
    recorder->client = client;
    recorder->bucket_full_at = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return recorder;
}

void event_recorder_stop(EventRecorder *recorder)
{
    recorder->client = NULL;
}

void event_recorder_destroy(EventRecorder *recorder)
{
    g_queue_clear_full(&recorder->entries, free_cached_event);
    g_hash_table_unref(recorder->bucket_full_at);
    g_free(recorder);
}

static void handle_write_response(void *data, const KubeResponse *response)
{
    EventRecorder *recorder = data;
    CachedEvent *entry = g_steal_pointer(&recorder->in_flight);
    if (kube_response_is_success(response) || g_str_equal(response->reason, "AlreadyExists")) {
        entry->exists_on_server = true;
    } else if (entry->exists_on_server && response->code == 404) { /* the Event's TTL has expired */
        entry->exists_on_server = false;
        entry->is_dirty = true;
    } else if (recorder->client) {
        log_message(LOG_WARN, "Cannot write Event; dropping it", "reason", field_get_string(entry->event, "reason"),
                    "error", response->message);
    }
    send_next_event(recorder);
}

static void send_next_event(EventRecorder *recorder)
{
    GList *link = recorder->entries.head;
    while (link && !((CachedEvent *)link->data)->is_dirty)
        link = link->next;
    if (!link || recorder->in_flight || !recorder->client)
        return;
    CachedEvent *entry = recorder->in_flight = link->data;
    entry->is_dirty = false;
    KubeRequest request = {.verb = entry->exists_on_server ? KUBE_MERGE_PATCH : KUBE_POST,
                           .resource = &KUBE_EVENTS,
                           .namespace = object_get_namespace(entry->event),
                           .name = entry->exists_on_server ? object_get_name(entry->event) : NULL,
                           .body = entry->event,
                           .metadata_only = true};
    kube_client_send(recorder->client, &request, handle_write_response, recorder);
}

static gboolean has_elapsed(void *uid, void *time, void *now)
{
    return *(Time *)time <= *(Time *)now;
}

static bool acquire_rate_limit_token(EventRecorder *recorder, const char *uid)
{
    Time now = g_get_monotonic_time();
    g_hash_table_foreach_remove(recorder->bucket_full_at, has_elapsed, &now);
    Time *bucket_full_at = g_hash_table_lookup(recorder->bucket_full_at, uid);
    if (!bucket_full_at) {
        bucket_full_at = g_memdup2(&now, sizeof now);
        g_hash_table_insert(recorder->bucket_full_at, g_strdup(uid), bucket_full_at);
    }
    if (*bucket_full_at - now >= RATE_LIMIT_BURST * RATE_LIMIT_INTERVAL)
        return false;
    *bucket_full_at += RATE_LIMIT_INTERVAL;
    return true;
}

static char *truncate_message(const char *message)
{
    char *text = g_utf8_make_valid(message, -1);
    if (strlen(text) > MAX_MESSAGE_BYTES)
        *g_utf8_find_prev_char(text, text + MAX_MESSAGE_BYTES + 1) = '\0';
    return text;
}

/* Returns the object's name with a unique timestamp suffix. A long name is truncated after an alphanumeric
 * character, so that the result is a valid name. */
static char *generate_event_name(EventRecorder *recorder, const json_t *object)
{
    const char *name = object_get_name(object);
    int length = (int)strnlen(name, MAX_NAME_PREFIX_LENGTH);
    while (length > 1 && !g_ascii_isalnum(name[length - 1]))
        length--;
    Time now = g_get_real_time();
    recorder->last_name_timestamp = MAX(now, recorder->last_name_timestamp + 1);
    return g_strdup_printf("%.*s.%" G_GINT64_MODIFIER "x", length, name, recorder->last_name_timestamp * 1000);
}

static json_t *build_event(EventRecorder *recorder, const json_t *object, const EventDetails *details,
                           const char *message)
{
    g_autofree char *name = generate_event_name(recorder, object);
    json_t *involved_object =
        json_pack("{s:s*,s:s*,s:s,s:s,s:s}", "apiVersion", field_get_string(object, "apiVersion"), "kind",
                  field_get_string(object, "kind"), "namespace", object_get_namespace(object), "name",
                  object_get_name(object), "uid", object_get_uid(object));
    return json_pack("{s:s,s:s,s:{s:s,s:s},s:o,s:s,s:s,s:s,s:{s:s},s:s}", "apiVersion", "v1", "kind", "Event",
                     "metadata", "namespace", object_get_namespace(object), "name", name, "involvedObject",
                     involved_object, "type", details->is_warning ? "Warning" : "Normal", "reason", details->reason,
                     "message", message, "source", "component", details->source, "reportingComponent", details->source);
}

static void increment_event_count(json_t *event)
{
    g_autofree char *now = time_format(g_get_real_time());
    json_int_t count = json_integer_value(field_get(event, "count")) + 1;
    json_object_set_new(event, "count", json_integer(count));
    json_object_set_new(event, "lastTimestamp", json_string(now));
    if (count == 1)
        json_object_set_new(event, "firstTimestamp", json_string(now));
}

static int compare_key(const void *entry, const void *key)
{
    return strcmp(((const CachedEvent *)entry)->key, key);
}

void event_recorder_record(EventRecorder *recorder, const json_t *object, const EventDetails *details)
{
    if (!acquire_rate_limit_token(recorder, object_get_uid(object)))
        return;
    g_autofree char *message = truncate_message(details->message);
    g_autofree char *key =
        g_strdup_printf("%s %d %s\n%s", object_get_uid(object), details->is_warning, details->reason, message);
    GList *existing = g_queue_find_custom(&recorder->entries, key, compare_key);
    CachedEvent *entry = existing ? existing->data : g_new0(CachedEvent, 1);
    if (existing)
        g_queue_delete_link(&recorder->entries, existing);
    else
        *entry = (CachedEvent){.key = g_steal_pointer(&key), .event = build_event(recorder, object, details, message)};
    increment_event_count(entry->event);
    entry->is_dirty = true;
    g_queue_push_tail(&recorder->entries, entry);

    if (recorder->entries.length > MAX_CACHED_EVENTS) {
        bool is_oldest_in_flight = g_queue_peek_head(&recorder->entries) == recorder->in_flight;
        free_cached_event(g_queue_pop_nth(&recorder->entries, is_oldest_in_flight ? 1 : 0));
    }
    send_next_event(recorder);
}
