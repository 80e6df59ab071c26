#include "controller/runtime/clock.h"

Time clock_get_time(void)
{
    static Duration wall_time_offset;
    Time monotonic_time = g_get_monotonic_time();
    if (!wall_time_offset)
        wall_time_offset = g_get_real_time() - monotonic_time;
    return monotonic_time + wall_time_offset;
}
