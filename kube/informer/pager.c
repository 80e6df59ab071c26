#include "kube/informer/pager.h"

#include "kube/client/response.h"
#include "kube/client/stream_internal.h"
#include "kube/informer/object_type.h"

enum { PAGE_SIZE = 500, MAX_THROTTLE_RETRIES = 5 };

/* Reference-counted, because `on_item` may cancel the pager. */
struct Pager {
    KubeClient *client;
    const KubeResource *resource;
    char *namespace;
    GString *selectors;
    bool allow_stale;
    PagerHandler handler;

    KubeCall *call;       /* NULL after completion or cancellation */
    char *continue_token; /* of the current page; NULL for the first page */
    PageReader page_reader;
    WireFormat format;
    int throttle_retry_count;
};

static void append_parameter(GString *query, const char *prefix, const char *value)
{
    if (value)
        g_string_append_c(g_string_append_uri_escaped(g_string_append(query, prefix), value, NULL, false), '&');
}

GString *kube_query_format_selectors(const KubeQuery *query)
{
    GString *text = g_string_new(NULL);
    append_parameter(text, "labelSelector=", query->label_selector);
    append_parameter(text, "fieldSelector=", query->field_selector);
    return text;
}

static void pager_clear(void *data)
{
    Pager *pager = data;
    g_free(pager->namespace);
    g_string_free(pager->selectors, true);
    g_free(pager->continue_token);
    page_reader_clear(&pager->page_reader);
}

void pager_cancel(Pager *pager)
{
    kube_call_cancel(g_steal_pointer(&pager->call));
    g_rc_box_release_full(pager, pager_clear);
}

static void complete_list(Pager *pager, const KubeResponse *response)
{
    pager->handler.on_complete(pager->handler.data, response);
    g_rc_box_release_full(pager, pager_clear);
}

static void fail_malformed_list(Pager *pager)
{
    g_autofree char *message = g_strdup_printf("the list of %s is malformed (for example, a proxy's login page) or "
                                               "contains an object larger than " WIRE_MAX_SIZE_TEXT,
                                               pager->resource->plural);
    KubeResponse response = response_from_client_error(message);
    complete_list(pager, &response);
}

static void deliver_item(const Pager *pager, WireObject object)
{
    void *record = object_type_decode_record(pager->resource, pager->handler.for_cache, object);
    if (record) {
        pager->handler.on_item(pager->handler.data, record);
        object_type_get(pager->resource)->unref(record);
        return;
    }
    g_auto(ObjectKey) key = object_key_read(object);
    if (key.name && pager->handler.on_decode_error)
        pager->handler.on_decode_error(pager->handler.data, key.namespace, key.name);
}

static void on_page_data(void *data, WireFormat format, Bytes *input)
{
    Pager *pager = g_rc_box_acquire(data);
    pager->format = format;
    WireObject object;
    WireResult result = WIRE_INCOMPLETE;
    while (pager->call && (result = wire_read_item(&pager->page_reader, format, input, &object)) == WIRE_FOUND)
        deliver_item(pager, object);
    if (result == WIRE_MALFORMED) {
        kube_call_cancel(g_steal_pointer(&pager->call));
        fail_malformed_list(pager);
    }
    g_rc_box_release_full(pager, pager_clear);
}

/* Listing a served resource never returns 404, and the server's message is only "page not found". */
static char *format_not_found_message(const KubeResource *resource)
{
    bool is_custom_resource = g_str_equal(resource->prefix, KUBE_EDS.prefix);
    return g_strdup_printf("the server does not serve %s: %s", resource->plural,
                           is_custom_resource ? "install the CRDs"
                                              : "check that the server URL points to a Kubernetes API server");
}

static void request_page(Pager *pager);

static void handle_page_response(void *data, const KubeResponse *response)
{
    Pager *pager = data;
    pager->call = NULL;
    if (response->retry_after && pager->throttle_retry_count++ < MAX_THROTTLE_RETRIES) {
        request_page(pager); /* the client delays it until Retry-After expires */
        return;
    }
    pager->throttle_retry_count = 0;
    KubeResponse result = *response;
    g_autofree char *not_found_message = response->code == 404 ? format_not_found_message(pager->resource) : NULL;
    result.message = not_found_message ?: response->message;
    g_clear_pointer(&pager->continue_token, g_free);
    if (kube_response_is_success(response) &&
        !page_reader_get_metadata(&pager->page_reader, pager->format, &result.resource_version, &pager->continue_token))
        fail_malformed_list(pager);
    else if (pager->continue_token)
        request_page(pager);
    else
        complete_list(pager, &result);
}

/* A list without resourceVersion is a consistent read. */
static void request_page(Pager *pager)
{
    g_autoptr(GString) query = g_string_new(pager->selectors->str);
    append_parameter(query, "continue=", pager->continue_token);
    append_parameter(query, "resourceVersion=", pager->allow_stale && !pager->continue_token ? "0" : NULL);
    g_string_append_printf(query, "limit=%d", PAGE_SIZE);
    page_reader_clear(&pager->page_reader);
    KubeRequest request = {.resource = pager->resource, .namespace = pager->namespace, .query = query->str};
    KubeCallOptions options = {.accept = object_type_get(pager->resource)->accept,
                               .on_data = on_page_data,
                               .on_complete = handle_page_response,
                               .data = pager};
    pager->call = kube_client_start_call(pager->client, &request, &options);
}

Pager *pager_start(KubeClient *client, const KubeQuery *query, const PagerHandler *handler)
{
    Pager *pager = g_rc_box_new(Pager);
    *pager = (Pager){.client = client,
                     .resource = query->resource,
                     .namespace = g_strdup(query->namespace),
                     .selectors = kube_query_format_selectors(query),
                     .allow_stale = query->allow_stale,
                     .handler = *handler};
    request_page(pager);
    return pager;
}
