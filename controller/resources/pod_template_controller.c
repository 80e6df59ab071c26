#include "controller/resources/pod_template_controller.h"

#include "controller/log.h"
#include "controller/runtime/object_sync.h"
#include "model/api_constants.h"
#include "model/object_meta.h"
#include "model/packed_template.h"

typedef struct {
    json_t *eds;
    json_t *revision_spec;
    TemplateHash hash;
    bool conflict_reported; /* the PodTemplateConflict Event has been recorded */
} DesiredTemplate;

struct PodTemplateController {
    EventRecorder *event_recorder;
    ObjectSync *sync;
    GHashTable *desired_templates; /* "namespace/name" -> DesiredTemplate */
};

static void free_desired_template(void *data)
{
    DesiredTemplate *desired = data;
    json_decref(desired->eds);
    json_decref(desired->revision_spec);
    template_hash_clear(&desired->hash);
    g_free(desired);
}

static DesiredTemplate *find_desired_template(const PodTemplateController *controller, const char *namespace,
                                              const char *name)
{
    g_autofree char *key = format_namespaced_name(namespace, name);
    return g_hash_table_lookup(controller->desired_templates, key);
}

/* Returns a copy of the EDS's metadata.`field` (labels or annotations) in which `key` is set to `value`. */
static json_t *copy_metadata_map(const json_t *eds, const char *field, const char *key, const char *value)
{
    json_t *map = json_pack("{s:s}", key, value);
    json_object_update_missing(map, field_get(field_get(eds, "metadata"), field));
    return map;
}

static json_t *build_pod_template(const DesiredTemplate *desired, const json_t *stored)
{
    const json_t *eds = desired->eds;
    json_t *annotations = copy_metadata_map(eds, "annotations", ANNOTATION_TEMPLATE_HASH, desired->hash.template);
    if (desired->hash.extra)
        json_object_set_new(annotations, ANNOTATION_EXTRA_HASH, json_string(desired->hash.extra));
    else
        json_object_del(annotations, ANNOTATION_EXTRA_HASH);
    json_t *metadata = json_pack("{s:s,s:O*,s:o,s:o,s:[o]}", "name", object_get_name(eds), "resourceVersion",
                                 field_get(field_get(stored, "metadata"), "resourceVersion"), "labels",
                                 copy_metadata_map(eds, "labels", KEY_AUTOSCALER_DAEMONSET_POD, "true"), "annotations",
                                 annotations, "ownerReferences", object_new_owner_reference(eds, KIND_EDS));
    return json_pack("{s:s,s:s,s:o,s:o}", "apiVersion", "v1", "kind", "PodTemplate", "metadata", metadata, "template",
                     spec_copy_template(desired->revision_spec));
}

static bool has_template_hash(const json_t *stored, const TemplateHash *hash)
{
    return g_strcmp0(object_get_annotation(stored, ANNOTATION_TEMPLATE_HASH), hash->template) == 0 &&
           g_strcmp0(object_get_annotation(stored, ANNOTATION_EXTRA_HASH), hash->extra) == 0;
}

static void report_conflict(PodTemplateController *controller, DesiredTemplate *desired)
{
    if (desired->conflict_reported)
        return;
    desired->conflict_reported = true;
    g_autofree char *message = g_strdup_printf(
        "PodTemplate %s is controlled by another owner and is not updated. Delete it or remove its ownerReference",
        object_get_name(desired->eds));
    event_recorder_record(controller->event_recorder, desired->eds,
                          &(EventDetails){EVENT_SOURCE_EDS, "PodTemplateConflict", message, .is_warning = true});
}

static void sync_pod_template(void *data, SyncItem *item, const char *namespace, const char *name)
{
    PodTemplateController *controller = data;
    DesiredTemplate *desired = find_desired_template(controller, namespace, name);
    const json_t *stored = informer_find(object_sync_get_informer(controller->sync), namespace, name);
    const char *owner_uid = object_get_owner_uid(stored);
    if (!desired || object_is_deleting(stored))
        return;
    if (owner_uid && g_strcmp0(owner_uid, object_get_uid(desired->eds)) != 0) {
        report_conflict(controller, desired);
    } else if (!owner_uid || !has_template_hash(stored, &desired->hash)) {
        json_auto_t *body = build_pod_template(desired, stored);
        const char *field = owner_uid ? "metadata.annotations" : "metadata.ownerReferences";
        sync_item_send_write(item, stored ? KUBE_PUT : KUBE_POST, NULL, body, stored ? field : NULL);
    }
}

static void record_write_event(void *data, KubeVerb verb, const char *namespace, const char *name)
{
    PodTemplateController *controller = data;
    g_autofree char *key = format_namespaced_name(namespace, name);
    const DesiredTemplate *desired = g_hash_table_lookup(controller->desired_templates, key);
    const char *reason = verb == KUBE_POST ? "Create PodTemplate" : "Update PodTemplate";
    if (desired)
        event_recorder_record(controller->event_recorder, desired->eds,
                              &(EventDetails){EVENT_SOURCE_POD_TEMPLATE, reason, key});
}

/* `object` is a PodTemplate or its EDS, which have the same namespace and name. */
static void enqueue_object(PodTemplateController *controller, const json_t *object)
{
    object_sync_enqueue(controller->sync, object_get_namespace(object), object_get_name(object));
}

static void handle_change(void *controller, const void *before, const void *after)
{
    enqueue_object(controller, after ?: before);
}

static void enqueue_desired_template(void *key, void *desired, void *controller)
{
    enqueue_object(controller, ((const DesiredTemplate *)desired)->eds);
}

static void handle_sync(void *data, const KubeResponse *failure)
{
    PodTemplateController *controller = data;
    if (failure)
        log_message(LOG_WARN, "Cannot list or watch PodTemplates; retrying", "error", failure->message);
    else
        g_hash_table_foreach(controller->desired_templates, enqueue_desired_template, controller);
}

PodTemplateController *pod_template_controller_create(const Services *services, const char *namespace)
{
    PodTemplateController *controller = g_new(PodTemplateController, 1);
    ObjectSyncHandler handler = {.sync_object = sync_pod_template,
                                 .on_write = record_write_event,
                                 .on_change = handle_change,
                                 .on_sync = handle_sync,
                                 .data = controller};
    *controller = (PodTemplateController){
        .event_recorder = services->event_recorder,
        .sync = object_sync_create(services, &(KubeQuery){&KUBE_POD_TEMPLATES, namespace}, &handler),
        .desired_templates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_desired_template),
    };
    return controller;
}

void pod_template_controller_destroy(PodTemplateController *controller)
{
    object_sync_destroy(controller->sync);
    g_hash_table_unref(controller->desired_templates);
    g_free(controller);
}

void pod_template_controller_put_eds(PodTemplateController *controller, const json_t *eds, const Revision *active)
{
    if (!active || object_is_deleting(eds)) {
        pod_template_controller_remove_eds(controller, eds);
        return;
    }
    g_autofree char *key = format_namespaced_name(object_get_namespace(eds), object_get_name(eds));
    const DesiredTemplate *previous = g_hash_table_lookup(controller->desired_templates, key);
    if (previous && previous->eds == eds && previous->revision_spec == active->spec)
        return;
    const TemplateHash *hash = &active->recorded_hash;
    bool unchanged = previous && previous->hash.template == hash->template && previous->hash.extra == hash->extra &&
                     g_strcmp0(object_get_uid(previous->eds), object_get_uid(eds)) == 0;
    DesiredTemplate *desired = g_new(DesiredTemplate, 1);
    *desired = (DesiredTemplate){.eds = json_incref((json_t *)eds),
                                 .revision_spec = json_incref(active->spec),
                                 .hash = {atom_ref(hash->template), atom_ref(hash->extra)},
                                 .conflict_reported = unchanged && previous->conflict_reported};
    g_hash_table_insert(controller->desired_templates, g_steal_pointer(&key), desired);
    /* The queue would grow without bound if listing PodTemplates is forbidden. handle_sync enqueues the templates that
     * are skipped here. */
    if (!unchanged && informer_has_synced(object_sync_get_informer(controller->sync)))
        enqueue_object(controller, eds);
}

void pod_template_controller_remove_eds(PodTemplateController *controller, const json_t *eds)
{
    g_autofree char *key = format_namespaced_name(object_get_namespace(eds), object_get_name(eds));
    g_hash_table_remove(controller->desired_templates, key);
}
