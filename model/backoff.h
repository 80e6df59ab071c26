/* Exponential backoff for a failed request: 1 s, doubling up to 30 s, with jitter. A zeroed Backoff has no delay. */
#pragma once

#include "model/time.h"

typedef struct {
    int failure_count;
    Time retry_at;
} Backoff;

void backoff_record_failure(Backoff *backoff, Time now);
