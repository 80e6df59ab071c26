#include "model/backoff.h"

#define MAX_DELAY (27 * SECOND) /* 30 s with the maximum jitter */

void backoff_record_failure(Backoff *backoff, Time now)
{
    Duration delay = MIN(SECOND << backoff->failure_count, MAX_DELAY);
    if (delay < MAX_DELAY)
        backoff->failure_count++;
    /* The jitter is a multiplicative hash of `now`, so the result depends only on the arguments. */
    uint64_t jitter = ((uint64_t)now * 0x9E3779B97F4A7C15U) >> 32U;
    backoff->retry_at = now + delay + (Duration)(jitter % (uint64_t)(delay / 9));
}
