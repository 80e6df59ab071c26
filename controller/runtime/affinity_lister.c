#include "controller/runtime/affinity_lister.h"

#include "controller/runtime/workqueue.h"
#include "kube/informer/pager.h"

struct AffinityLister {
    KubeClient *client;
    GStrv namespaces;
    WorkQueue *queue;
    GSList *listings;
};

/* The list requests for one AffinityQuery. */
typedef struct {
    AffinityLister *lister;
    WorkItem start_item;
    GArray *queries; /* KubeQuery; executed and removed from last to first */
    Pager *pager;    /* NULL until the listing has started */
    AffinitySnapshot *snapshot;
    bool (*is_request_current)(void *data);
    AffinityCallback *on_complete;
    void *data;
} Listing;

static const KubeQuery *get_current_query(const Listing *listing)
{
    return &g_array_index(listing->queries, KubeQuery, listing->queries->len - 1);
}

static void complete_listing(Listing *listing, const KubeResponse *response)
{
    listing->lister->listings = g_slist_remove(listing->lister->listings, listing);
    if (!kube_response_is_success(response))
        g_clear_pointer(&listing->snapshot, affinity_snapshot_free);
    listing->on_complete(listing->data, response, listing->snapshot);
    g_array_unref(listing->queries);
    g_free(listing);
}

static void cancel_listing(Listing *listing)
{
    work_item_remove(&listing->start_item);
    g_clear_pointer(&listing->pager, pager_cancel);
    complete_listing(listing, &(KubeResponse){.reason = "Stopped", .message = "the request was cancelled"});
}

static void add_to_snapshot(void *data, const void *record)
{
    Listing *listing = data;
    if (get_current_query(listing)->resource == &KUBE_PODS)
        affinity_snapshot_add_pod(listing->snapshot, record);
    else
        affinity_snapshot_add_namespace(listing->snapshot, record);
}

static void start_next_query(Listing *listing);

static void handle_list_response(void *data, const KubeResponse *response)
{
    Listing *listing = data;
    g_array_set_size(listing->queries, listing->queries->len - 1);
    if (kube_response_is_success(response))
        start_next_query(listing);
    else
        complete_listing(listing, response);
}

static void start_next_query(Listing *listing)
{
    if (listing->queries->len == 0)
        complete_listing(listing, &(KubeResponse){.code = 200});
    else
        listing->pager = pager_start(listing->lister->client, get_current_query(listing),
                                     &(PagerHandler){add_to_snapshot, handle_list_response, listing});
}

static void start_listing(void *data)
{
    Listing *listing = data;
    for (const GSList *link = listing->lister->listings; link;) {
        Listing *other = link->data;
        link = link->next;
        if (other != listing && !other->is_request_current(other->data))
            cancel_listing(other);
    }
    start_next_query(listing);
}

static void add_query(GArray *queries, const KubeResource *resource, const char *namespace, const char *selector)
{
    KubeQuery query = {resource, namespace, selector};
    g_array_append_val(queries, query);
}

static GArray *build_queries(const AffinityLister *lister, const AffinityQuery *affinity_query)
{
    GArray *queries = g_array_new(FALSE, FALSE, sizeof(KubeQuery));
    if (affinity_query->needs_namespaces)
        add_query(queries, &KUBE_NAMESPACES, NULL, NULL);
    for (unsigned i = 0; i < affinity_query->pod_queries->len; i++) {
        const PodQuery *query = affinity_query->pod_queries->pdata[i];
        if (!lister->namespaces)
            add_query(queries, &KUBE_PODS, query->namespace, query->label_selector);
        for (char **watched = lister->namespaces; watched && *watched; watched++)
            if (!query->namespace || g_str_equal(query->namespace, *watched))
                add_query(queries, &KUBE_PODS, *watched, query->label_selector);
    }
    return queries;
}

void affinity_lister_start(AffinityLister *lister, const AffinityQuery *query, bool (*is_request_current)(void *data),
                           AffinityCallback *on_complete, void *data)
{
    Listing *listing = g_new(Listing, 1);
    *listing = (Listing){.lister = lister,
                         .queries = build_queries(lister, query),
                         .snapshot = affinity_snapshot_new(),
                         .is_request_current = is_request_current,
                         .on_complete = on_complete,
                         .data = data};
    lister->listings = g_slist_prepend(lister->listings, listing);
    work_item_init(&listing->start_item, lister->queue, start_listing, listing);
    work_item_enqueue(&listing->start_item);
}

AffinityLister *affinity_lister_create(uv_loop_t *loop, KubeClient *client, GStrv namespaces)
{
    AffinityLister *lister = g_new(AffinityLister, 1);
    *lister = (AffinityLister){client, namespaces, work_queue_create(loop, NULL, NULL)};
    return lister;
}

void affinity_lister_destroy(AffinityLister *lister)
{
    while (lister->listings)
        cancel_listing(lister->listings->data);
    work_queue_destroy(lister->queue);
    g_free(lister);
}
