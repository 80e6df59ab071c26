/* The client's two connection pools, and detection of dead connections. Private to kube/.
 *
 * Watches have their own pool, because a connection that carries writes delivers watch events too slowly. A connection
 * can stop responding without being closed; a call on it then times out, and the pool's connections are closed. A
 * healthy watch can be idle for minutes, so with HTTP/2 an idle watch pool is probed. If a probe might not use the same
 * connection as the watches, they get short timeouts instead. */
#pragma once

#include "kube/transport/http.h"

/* Maximum delay of a probe's response or of the end of a watch. A loaded server can queue a request for 15 s. */
#define SERVER_QUEUE_TIMEOUT (17 * SECOND)

typedef struct {
    HttpClient *request_pool, *watch_pool; /* NULL after connection_pools_clear */
    int streaming_call_count;              /* calls that are queued for, or in flight on, `watch_pool` */
    Time last_watch_deadline;              /* the most recently assigned end time of a long watch */
    bool has_received_response;
    bool multiplexed; /* the most recent response used HTTP/2 */
    bool request_pool_dead, watch_pool_dead;
} ConnectionPools;

void connection_pools_init(ConnectionPools *pools, uv_loop_t *loop);
void connection_pools_clear(ConnectionPools *pools);

/* Updates the health state with the result of a call that had `timeout`. Pass `timeout_is_conclusive` if the call
 * cannot time out on a working connection. */
void connection_pools_record_response(ConnectionPools *pools, const HttpResponse *response, Duration timeout,
                                      bool timeout_is_conclusive);

/* Disconnects the pools that are marked dead, which fails their calls. */
void connection_pools_disconnect_dead(ConnectionPools *pools);

/* Returns whether to probe `watch_pool` now, and sets `next_check_delay`. */
bool connection_pools_is_probe_due(const ConnectionPools *pools, Duration *next_check_delay);

/* Returns the server-side timeout for the next watch. */
Duration connection_pools_allocate_watch_timeout(ConnectionPools *pools, Time now);
