/* Detects writes that succeed without a lasting effect, because a mutating webhook or another controller strips or
 * reverts a field, and limits how often they are repeated. */
#pragma once

#include "model/backoff.h"

#include <jansson.h>

/* Counts the repetitions of a successful write. The first few need no delay, because a user can cause them. A zeroed
 * RepetitionLimiter has counted none. */
typedef struct {
    int count;
    Time repeated_at;
    Backoff backoff;
} RepetitionLimiter;

void repetition_limiter_record(RepetitionLimiter *limiter, Time now);

/* Returns true if the repetitions are reported and delayed until `backoff.retry_at`. */
bool repetition_limiter_is_engaged(const RepetitionLimiter *limiter, Time now);

/* The values that the controller last wrote to one object. A field is a label, an annotation, or another child of
 * metadata, spec or status. A zeroed WrittenFields is empty. */
typedef struct {
    json_t *values, *previous_values; /* field path -> hash of the value after and before its write; null if absent */
    Time written_at;
    RepetitionLimiter limiter;
} WrittenFields;

void written_fields_clear(WrittenFields *fields);

/* Clears `fields` if the last write is too old to be part of a loop. */
void written_fields_expire(WrittenFields *fields, Time now);

/* Returns the path of a field in `patch` whose last write is undone in `object`, or NULL. The caller frees
 * it. */
char *written_fields_find_reverted(const WrittenFields *fields, json_t *patch, const json_t *object);

/* Call after `patch` has succeeded. `after` is the object that it was meant to produce. */
void written_fields_record(WrittenFields *fields, json_t *patch, const json_t *before, const json_t *after, Time now);

/* Call if `patch` may have been applied, or if its fields need no tracking. */
void written_fields_forget(WrittenFields *fields, json_t *patch);
