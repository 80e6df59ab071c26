#include "controller/runtime/clock.h"

#include <criterion/criterion.h>
#include <time.h>

static Duration system_clock_step;

/* Replaces GLib's function in this program. */
gint64 g_get_real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000 + system_clock_step;
}

Test(clock, starts_at_the_wall_time_and_ignores_steps_of_the_system_clock)
{
    Time started_at = g_get_real_time();
    Time previous = clock_get_time();
    cr_expect_geq(previous, started_at);
    const Duration steps[] = {24 * HOUR, -24 * HOUR};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        system_clock_step = steps[i];
        g_usleep(MILLISECOND);
        Time now = clock_get_time();
        cr_expect_gt(now, previous);
        cr_expect_lt(now, started_at + HOUR);
        previous = now;
    }
}
