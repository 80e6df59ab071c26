#include "strategy/storage/object_writer.h"

#include "model/merge_patch.h"
#include "model/object_meta.h"
#include "model/packed_template.h"
#include "strategy/reasons.h"
#include "strategy/storage/codec.h"

/* Returns the error to report if the next patch towards `desired` repeats a write that is reverted each time. */
static Atom find_revert_error(const TrackedObject *tracked, json_t *desired, Time now)
{
    if (!repetition_limiter_is_engaged(&tracked->written.limiter, now))
        return NULL;
    ObjectPatch next = tracked_object_get_next_patch(tracked, desired);
    g_autofree char *path = written_fields_find_reverted(&tracked->written, next.patch, tracked->persisted);
    json_decref(next.patch);
    json_decref(next.result);
    if (!path)
        return NULL;
    g_autofree char *error = g_strdup_printf(
        "%s does not keep the value that the controller writes to %s. Stop the admission webhook or the controller "
        "that changes it",
        object_get_name(tracked->persisted), path);
    return atom_new(error);
}

bool object_writer_must_delay(TrackedObject *tracked, ReconcileContext *context, json_t *desired, Atom *error)
{
    written_fields_expire(&tracked->written, context->now);
    /* A revert that comes after the backoff has ended needs no delay, and may be a user's edit. */
    bool is_in_backoff = context->now < tracked->written.limiter.backoff.retry_at;
    g_auto(Atom) new_error = is_in_backoff || *error ? find_revert_error(tracked, desired, context->now) : NULL;
    if (new_error != *error) {
        context_has_reached(context, context->now + 1); /* the next reconcile updates the status */
        if (new_error)
            context->config->record_event(context->config->data, context->eds->object, true, EVENT_WRITE_REVERTED,
                                          new_error);
    }
    atom_assign(error, new_error);
    return new_error && !context_has_reached(context, tracked->written.limiter.backoff.retry_at);
}

const char *object_writer_get_revert_error(ObjectStore *store, const Eds *eds)
{
    eds_for_each_revision (eds, revision)
        if (object_store_get(store, revision)->revert_error)
            return object_store_get(store, revision)->revert_error;
    return store->eds.revert_error;
}

Action *object_writer_start_patch(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                  json_t *desired)
{
    Action *action = object_store_start_request(store, context, revision, ACTION_PATCH);
    if (!action)
        return NULL;
    const TrackedObject *tracked = object_store_get(store, revision);
    ObjectPatch patch = tracked_object_get_next_patch(tracked, desired);
    action->verb = patch.is_status ? ACTION_PATCH_STATUS : ACTION_PATCH;
    action->api.body = patch.patch;
    action->api.object_after = patch.result;
    action->api.object_before = json_incref(tracked->persisted);
    return action;
}

static WriteResult write_object(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                json_t *desired, bool is_decision)
{
    TrackedObject *tracked = object_store_get(store, revision);
    if (json_equal(desired, tracked->persisted))
        return WRITE_NOT_NEEDED;
    if (!object_writer_start_patch(store, context, revision, desired))
        return WRITE_DEFERRED;
    tracked->is_persisting_decision = is_decision;
    return WRITE_SENT;
}

static void copy_spec_field(json_t **object, const json_t *source_spec, const char *key)
{
    merge_patch_set_field(object, NAMES("spec", key), json_incref(field_get(source_spec, key)));
}

WriteResult object_writer_write_eds(ObjectStore *store, ReconcileContext *context, const RolloutStatus *status)
{
    const Eds *eds = context->eds;
    json_auto_t *desired = json_incref(eds->object);
    if (eds->revert_target) {
        json_auto_t *spec = spec_unpack_template(eds->revert_target->spec);
        copy_spec_field(&desired, spec, "template");
        copy_spec_field(&desired, spec, "nodeProfile");
    }
    codec_encode_rollout_state(&desired, &eds->persisted, &eds->desired);
    codec_encode_rollout_status(&desired, &eds->status, status);
    if (!object_writer_must_delay(&store->eds, context, desired, &store->eds.revert_error))
        return write_object(store, context, NULL, desired, eds_is_dirty(eds));

    /* The decision waits, but the status must report why. */
    json_auto_t *with_status = json_incref(eds->object);
    codec_encode_rollout_status(&with_status, &eds->status, status);
    if (eds_is_dirty(eds) && context_has_reached(context, store->eds.error_written_at + SECOND) &&
        write_object(store, context, NULL, with_status, false) == WRITE_SENT)
        store->eds.error_written_at = context->now;
    return WRITE_DEFERRED;
}

WriteResult object_writer_write_revision(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                         const RevisionStatus *status)
{
    json_auto_t *desired = json_incref(revision->object);
    if (revision->needs_selector_update)
        copy_spec_field(&desired, context->eds->spec, "selector");
    codec_encode_revision_state(&desired, &revision->persisted, &revision->desired);
    codec_encode_revision_status(&desired, &revision->status, status);
    TrackedObject *tracked = object_store_get(store, revision);
    if (object_writer_must_delay(tracked, context, desired, &tracked->revert_error))
        return WRITE_DEFERRED;
    return write_object(store, context, revision, desired, revision_is_dirty(revision));
}

/* A status write that is not a decision is not tracked, because the status schedule limits its rate. */
static void track_written_fields(TrackedObject *tracked, const Action *action, const ActionResponse *response, Time now)
{
    WrittenFields *written = &tracked->written;
    const ApiRequest *request = &action->api;
    if (response_is_success(response) && (action->verb == ACTION_PATCH || tracked->is_persisting_decision)) {
        g_autofree char *reverted_path = written_fields_find_reverted(written, request->body, request->object_before);
        if (reverted_path)
            repetition_limiter_record(&written->limiter, now);
        written_fields_record(written, request->body, request->object_before, request->object_after, now);
    } else if (response_is_success(response) || response_is_ambiguous(response)) {
        written_fields_forget(written, request->body);
    }
}

bool object_writer_handle_response(TrackedObject *tracked, const Action *action, const ActionResponse *response,
                                   Time now)
{
    track_written_fields(tracked, action, response, now);
    bool is_adoption = tracked->adoption.request_id == action->request_id;
    PendingRequest *request = is_adoption ? &tracked->adoption : &tracked->request;
    tracked->request.request_id = tracked->adoption.request_id = 0;
    tracked->is_persisting_decision = false;
    if (response_is_success(response)) {
        pending_request_reset(request);
        tracked_object_apply_write(tracked, action->api.object_after, response->api.resource_version);
        return true;
    }
    /* A conflict needs no backoff if the watch has already shown the newer version. */
    if (response->code == 409 &&
        object_get_resource_version(tracked->persisted) != object_get_resource_version(action->api.object_before))
        return false;
    bool is_persistent = (response_is_rejection(response) && response->code != 404) ||
                         (is_adoption && response_is_repeated_server_error(response, request));
    g_autofree char *error = is_persistent ? g_strdup_printf("Cannot %s %s: %s", is_adoption ? "adopt" : "update",
                                                             action->api.name, response->message)
                                           : NULL;
    pending_request_record_failure(request, error, now);
    return false;
}
