#include "strategy/storage/object_store.h"

#include "model/object_meta.h"

static void free_tracked_object(void *tracked)
{
    tracked_object_clear(tracked);
    g_free(tracked);
}

void object_store_init(ObjectStore *store)
{
    *store = (ObjectStore){.replica_sets = g_hash_table_new_full(NULL, NULL, NULL, free_tracked_object)};
}

void object_store_clear(ObjectStore *store)
{
    tracked_object_clear(&store->eds);
    g_hash_table_unref(store->replica_sets);
}

TrackedObject *object_store_add(ObjectStore *store, const Revision *revision)
{
    TrackedObject *tracked = g_new0(TrackedObject, 1);
    g_hash_table_insert(store->replica_sets, (void *)revision, tracked);
    return tracked;
}

void object_store_remove(ObjectStore *store, const Revision *revision)
{
    g_hash_table_remove(store->replica_sets, revision);
}

TrackedObject *object_store_get(ObjectStore *store, const Revision *revision)
{
    return revision ? g_hash_table_lookup(store->replica_sets, revision) : &store->eds;
}

bool object_store_is_persisting_decision(ObjectStore *store, const Eds *eds)
{
    eds_for_each_revision (eds, revision)
        if (object_store_get(store, revision)->is_persisting_decision)
            return true;
    return store->eds.is_persisting_decision;
}

Action *object_store_start_request(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                   ActionVerb verb)
{
    TrackedObject *tracked = object_store_get(store, revision);
    if (!context_is_request_due(context, &tracked->request))
        return NULL;
    Action *action =
        context_add_action(context, verb, revision ? RESOURCE_ERS : RESOURCE_EDS, object_get_name(tracked->persisted));
    action->api.target_key = g_strdup(object_get_uid(tracked->persisted));
    tracked->request.request_id = action->request_id;
    return action;
}

TrackedObject *object_store_find_request_target(ObjectStore *store, const Eds *eds, const Action *action,
                                                Revision **revision)
{
    *revision = action->resource == RESOURCE_ERS ? eds_find_revision(eds, action->api.name) : NULL;
    if (action->resource == RESOURCE_ERS && (!*revision || !g_str_equal((*revision)->uid, action->api.target_key)))
        return NULL;
    return object_store_get(store, *revision);
}

bool object_store_confirm_owner(ObjectStore *store, ReconcileContext *context, const Revision *owner)
{
    if (object_store_get(store, owner)->confirmed_request_id > store->last_invalidated_request_id)
        return true;
    object_store_start_request(store, context, owner, ACTION_GET);
    return false;
}

void object_store_handle_confirmation(TrackedObject *owner, const Action *action, const ActionResponse *response,
                                      Time now)
{
    owner->request.request_id = 0;
    if (g_strcmp0(object_get_uid(response->api.object), action->api.target_key) == 0 &&
        !object_is_deleting(response->api.object))
        owner->confirmed_request_id = action->request_id;
    else
        pending_request_record_failure(&owner->request, NULL, now);
}
