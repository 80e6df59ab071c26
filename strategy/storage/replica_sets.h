/* Creates, adopts and deletes the EDS's ERSs. */
#pragma once

#include "strategy/storage/object_store.h"

typedef struct {
    PendingRequest request;
    int name_salt;                                         /* incremented when an ERS of another owner has the name */
    bool name_taken;                                       /* the next request reads the ERS that has the name */
    uint64_t requested_template_key, created_template_key; /* of the last request, and of the last successful one */
    RepetitionLimiter limiter; /* counts the creations for `created_template_key` after the first */
} ReplicaSetCreation;

/* Requests an ERS for the EDS's current template. */
void replica_sets_create(ReplicaSetCreation *creation, ObjectStore *store, ReconcileContext *context);

/* Returns true if `response` holds the ERS that was created. */
bool replica_sets_handle_creation_response(ReplicaSetCreation *creation, const Eds *eds, const Action *action,
                                           const ActionResponse *response, Time now);

/* Adopts each ERS that has no owner. Blocked until each adoption has succeeded, or has an error to report. */
StageResult replica_sets_adopt_orphans(ObjectStore *store, ReconcileContext *context);

/* Deletes the ERSs that exceed spec.strategy.revisionHistoryLimit. */
void replica_sets_delete_expired(ObjectStore *store, ReconcileContext *context);
