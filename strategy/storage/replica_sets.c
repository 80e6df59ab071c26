#include "strategy/storage/replica_sets.h"

#include "model/api_constants.h"
#include "model/merge_patch.h"
#include "model/object_meta.h"
#include "strategy/pod/name.h"
#include "strategy/revision/history.h"
#include "strategy/storage/object_writer.h"

#define ERS_NAME_SUFFIX_LENGTH 5

static json_t *build_metadata(const Eds *eds, const char *name)
{
    const json_t *eds_metadata = field_get(eds->object, "metadata");
    json_t *labels = json_object();
    json_object_update(labels, field_get(eds_metadata, "labels"));
    json_object_set_new(labels, LABEL_EDS_NAME, json_string(object_get_name(eds->object)));

    json_t *annotations = json_object();
    json_object_update(annotations, field_get(eds_metadata, "annotations"));
    for (const char *const *key = NAMES(ANNOTATION_EXTRA_HASH, ANNOTATION_ACTIVE_SINCE, ANNOTATION_CANARY_PROGRESS,
                                        ANNOTATION_UPDATE_PROGRESS, ANNOTATION_DISRUPTED_NODES,
                                        ANNOTATION_STRANDED_NODES, "kubectl.kubernetes.io/last-applied-configuration");
         *key; key++)
        json_object_del(annotations, *key);
    json_object_set_new(annotations, ANNOTATION_TEMPLATE_HASH, json_string(eds->hash.template));
    json_object_set_new(annotations, ANNOTATION_REVISION, json_sprintf("%d", history_get_latest_number(eds, NULL) + 1));
    if (eds->hash.extra)
        json_object_set_new(annotations, ANNOTATION_EXTRA_HASH, json_string(eds->hash.extra));

    return json_pack("{s:s,s:s+,s:s,s:o,s:o,s:[o]}", "name", name, "generateName", object_get_name(eds->object), "-",
                     "namespace", object_get_namespace(eds->object), "labels", labels, "annotations", annotations,
                     "ownerReferences", object_new_owner_reference(eds->object, KIND_EDS));
}

static json_t *build_replica_set(const Eds *eds, const char *name)
{
    /* If DataDog's controller took over again, it would give every pod the template's metadata.name. */
    json_t *template = json_incref(field_get(eds->spec, "template"));
    merge_patch_set_field(&template, NAMES("metadata", "name"), NULL);
    return json_pack("{s:s,s:s,s:o,s:{s:o,s:O*,s:O*,s:s}}", "apiVersion", EDS_API_VERSION, "kind", KIND_ERS, "metadata",
                     build_metadata(eds, name), "spec", "template", template, "selector",
                     field_get(eds->spec, "selector"), "nodeProfile", field_get(eds->spec, "nodeProfile"),
                     "templateGeneration", eds->hash.template);
}

static char *generate_unused_name(const Eds *eds, int first_salt)
{
    for (int salt = first_salt;; salt++) {
        g_autofree char *seed = g_strdup_printf("%s/%s/%s/%d", object_get_uid(eds->object), eds->hash.template,
                                                eds->hash.extra ?: "", salt);
        g_autofree char *name = name_generate(object_get_name(eds->object), seed, ERS_NAME_SUFFIX_LENGTH);
        if (!eds_find_revision(eds, name))
            return g_steal_pointer(&name);
    }
}

/* Never 0. A collision only delays a creation. */
static uint64_t get_template_key(const Eds *eds)
{
    return (uint64_t)g_str_hash(eds->hash.template) << 32U | g_str_hash(eds->hash.extra ?: "") | 1U;
}

void replica_sets_create(ReplicaSetCreation *creation, ObjectStore *store, ReconcileContext *context)
{
    context_report_error(context, WAIT_REVISION_WRITE_FAILED, creation->request.last_error);
    if (creation->created_template_key != get_template_key(context->eds))
        creation->limiter = (RepetitionLimiter){0};
    if (repetition_limiter_is_engaged(&creation->limiter, context->now)) {
        context_report_error(context, WAIT_REVISION_WRITE_FAILED,
                             "An admission webhook or another controller deletes or changes each " KIND_ERS
                             " that is created for this template. Stop it from changing spec and "
                             "metadata.ownerReferences");
        if (!context_has_reached(context, creation->limiter.backoff.retry_at))
            return;
    }
    if (!context_is_request_due(context, &creation->request) || !object_store_confirm_owner(store, context, NULL))
        return;
    g_autofree char *name = generate_unused_name(context->eds, creation->name_salt);
    Action *action = context_add_action(context, creation->name_taken ? ACTION_GET : ACTION_CREATE, RESOURCE_ERS, name);
    if (!creation->name_taken) {
        action->api.reason = "NewTemplate";
        action->api.body = build_replica_set(context->eds, name);
    }
    creation->name_taken = false;
    creation->requested_template_key = get_template_key(context->eds);
    creation->request.request_id = action->request_id;
}

bool replica_sets_handle_creation_response(ReplicaSetCreation *creation, const Eds *eds, const Action *action,
                                           const ActionResponse *response, Time now)
{
    if (action->verb == ACTION_CREATE) {
        creation->name_taken = response->code == 409;
        if (response_is_success(response) && creation->created_template_key == creation->requested_template_key)
            repetition_limiter_record(&creation->limiter, now);
        if (response_is_success(response))
            creation->created_template_key = creation->requested_template_key;
        return response_complete_request(response, &creation->request, "create an " KIND_ERS, now);
    }
    /* The name belongs to the ERS of an earlier attempt, which the watch will show, or to another object. */
    const json_t *existing = response->api.object;
    creation->request.request_id = 0;
    if (existing && (g_strcmp0(object_get_owner_uid(existing), object_get_uid(eds->object)) != 0 ||
                     g_strcmp0(object_get_label(existing, LABEL_EDS_NAME), object_get_name(eds->object)) != 0))
        creation->name_salt++;
    return false;
}

static void adopt_revision(ObjectStore *store, ReconcileContext *context, const Revision *revision)
{
    json_t *owners = json_array();
    json_array_extend(owners, field_get(field_get(revision->object, "metadata"), "ownerReferences"));
    json_array_append_new(owners, object_new_owner_reference(context->eds->object, KIND_EDS));
    json_auto_t *desired = json_incref(revision->object);
    merge_patch_set_field(&desired, NAMES("metadata", "ownerReferences"), owners);
    TrackedObject *tracked = object_store_get(store, revision);
    if (object_writer_must_delay(tracked, context, desired, &tracked->adoption_revert_error) ||
        !context_is_request_due(context, &tracked->adoption) || !object_store_confirm_owner(store, context, NULL))
        return;
    const Action *action = object_writer_start_patch(store, context, revision, desired);
    if (action)
        tracked->adoption.request_id = action->request_id;
}

StageResult replica_sets_adopt_orphans(ObjectStore *store, ReconcileContext *context)
{
    StageResult result = STAGE_CONTINUE;
    eds_for_each_revision (context->eds, revision) {
        if (object_get_owner_uid(revision->object) || revision->deleting)
            continue;
        adopt_revision(store, context, revision);
        const TrackedObject *tracked = object_store_get(store, revision);
        const char *error = tracked->adoption.last_error ?: tracked->adoption_revert_error;
        context_report_error(context, WAIT_REVISION_WRITE_FAILED, error);
        if (!error)
            result = STAGE_BLOCKED;
    }
    return result;
}

void replica_sets_delete_expired(ObjectStore *store, ReconcileContext *context)
{
    if (node_table_count(context->nodes, COUNTER_PENDING_WRITE))
        return; /* a revision may own a pod that the watch has not shown yet */
    g_autoptr(GSList) expired = history_find_expired(context->eds, &context->roles.desired);
    for (const GSList *link = expired; link; link = link->next) {
        const Revision *revision = link->data;
        if (!object_get_owner_uid(revision->object) ||
            !context_has_reached(context, history_get_deletion_time(revision)))
            continue;
        Action *action = object_store_start_request(store, context, revision, ACTION_DELETE);
        if (!action)
            continue;
        action->api.reason = "RevisionHistoryLimitExceeded";
        /* A deletion that timed out can take effect after the revision is reused, and each reuse first writes to it. */
        action->api.body = json_pack("{s:{s:s,s:O}}", "preconditions", "uid", revision->uid, "resourceVersion",
                                     field_get(field_get(revision->object, "metadata"), "resourceVersion"));
    }
}
