/* A work queue on the event loop. An item is queued at most once, and runs at the earliest time requested for it.
 *
 * Items run after the loop has read every ready socket, so a burst of events causes one run and a single event adds no
 * delay. Running an item clears all requests for it, including its deadline. Enqueueing allocates nothing. */
#pragma once

#include "model/time.h"

#include <uv.h>

/* For a queue whose items do work for tenants. Timers and sockets wait for at most this long, plus two items. */
#define TENANT_TIME_SLICE (2 * MILLISECOND)

typedef struct WorkQueue WorkQueue;

/* May enqueue, remove or free any item, including its own. */
typedef void WorkFunction(void *data);

/* Embedded in the object that is queued. The fields are private to workqueue.c. */
typedef struct {
    WorkQueue *queue;
    WorkFunction *run;
    void *data;
    GQueue *list; /* the list that contains `link`, or NULL if the item is not queued */
    GList link;
    Time deadline; /* on the monotonic clock, or NEVER */
} WorkItem;

/* `has_capacity` may be NULL if work_item_enqueue_on_capacity is not used. */
WorkQueue *work_queue_create(uv_loop_t *loop, bool (*has_capacity)(void *data), void *data);

/* Remove all items first. */
void work_queue_destroy(WorkQueue *queue);

/* Call this when `has_capacity` may have become true. */
void work_queue_notify_capacity(WorkQueue *queue);

/* After running items for `time_slice`, the queue returns to the loop, and continues in its next iteration. */
void work_queue_set_time_slice(WorkQueue *queue, Duration time_slice);

/* Returns the number of items that are ready or waiting for capacity. */
unsigned work_queue_get_depth(const WorkQueue *queue);

void work_item_init(WorkItem *item, WorkQueue *queue, WorkFunction *run, void *data);

/* Runs `item` before the loop next blocks, regardless of capacity. */
void work_item_enqueue(WorkItem *item);

/* Runs `item` after `delay` at the latest, regardless of capacity. */
void work_item_enqueue_after(WorkItem *item, Duration delay);

/* Runs `item` when the queue has capacity. Waiting items run in FIFO order. */
void work_item_enqueue_on_capacity(WorkItem *item);

/* If `item` is due, runs it now instead of from the loop. */
void work_item_flush(WorkItem *item);

/* Cancels all requests for `item`. Call it before freeing the item. */
void work_item_remove(WorkItem *item);
