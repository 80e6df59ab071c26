#include "kube/transport/connection_health.h"

#define PROBE_IDLE_TIME (30 * SECOND)
#define MIN_LONG_WATCH_TIMEOUT (5 * MINUTE)
#define WATCH_DEADLINE_SPACING (25 * SECOND)

enum { MAX_WATCHES_PER_CONNECTION = 64 }; /* well below the 100 concurrent streams that servers allow */

void connection_pools_init(ConnectionPools *pools, uv_loop_t *loop)
{
    *pools = (ConnectionPools){.request_pool = http_create(loop), .watch_pool = http_create(loop)};
}

void connection_pools_clear(ConnectionPools *pools)
{
    pools->request_pool_dead = pools->watch_pool_dead = false;
    g_clear_pointer(&pools->request_pool, http_destroy);
    g_clear_pointer(&pools->watch_pool, http_destroy);
}

void connection_pools_record_response(ConnectionPools *pools, const HttpResponse *response, Duration timeout,
                                      bool timeout_is_conclusive)
{
    if (response->code != 0) {
        pools->has_received_response = true;
        pools->multiplexed = response->multiplexed;
    }
    if (!response->timed_out || !pools->request_pool)
        return;
    /* The same network fault probably affects both pools, and a write would detect it only after its own timeout. */
    if (timeout_is_conclusive)
        pools->watch_pool_dead = pools->request_pool_dead = true;
    else if (http_get_idle_time(pools->request_pool) >= timeout / 2)
        pools->request_pool_dead = true;
}

static void disconnect_if_dead(HttpClient *pool, bool *dead)
{
    if (!*dead)
        return;
    *dead = false;
    http_disconnect(pool, "the connection to the API server stopped responding");
}

void connection_pools_disconnect_dead(ConnectionPools *pools)
{
    disconnect_if_dead(pools->request_pool, &pools->request_pool_dead);
    disconnect_if_dead(pools->watch_pool, &pools->watch_pool_dead);
}

bool connection_pools_is_probe_due(const ConnectionPools *pools, Duration *next_check_delay)
{
    Duration idle_time = http_get_idle_time(pools->watch_pool);
    bool is_idle = idle_time >= PROBE_IDLE_TIME;
    *next_check_delay = is_idle ? PROBE_IDLE_TIME : PROBE_IDLE_TIME - idle_time;
    return is_idle && pools->streaming_call_count > 0 && pools->multiplexed;
}

Duration connection_pools_allocate_watch_timeout(ConnectionPools *pools, Time now)
{
    if (!pools->multiplexed || pools->streaming_call_count >= MAX_WATCHES_PER_CONNECTION)
        return g_random_int_range(40, 45) * SECOND;
    /* Staggers the deadlines, so that an idle client never restarts several watches at the same time. */
    Duration watch_timeout = pools->last_watch_deadline + WATCH_DEADLINE_SPACING - now;
    if (watch_timeout < MIN_LONG_WATCH_TIMEOUT ||
        watch_timeout > MIN_LONG_WATCH_TIMEOUT + MAX_WATCHES_PER_CONNECTION * WATCH_DEADLINE_SPACING)
        watch_timeout = MIN_LONG_WATCH_TIMEOUT;
    pools->last_watch_deadline = now + watch_timeout;
    return watch_timeout;
}
