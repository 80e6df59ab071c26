/* Tracks one retried request: whether it is in flight, when the next attempt is due, and why the last one failed.
 * A zeroed PendingRequest is idle and due. */
#pragma once

#include "model/atom.h"
#include "model/backoff.h"

typedef struct {
    unsigned request_id; /* not 0 while a request is in flight */
    Backoff backoff;
    Atom last_error; /* the most recent error to report, or NULL */
} PendingRequest;

static inline bool pending_request_is_in_flight(const PendingRequest *request)
{
    return request->request_id != 0;
}

/* Ends the request in flight and extends the backoff. A NULL `error` keeps `last_error`. */
void pending_request_record_failure(PendingRequest *request, const char *error, Time now);

/* Clears the backoff and `last_error`. A request in flight stays in flight. */
void pending_request_clear_failure(PendingRequest *request);

/* Returns `request` to the zeroed state. Call it after a success, and as the destructor. */
void pending_request_reset(PendingRequest *request);
