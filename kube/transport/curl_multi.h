/* Drives a libcurl multi handle from a libuv loop. Private to kube/.
 * A loop wakeup costs more CPU than a read, so reads are batched during a sustained burst. Data that arrives on an idle
 * socket is read immediately. */
#pragma once

#include <curl/curl.h>
#include <uv.h>

typedef struct MultiHandle MultiHandle;
typedef void MultiHandleCallback(void *data);

/* `on_activity` runs after libcurl has processed events, and may destroy the MultiHandle. `on_forced_read` runs after
 * each read that multi_handle_schedule_forced_read causes. */
MultiHandle *multi_handle_create(uv_loop_t *loop, MultiHandleCallback *on_activity, MultiHandleCallback *on_forced_read,
                                 void *data);

/* Closes all connections. Remove the easy handles first. */
void multi_handle_destroy(MultiHandle *multi);

/* Ends read batching until the next sustained burst. */
void multi_handle_reset_read_throttle(MultiHandle *multi);

/* Call it when a transfer receives data or completes. With libcurl before 8.1.0, which can leave received HTTP/2 frames
 * unprocessed, every socket is read once more after 50 ms without another call. Otherwise does nothing. */
void multi_handle_schedule_forced_read(MultiHandle *multi);

CURLM *multi_handle_get_curl(const MultiHandle *multi);
