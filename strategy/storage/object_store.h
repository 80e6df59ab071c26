/* The tracked objects of one rollout: its EDS and its ERSs. A NULL `revision` argument stands for the EDS. */
#pragma once

#include "strategy/context.h"
#include "strategy/storage/tracked_object.h"

typedef struct {
    TrackedObject eds;
    GHashTable *replica_sets;             /* Revision to TrackedObject */
    unsigned last_invalidated_request_id; /* an event after this request may indicate the deletion of an owner */
} ObjectStore;

void object_store_init(ObjectStore *store);
void object_store_clear(ObjectStore *store);

TrackedObject *object_store_add(ObjectStore *store, const Revision *revision);
void object_store_remove(ObjectStore *store, const Revision *revision);
TrackedObject *object_store_get(ObjectStore *store, const Revision *revision);

bool object_store_is_persisting_decision(ObjectStore *store, const Eds *eds);

/* Adds a request for the object. Returns NULL if another is in flight, or during the backoff. */
Action *object_store_start_request(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                   ActionVerb verb);

/* Returns the object of such a request, or NULL if it has been removed. Sets `*revision`. */
TrackedObject *object_store_find_request_target(ObjectStore *store, const Eds *eds, const Action *action,
                                                Revision **revision);

/* A stale cache can show an owner that is being deleted, and the garbage collector would delete whatever is created or
 * adopted for it. Returns true if a GET has found the owner after `last_invalidated_request_id`; otherwise starts one.
 */
bool object_store_confirm_owner(ObjectStore *store, ReconcileContext *context, const Revision *owner);
void object_store_handle_confirmation(TrackedObject *owner, const Action *action, const ActionResponse *response,
                                      Time now);
