#include "controller/resources/setting_controller.h"

#include "controller/runtime/object_sync.h"
#include "controller/runtime/workqueue.h"
#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/spec/setting.h"
#include "strategy/spec/setting_index.h"

/* The Settings that reference one EDS. A change invalidates the results, which are recomputed on demand. */
typedef struct {
    SettingController *controller;
    char *key, *namespace, *eds_name;
    json_t *settings; /* name -> the fields of the Setting that validation reads */
    SettingValidator *validator;
    bool validator_is_current;                  /* false after a change to `settings` */
    json_t *results, *errors;                   /* from the validator; NULL after any change */
    json_t *notified_results, *notified_errors; /* their values at the last notification */
    WorkItem notify_item;                       /* coalesces a burst of changes into one notification */
} SettingGroup;

struct SettingController {
    const Informer *nodes;
    SettingHandler handler;
    ObjectSync *sync;
    WorkQueue *notify_queue;
    GHashTable *groups; /* "namespace/EDS name" -> SettingGroup */
    char *list_error;
};

static void free_group(void *data)
{
    SettingGroup *group = data;
    work_item_remove(&group->notify_item);
    g_free(group->key);
    g_free(group->namespace);
    g_free(group->eds_name);
    json_decref(group->settings);
    setting_validator_free(group->validator);
    json_decref(group->results);
    json_decref(group->errors);
    json_decref(group->notified_results);
    json_decref(group->notified_errors);
    g_free(group);
}

static void add_node_to_validator(void *validator, const void *record)
{
    const Node *node = record;
    setting_validator_update_node(validator, node->name, &node->labels);
}

/* Recomputes `results` and `errors` if they have been invalidated. Returns `group`. */
static SettingGroup *validate_group(SettingGroup *group)
{
    if (!group->validator_is_current) {
        json_auto_t *settings = json_array();
        const char *name;
        json_t *setting;
        json_object_foreach (group->settings, name, setting)
            json_array_append(settings, setting);
        setting_validator_reset(group->validator, settings);
        informer_for_each(group->controller->nodes, add_node_to_validator, group->validator);
        group->validator_is_current = true;
    }
    if (!group->results) {
        group->errors = json_object();
        group->results = setting_validator_get_results(group->validator, group->errors);
    }
    return group;
}

/* Enqueues a status update for each Setting whose entry in `errors` is missing from or different in `other_errors`. */
static void enqueue_changed_statuses(const SettingGroup *group, json_t *errors, const json_t *other_errors)
{
    const char *name;
    json_t *error;
    json_object_foreach (errors, name, error)
        if (!json_equal(error, field_get(other_errors, name)))
            object_sync_enqueue(group->controller->sync, group->namespace, name);
}

static void notify_handler(void *data)
{
    SettingGroup *group = validate_group(data);
    SettingController *controller = group->controller;
    json_auto_t *previous_errors = group->notified_errors;
    json_auto_t *previous_results = group->notified_results;
    group->notified_errors = json_incref(group->errors);
    group->notified_results = json_incref(group->results);
    enqueue_changed_statuses(group, previous_errors, group->errors);
    enqueue_changed_statuses(group, group->errors, previous_errors);
    if (!json_equal(previous_results, group->results))
        controller->handler.on_change(controller->handler.data, group->namespace, group->eds_name);
    if (json_object_size(group->settings) == 0)
        g_hash_table_remove(controller->groups, group->key);
}

static void invalidate_results(SettingGroup *group)
{
    g_clear_pointer(&group->results, json_decref);
    g_clear_pointer(&group->errors, json_decref);
    work_item_enqueue(&group->notify_item);
}

static SettingGroup *find_group(const SettingController *controller, const char *namespace, const char *eds_name)
{
    g_autofree char *key = format_namespaced_name(namespace, eds_name);
    return g_hash_table_lookup(controller->groups, key);
}

static SettingGroup *find_or_create_group(SettingController *controller, const json_t *setting)
{
    const char *namespace = object_get_namespace(setting);
    const char *eds_name = setting_get_eds_name(setting);
    SettingGroup *group = find_group(controller, namespace, eds_name);
    if (group)
        return group;
    group = g_new(SettingGroup, 1);
    *group = (SettingGroup){.controller = controller,
                            .key = format_namespaced_name(namespace, eds_name),
                            .namespace = g_strdup(namespace),
                            .eds_name = g_strdup(eds_name),
                            .settings = json_object(),
                            .validator = setting_validator_new()};
    work_item_init(&group->notify_item, controller->notify_queue, notify_handler, group);
    g_hash_table_insert(controller->groups, group->key, group);
    return group;
}

static json_t *copy_validated_fields(const json_t *setting)
{
    return json_pack("{s:{s:s,s:O*},s:O*}", "metadata", "name", object_get_name(setting), "creationTimestamp",
                     field_get(field_get(setting, "metadata"), "creationTimestamp"), "spec",
                     field_get(setting, "spec"));
}

static void update_group(SettingController *controller, const json_t *setting, bool exists)
{
    SettingGroup *group = find_or_create_group(controller, setting);
    if (exists)
        json_object_set_new(group->settings, object_get_name(setting), copy_validated_fields(setting));
    else
        json_object_del(group->settings, object_get_name(setting));
    group->validator_is_current = false;
    invalidate_results(group);
}

static void handle_change(void *data, const void *before, const void *after)
{
    SettingController *controller = data;
    if (after)
        object_sync_enqueue(controller->sync, object_get_namespace(after), object_get_name(after));
    if (before && after && json_equal(field_get(before, "spec"), field_get(after, "spec")))
        return;
    if (before)
        update_group(controller, before, false);
    if (after)
        update_group(controller, after, true);
}

static void handle_sync(void *data, const KubeResponse *failure)
{
    SettingController *controller = data;
    if (!failure) {
        g_clear_pointer(&controller->list_error, g_free);
    } else if (kube_response_is_rejection(failure)) {
        g_free(controller->list_error);
        controller->list_error = g_strdup_printf("cannot list " KIND_SETTING "s: %s", failure->message);
    }
    controller->handler.on_sync(controller->handler.data, failure);
}

static bool have_nodes_synced(void *data)
{
    const SettingController *controller = data;
    return informer_has_synced(controller->nodes);
}

static void sync_status(void *data, SyncItem *item, const char *namespace, const char *name)
{
    SettingController *controller = data;
    const json_t *setting = informer_find(object_sync_get_informer(controller->sync), namespace, name);
    if (!setting)
        return;
    const char *error = field_get_string(validate_group(find_or_create_group(controller, setting))->errors, name);
    const char *desired_status = error ? "error" : "valid";
    const json_t *stored = field_get(setting, "status");
    if (g_strcmp0(field_get_string(stored, "status"), desired_status) == 0 &&
        g_strcmp0(field_get_string(stored, "error"), error) == 0)
        return;
    json_auto_t *patch = json_pack("{s:{s:O},s:{s:s,s:s?}}", "metadata", "resourceVersion",
                                   field_get(field_get(setting, "metadata"), "resourceVersion"), "status", "status",
                                   desired_status, "error", error);
    sync_item_send_write(item, KUBE_MERGE_PATCH, "status", patch, "status");
}

SettingController *setting_controller_create(const Services *services, const char *namespace, const Informer *nodes,
                                             const SettingHandler *handler)
{
    SettingController *controller = g_new(SettingController, 1);
    ObjectSyncHandler sync_handler = {.sync_object = sync_status,
                                      .is_ready = have_nodes_synced,
                                      .on_change = handle_change,
                                      .on_sync = handle_sync,
                                      .data = controller};
    *controller = (SettingController){
        .nodes = nodes,
        .handler = *handler,
        .sync = object_sync_create(services, &(KubeQuery){&KUBE_SETTINGS, namespace}, &sync_handler),
        .notify_queue = work_queue_create(services->loop, NULL, NULL),
        .groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_group),
    };
    work_queue_set_time_slice(controller->notify_queue, TENANT_TIME_SLICE);
    return controller;
}

void setting_controller_destroy(SettingController *controller)
{
    object_sync_destroy(controller->sync);
    g_hash_table_unref(controller->groups);
    work_queue_destroy(controller->notify_queue);
    g_free(controller->list_error);
    g_free(controller);
}

void setting_controller_handle_node_change(SettingController *controller, const Node *before, const Node *after)
{
    const Node *node = after ?: before;
    if (!node || (before && after && labels_equal(&before->labels, &after->labels)))
        return;
    GHashTableIter iterator;
    SettingGroup *group;
    g_hash_table_iter_init(&iterator, controller->groups);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&group))
        if (group->validator_is_current &&
            setting_validator_update_node(group->validator, node->name, after ? &after->labels : NULL))
            invalidate_results(group);
}

void setting_controller_handle_node_sync(SettingController *controller)
{
    object_sync_resume(controller->sync);
}

bool setting_controller_has_synced(const SettingController *controller)
{
    return informer_has_synced(object_sync_get_informer(controller->sync));
}

void setting_controller_flush(SettingController *controller, const char *namespace, const char *eds_name)
{
    SettingGroup *group =
        work_queue_get_depth(controller->notify_queue) ? find_group(controller, namespace, eds_name) : NULL;
    if (group)
        work_item_flush(&group->notify_item);
}

const char *setting_controller_get_error(const SettingController *controller)
{
    return controller->list_error;
}

const json_t *setting_controller_get_settings(SettingController *controller, const char *namespace,
                                              const char *eds_name)
{
    SettingGroup *group = find_group(controller, namespace, eds_name);
    return group ? validate_group(group)->results : NULL;
}
