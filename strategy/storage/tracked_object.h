/* The latest known version of an EDS or ERS, from the watch and from the responses to the controller's own writes. */
#pragma once

#include "model/pending_request.h"
#include "strategy/storage/written_fields.h"

#include <jansson.h>

typedef struct {
    json_t *persisted;
    uint64_t watched_version; /* the resourceVersion that the watch last showed; 0 if it has not shown the object */
    PendingRequest request;   /* at most one request for the object is in flight */
    bool is_persisting_decision;
    unsigned confirmed_request_id; /* of the last GET that found the object, and not being deleted */
    PendingRequest adoption;       /* of an ERS; its own backoff, so that a rejected adoption delays no other write */
    WrittenFields written;
    Atom revert_error, adoption_revert_error; /* set while a needed write repeats one that had no lasting effect */
    Time error_written_at; /* of an EDS: when its status was last written in place of a delayed decision */
} TrackedObject;

void tracked_object_clear(TrackedObject *tracked);

/* Call for a watch event. Returns false if `persisted` is already newer. */
bool tracked_object_observe(TrackedObject *tracked, json_t *object);

/* Call after a successful write that stored `result` at `resource_version`. */
void tracked_object_apply_write(TrackedObject *tracked, json_t *result, uint64_t resource_version);

typedef struct {
    bool is_status; /* for the status subresource */
    json_t *patch;  /* a merge patch, with the persisted resourceVersion as its precondition */
    json_t *result;
} ObjectPatch;

/* Returns the next write towards `desired`: metadata and spec first, then the status. The caller owns its values. */
ObjectPatch tracked_object_get_next_patch(const TrackedObject *tracked, json_t *desired);
