/* The clock of the rollout engine. */
#pragma once

#include "model/time.h"

/* Returns the wall time of the first call plus the monotonic time since. A step of the system clock therefore changes
 * no duration that the engine measures. Not thread-safe. */
Time clock_get_time(void);
