#include "kube/transport/connection_health.h"

#include <criterion/criterion.h>

Test(connection_health, idle_watches_restart_at_staggered_times)
{
    Time deadlines[8] = {0};
    ConnectionPools pools = {.multiplexed = true, .streaming_call_count = G_N_ELEMENTS(deadlines)};
    Time last_restart_at = 0;
    for (Time now = 0; now < 24 * HOUR; now += SECOND) {
        for (size_t i = 0; i < G_N_ELEMENTS(deadlines); i++) {
            if (deadlines[i] > now)
                continue;
            cr_assert(now == 0 || now - last_restart_at > 20 * SECOND);
            last_restart_at = now;
            deadlines[i] = now + connection_pools_allocate_watch_timeout(&pools, now);
        }
    }
    cr_expect(last_restart_at > 23 * HOUR);
}

Test(connection_health, watch_timeout_is_bounded_under_repeated_failures)
{
    ConnectionPools pools = {.multiplexed = true, .streaming_call_count = 1};
    for (Time now = 0; now < HOUR; now += SECOND) {
        Duration timeout = connection_pools_allocate_watch_timeout(&pools, now);
        cr_assert(timeout >= 5 * MINUTE && timeout < HOUR);
    }
}

Test(connection_health, watch_timeout_is_short_if_probes_cannot_share_the_connection)
{
    cr_expect(connection_pools_allocate_watch_timeout(
                  &(ConnectionPools){.multiplexed = false, .streaming_call_count = 1}, 0) < MINUTE);
    cr_expect(connection_pools_allocate_watch_timeout(
                  &(ConnectionPools){.multiplexed = true, .streaming_call_count = 100}, 0) < MINUTE);
}
