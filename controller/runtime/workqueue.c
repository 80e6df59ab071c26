#include "controller/runtime/workqueue.h"

struct WorkQueue {
    bool (*has_capacity)(void *data);
    void *data;
    Duration time_slice;
    GQueue ready, waiting_for_capacity, delayed;
    uv_check_t check; /* runs the items after I/O polling */
    uv_idle_t idle;   /* prevents polling from blocking while an item is due */
    uv_timer_t timer;
    Time timer_deadline; /* not later than any item's deadline; NEVER if `timer` is stopped */
    int open_handle_count;
};

static void unlink_item(WorkItem *item)
{
    if (item->list)
        g_queue_unlink(g_steal_pointer(&item->list), &item->link);
}

static void move_item(WorkItem *item, GQueue *list)
{
    unlink_item(item);
    item->list = list;
    g_queue_push_tail_link(list, &item->link);
}

void work_item_init(WorkItem *item, WorkQueue *queue, WorkFunction *run, void *data)
{
    *item = (WorkItem){.queue = queue, .run = run, .data = data, .link.data = item, .deadline = NEVER};
}

void work_item_remove(WorkItem *item)
{
    unlink_item(item);
    item->deadline = NEVER;
}

static bool can_run_waiting_item(const WorkQueue *queue)
{
    return queue->waiting_for_capacity.head && queue->has_capacity(queue->data);
}

static void run_first_item(GQueue *list)
{
    WorkItem *item = g_queue_peek_head(list);
    work_item_remove(item);
    item->run(item->data);
}

void work_item_flush(WorkItem *item)
{
    if (item->list != &item->queue->ready)
        return;
    work_item_remove(item);
    item->run(item->data);
}

/* The initial lengths bound the loops, so that an item that enqueues itself cannot starve I/O. A list can become empty
 * earlier, because a running item can move or remove other items. The first item of each list runs even after the time
 * slice has ended, so that neither list starves the other. */
static void run_due_items(WorkQueue *queue)
{
    Time deadline = g_get_monotonic_time() + queue->time_slice;
    for (unsigned count = queue->waiting_for_capacity.length; count > 0 && can_run_waiting_item(queue); count--) {
        run_first_item(&queue->waiting_for_capacity);
        if (g_get_monotonic_time() >= deadline)
            break;
    }
    for (unsigned count = queue->ready.length; count > 0 && queue->ready.head; count--) {
        run_first_item(&queue->ready);
        if (g_get_monotonic_time() >= deadline)
            break;
    }
}

static void handle_check(uv_check_t *check)
{
    WorkQueue *queue = check->data;
    run_due_items(queue);
    if (!queue->ready.head && !can_run_waiting_item(queue))
        uv_idle_stop(&queue->idle);
    if (work_queue_get_depth(queue) == 0)
        uv_check_stop(check);
}

static void handle_idle(uv_idle_t *idle)
{
}

static void schedule_flush(WorkQueue *queue)
{
    uv_check_start(&queue->check, handle_check);
    uv_idle_start(&queue->idle, handle_idle);
}

void work_item_enqueue(WorkItem *item)
{
    if (item->list != &item->queue->ready)
        move_item(item, &item->queue->ready);
    schedule_flush(item->queue);
}

void work_queue_notify_capacity(WorkQueue *queue)
{
    if (can_run_waiting_item(queue))
        schedule_flush(queue);
}

void work_item_enqueue_on_capacity(WorkItem *item)
{
    WorkQueue *queue = item->queue;
    if (!item->list || item->list == &queue->delayed)
        move_item(item, &queue->waiting_for_capacity);
    uv_check_start(&queue->check, handle_check);
    work_queue_notify_capacity(queue);
}

static void handle_timer(uv_timer_t *timer);

/* Restarts the timer only for an earlier deadline, so an item that requests the same deadline on every run causes no
 * timer operation. The timer may therefore expire when no item is due. */
static void update_timer(WorkQueue *queue, Time deadline, Time now)
{
    if (deadline >= queue->timer_deadline)
        return;
    queue->timer_deadline = deadline;
    uv_update_time(queue->timer.loop);
    uv_timer_start(&queue->timer, handle_timer, (uint64_t)((deadline - now) / MILLISECOND + 1), 0);
}

/* Returns the earliest deadline of the items that remain in `list`. */
static Time enqueue_expired_items(GQueue *list, Time now)
{
    Time earliest_deadline = NEVER;
    for (const GList *link = list->head; link;) {
        WorkItem *item = link->data;
        link = link->next;
        if (item->deadline <= now)
            work_item_enqueue(item);
        else
            earliest_deadline = MIN(earliest_deadline, item->deadline);
    }
    return earliest_deadline;
}

static void handle_timer(uv_timer_t *timer)
{
    WorkQueue *queue = timer->data;
    Time now = g_get_monotonic_time();
    queue->timer_deadline = NEVER;
    update_timer(queue, enqueue_expired_items(&queue->delayed, now), now);
    update_timer(queue, enqueue_expired_items(&queue->waiting_for_capacity, now), now);
}

void work_item_enqueue_after(WorkItem *item, Duration delay)
{
    Time now = g_get_monotonic_time();
    Time deadline = now + CLAMP(delay, 0, NEVER - now);
    item->deadline = MIN(item->deadline, deadline);
    if (!item->list)
        move_item(item, &item->queue->delayed);
    update_timer(item->queue, deadline, now);
}

unsigned work_queue_get_depth(const WorkQueue *queue)
{
    return queue->ready.length + queue->waiting_for_capacity.length;
}

void work_queue_set_time_slice(WorkQueue *queue, Duration time_slice)
{
    queue->time_slice = time_slice;
}

WorkQueue *work_queue_create(uv_loop_t *loop, bool (*has_capacity)(void *data), void *data)
{
    WorkQueue *queue = g_new(WorkQueue, 1);
    *queue = (WorkQueue){.has_capacity = has_capacity,
                         .data = data,
                         .time_slice = HOUR,
                         .timer_deadline = NEVER,
                         .open_handle_count = 3};
    uv_check_init(loop, &queue->check);
    uv_idle_init(loop, &queue->idle);
    uv_timer_init(loop, &queue->timer);
    queue->check.data = queue->idle.data = queue->timer.data = queue;
    return queue;
}

static void handle_close(uv_handle_t *handle)
{
    WorkQueue *queue = handle->data;
    if (--queue->open_handle_count == 0)
        g_free(queue);
}

void work_queue_destroy(WorkQueue *queue)
{
    uv_close((uv_handle_t *)&queue->check, handle_close);
    uv_close((uv_handle_t *)&queue->idle, handle_close);
    uv_close((uv_handle_t *)&queue->timer, handle_close);
}
