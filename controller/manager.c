/* Routes each informer event to the reconcilers that it affects. */
#include "controller/manager.h"

#include "controller/log.h"
#include "controller/resources/reconciler.h"
#include "model/api_constants.h"
#include "model/object_meta.h"

enum { MAX_INLINE_SELECTION_COST = 20 * 1000 }; /* about 10 ms */

struct Manager {
    ReconcilerEnvironment environment;
    Informer *nodes;
    GPtrArray *namespaces;   /* WatchedNamespace */
    GHashTable *reconcilers; /* a set of Reconciler, keyed by namespace and name */
};

typedef struct {
    Manager *manager;
    NamespaceInformers informers;
} WatchedNamespace;

#define for_each_reconciler(manager, iterator, reconciler)            \
    for (g_hash_table_iter_init(&(iterator), (manager)->reconcilers); \
         g_hash_table_iter_next(&(iterator), (void **)&(reconciler), NULL);)

static unsigned hash_reconciler(const void *reconciler)
{
    const RolloutHandle *eds = &((const Reconciler *)reconciler)->eds;
    return g_direct_hash(eds->namespace) * 31 + g_direct_hash(eds->name);
}

static gboolean are_reconcilers_equal(const void *a, const void *b)
{
    const RolloutHandle *eds_a = &((const Reconciler *)a)->eds;
    const RolloutHandle *eds_b = &((const Reconciler *)b)->eds;
    return eds_a->namespace == eds_b->namespace && eds_a->name == eds_b->name;
}

static Reconciler *find_reconciler_by_atoms(const Manager *manager, Atom namespace, Atom name)
{
    return g_hash_table_lookup(manager->reconcilers, &(Reconciler){.eds = {namespace, name}});
}

static Reconciler *find_reconciler(const Manager *manager, const char *namespace, const char *name)
{
    g_auto(Atom) namespace_atom = atom_new(namespace);
    g_auto(Atom) name_atom = atom_new(name);
    return find_reconciler_by_atoms(manager, namespace_atom, name_atom);
}

static const NamespaceInformers *get_informers(const Manager *manager, unsigned index)
{
    return &((const WatchedNamespace *)manager->namespaces->pdata[index])->informers;
}

static void handle_node_change(void *data, const void *before, const void *after)
{
    Manager *manager = data;
    for (unsigned i = 0; i < manager->namespaces->len; i++)
        setting_controller_handle_node_change(get_informers(manager, i)->settings, before, after);
    GHashTableIter iterator;
    Reconciler *reconciler;
    for_each_reconciler (manager, iterator, reconciler) {
        if (after)
            rollout_put_node(reconciler->eds.rollout, after);
        else
            rollout_remove_node(reconciler->eds.rollout, before);
        reconciler_enqueue(reconciler);
    }
}

static void handle_pod_change(void *data, const void *before, const void *after)
{
    const Manager *manager = ((WatchedNamespace *)data)->manager;
    const Pod *old_pod = before;
    const Pod *new_pod = after;
    Reconciler *previous = old_pod ? find_reconciler_by_atoms(manager, old_pod->namespace, old_pod->eds_name) : NULL;
    Reconciler *current = new_pod ? find_reconciler_by_atoms(manager, new_pod->namespace, new_pod->eds_name) : NULL;
    if (previous && (previous != current || old_pod->node != new_pod->node)) {
        rollout_remove_pod(previous->eds.rollout, old_pod);
        reconciler_enqueue(previous);
    }
    if (current) {
        rollout_put_pod(current->eds.rollout, new_pod);
        reconciler_enqueue(current);
    }
}

static void handle_ers_change(void *data, const void *before, const void *after)
{
    const Manager *manager = ((WatchedNamespace *)data)->manager;
    Reconciler *previous =
        find_reconciler(manager, object_get_namespace(before), object_get_label(before, LABEL_EDS_NAME));
    Reconciler *current =
        find_reconciler(manager, object_get_namespace(after), object_get_label(after, LABEL_EDS_NAME));
    if (previous && previous != current) {
        rollout_remove_ers(previous->eds.rollout, before);
        reconciler_enqueue(previous);
    }
    if (current) {
        rollout_put_ers(current->eds.rollout, (json_t *)after);
        reconciler_enqueue(current);
    }
}

static void handle_eds_change(void *data, const void *before, const void *after)
{
    WatchedNamespace *watched = data;
    Manager *manager = watched->manager;
    Reconciler *reconciler = find_reconciler(manager, object_get_namespace(before), object_get_name(before));
    if (!reconciler) {
        g_hash_table_add(manager->reconcilers,
                         reconciler_create(&manager->environment, &watched->informers, (json_t *)after));
    } else if (after) {
        reconciler_put_eds(reconciler, (json_t *)after);
    } else {
        pod_template_controller_remove_eds(watched->informers.pod_templates, before);
        g_hash_table_remove(manager->reconcilers, reconciler);
    }
}

static void handle_settings_change(void *data, const char *namespace, const char *eds_name)
{
    Reconciler *reconciler = find_reconciler(((WatchedNamespace *)data)->manager, namespace, eds_name);
    if (reconciler)
        reconciler_update_settings(reconciler);
}

static void handle_sync(Manager *manager, const KubeResponse *failure)
{
    if (failure)
        log_message(LOG_WARN, "Cannot list or watch; retrying", "error", failure->message);
    GHashTableIter iterator;
    Reconciler *reconciler;
    for_each_reconciler (manager, iterator, reconciler)
        reconciler_enqueue(reconciler);
}

static void handle_node_sync(void *data, const KubeResponse *failure)
{
    Manager *manager = data;
    for (unsigned i = 0; !failure && i < manager->namespaces->len; i++)
        setting_controller_handle_node_sync(get_informers(manager, i)->settings);
    handle_sync(manager, failure);
}

static void handle_namespace_sync(void *data, const KubeResponse *failure)
{
    handle_sync(((WatchedNamespace *)data)->manager, failure);
}

/* A NULL `namespace` means all namespaces. */
static void watch_namespace(Manager *manager, const char *namespace)
{
    const Services *services = &manager->environment.services;
    WatchedNamespace *watched = g_new(WatchedNamespace, 1);
    watched->manager = manager;
    watched->informers = (NamespaceInformers){
        .nodes = manager->nodes,
        .eds = informer_create(services->client, &(KubeQuery){&KUBE_EDS, namespace},
                               &(InformerHandler){handle_eds_change, handle_namespace_sync, watched}),
        .ers = informer_create(services->client, &(KubeQuery){&KUBE_ERS, namespace, LABEL_EDS_NAME},
                               &(InformerHandler){handle_ers_change, handle_namespace_sync, watched}),
        .pods = informer_create(services->client, &(KubeQuery){&KUBE_PODS, namespace, LABEL_EDS_NAME},
                                &(InformerHandler){handle_pod_change, handle_namespace_sync, watched}),
        .settings =
            setting_controller_create(services, namespace, manager->nodes,
                                      &(SettingHandler){handle_settings_change, handle_namespace_sync, watched}),
        .pod_templates = pod_template_controller_create(services, namespace),
    };
    g_ptr_array_add(manager->namespaces, watched);
}

static void destroy_watched_namespace(void *data)
{
    WatchedNamespace *watched = data;
    informer_destroy(watched->informers.eds);
    informer_destroy(watched->informers.ers);
    informer_destroy(watched->informers.pods);
    setting_controller_destroy(watched->informers.settings);
    pod_template_controller_destroy(watched->informers.pod_templates);
    g_free(watched);
}

static bool authorize_gate(void *data, const char *namespace, const Gate *gate, GError **err)
{
    const Services *services = data;
    return provider_client_authorize_gate(services->provider_client, namespace, gate, err);
}

static void record_event(void *data, const json_t *eds, bool is_warning, const char *reason, const char *message)
{
    const Services *services = data;
    log_message(is_warning ? LOG_WARN : LOG_INFO, message, "namespace", object_get_namespace(eds), "eds",
                object_get_name(eds), "reason", reason);
    event_recorder_record(services->event_recorder, eds,
                          &(EventDetails){EVENT_SOURCE_EDS, reason, message, is_warning});
}

static bool has_request_capacity(void *client)
{
    return kube_client_get_available_request_count(client) > 0;
}

static void handle_capacity_available(void *queue)
{
    work_queue_notify_capacity(queue);
}

Manager *manager_create(const Services *services, const ManagerConfig *config)
{
    Manager *manager = g_new(Manager, 1);
    manager->environment = (ReconcilerEnvironment){
        .services = *services,
        .rollout_config = {.binding = config->binding,
                           .validation_mode = config->validation_mode,
                           .revert_failed_template = config->revert_failed_template,
                           .max_inline_selection_cost = MAX_INLINE_SELECTION_COST,
                           .authorize_gate = authorize_gate,
                           .record_event = record_event,
                           .data = &manager->environment.services},
        .queue = work_queue_create(services->loop, has_request_capacity, services->client),
        .affinity_lister = affinity_lister_create(services->loop, services->client, config->namespaces),
    };
    work_queue_set_time_slice(manager->environment.queue, TENANT_TIME_SLICE);
    kube_client_set_capacity_callback(services->client, handle_capacity_available, manager->environment.queue);
    manager->reconcilers =
        g_hash_table_new_full(hash_reconciler, are_reconcilers_equal, (GDestroyNotify)reconciler_destroy, NULL);
    manager->nodes = informer_create(services->client, &(KubeQuery){&KUBE_NODES},
                                     &(InformerHandler){handle_node_change, handle_node_sync, manager});
    manager->namespaces = g_ptr_array_new_with_free_func(destroy_watched_namespace);
    if (!config->namespaces)
        watch_namespace(manager, NULL);
    for (char **name = config->namespaces; name && *name; name++)
        watch_namespace(manager, *name);
    return manager;
}

void manager_destroy(Manager *manager)
{
    g_hash_table_unref(manager->reconcilers);
    g_ptr_array_unref(manager->namespaces);
    informer_destroy(manager->nodes);
    affinity_lister_destroy(manager->environment.affinity_lister);
    kube_client_set_capacity_callback(manager->environment.services.client, NULL, NULL);
    work_queue_destroy(manager->environment.queue);
    g_free(manager);
}

ControllerStats manager_get_stats(const Manager *manager)
{
    ControllerStats stats = manager->environment.stats;
    stats.queue_depth = work_queue_get_depth(manager->environment.queue);
    stats.has_synced = true;
    for (unsigned i = 0; i < manager->namespaces->len; i++) {
        const NamespaceInformers *informers = get_informers(manager, i);
        stats.has_synced &=
            namespace_informers_have_synced(informers) && setting_controller_has_synced(informers->settings);
    }
    return stats;
}

void manager_for_each_rollout(const Manager *manager, RolloutVisitor *visit, void *data)
{
    GHashTableIter iterator;
    Reconciler *reconciler;
    for_each_reconciler (manager, iterator, reconciler) {
        const Rollout *rollout = reconciler->eds.rollout;
        json_auto_t *replica_sets = rollout_list_replica_sets(rollout);
        visit(data, rollout_get_eds(rollout), replica_sets, rollout_is_budget_exhausted(rollout));
    }
}
