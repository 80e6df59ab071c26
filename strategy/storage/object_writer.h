/* Writes the desired state and the status of an EDS or ERS. */
#pragma once

#include "strategy/storage/object_store.h"

typedef enum {
    WRITE_NOT_NEEDED,
    WRITE_SENT,
    WRITE_DEFERRED, /* another request for the object is in flight, or it is in backoff */
} WriteResult;

/* If the object is dirty, the write persists a decision, and no reconcile runs until its response arrives. */
WriteResult object_writer_write_eds(ObjectStore *store, ReconcileContext *context, const RolloutStatus *status);
WriteResult object_writer_write_revision(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                         const RevisionStatus *status);

/* Returns true if the next patch towards `desired` must wait, because it repeats a write that is reverted each time.
 * Sets `*error` to a message that names the field for as long as that lasts, and otherwise to NULL. */
bool object_writer_must_delay(TrackedObject *tracked, ReconcileContext *context, json_t *desired, Atom *error);

/* Returns the first such error of the EDS's or its revisions' last writes, or NULL. */
const char *object_writer_get_revert_error(ObjectStore *store, const Eds *eds);

/* Adds the next patch towards `desired`. Returns NULL if object_store_start_request does. */
Action *object_writer_start_patch(ObjectStore *store, ReconcileContext *context, const Revision *revision,
                                  json_t *desired);

/* Returns true if the write succeeded, in which case `tracked->persisted` may have changed. */
bool object_writer_handle_response(TrackedObject *tracked, const Action *action, const ActionResponse *response,
                                   Time now);
