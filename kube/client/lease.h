/* Reads and updates a leader-election Lease, compatibly with client-go. */
#pragma once

#include "model/time.h"

#include <jansson.h>

/* Returns a Lease that has no holder and does not exist on the server yet. */
json_t *lease_new(const char *namespace, const char *name);

/* Returns a borrowed string, which is empty if the Lease has no holder. */
const char *lease_get_holder(const json_t *lease);
Duration lease_get_duration(const json_t *lease);

/* Both return an updated copy of `lease`. `now` is wall-clock time; the stored timestamps are informational only. */
json_t *lease_acquire(const json_t *lease, const char *identity, Duration duration, Time now);
json_t *lease_release(const json_t *lease, Time now);
