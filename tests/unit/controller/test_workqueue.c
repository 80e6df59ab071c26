#include "controller/runtime/workqueue.h"

#include <criterion/criterion.h>

typedef struct TestItem {
    char name;
    WorkItem work_item;
    void (*on_run)(WorkItem *target); /* optional */
    struct TestItem *target;
} TestItem;

static uv_loop_t loop;
static WorkQueue *queue;
static TestItem a, b, c;
static int capacity;       /* each run consumes 1 */
static GString *run_order; /* the names of the items that have run */

static bool has_capacity(void *data)
{
    return capacity > 0;
}

static void run_item(void *data)
{
    const TestItem *item = data;
    g_string_append_c(run_order, item->name);
    capacity = MAX(capacity - 1, 0);
    if (item->on_run)
        item->on_run(&item->target->work_item);
}

static void init_item(TestItem *item, char name)
{
    *item = (TestItem){name};
    work_item_init(&item->work_item, queue, run_item, item);
}

static void set_up(void)
{
    uv_loop_init(&loop);
    queue = work_queue_create(&loop, has_capacity, NULL);
    run_order = g_string_new(NULL);
    init_item(&a, 'a');
    init_item(&b, 'b');
    init_item(&c, 'c');
}

static void tear_down(void)
{
    work_queue_destroy(queue);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_expect_eq(uv_loop_close(&loop), 0);
    g_string_free(run_order, TRUE);
}

/* Runs one loop iteration without blocking. Returns the names of all items that have run. */
static const char *run_iteration(void)
{
    uv_run(&loop, UV_RUN_NOWAIT);
    return run_order->str;
}

/* Blocks until the items have run `count` times in total. Returns their names. */
static const char *wait_for_runs(size_t count)
{
    while (run_order->len < count)
        cr_assert(uv_run(&loop, UV_RUN_ONCE) || run_order->len >= count, "the loop is idle after \"%s\"",
                  run_order->str);
    return run_order->str;
}

TestSuite(workqueue, .init = set_up, .fini = tear_down, .timeout = 30);

Test(workqueue, items_run_once_in_fifo_order_from_the_loop)
{
    work_item_enqueue(&b.work_item);
    work_item_enqueue(&a.work_item);
    work_item_enqueue(&b.work_item);
    work_item_enqueue_on_capacity(&b.work_item);
    cr_expect_str_empty(run_order->str);
    cr_expect_eq(work_queue_get_depth(queue), 2);
    cr_expect_str_eq(run_iteration(), "ba");
    cr_expect_str_eq(run_iteration(), "ba");
    cr_expect_eq(work_queue_get_depth(queue), 0);
}

Test(workqueue, item_that_enqueues_itself_runs_once_per_iteration)
{
    a.on_run = work_item_enqueue;
    a.target = &a;
    work_item_enqueue(&a.work_item);
    cr_expect_str_eq(run_iteration(), "a");
    cr_expect_str_eq(wait_for_runs(2), "aa");
}

Test(workqueue, waiting_items_share_capacity_in_fifo_order)
{
    a.on_run = work_item_enqueue_on_capacity;
    a.target = &a;
    work_item_enqueue_on_capacity(&a.work_item);
    work_item_enqueue_on_capacity(&b.work_item);
    cr_expect_str_empty(run_iteration());
    cr_expect_eq(work_queue_get_depth(queue), 2);
    for (size_t count = 1; count <= 3; count++) {
        capacity = 1;
        work_queue_notify_capacity(queue);
        wait_for_runs(count);
    }
    cr_expect_str_eq(run_iteration(), "aba");
}

Test(workqueue, running_item_can_enqueue_the_last_waiting_item)
{
    capacity = 10;
    a.on_run = work_item_enqueue;
    a.target = &b;
    work_item_enqueue_on_capacity(&a.work_item);
    work_item_enqueue_on_capacity(&b.work_item);
    cr_expect_str_eq(run_iteration(), "ab");
}

Test(workqueue, empty_queue_leaves_no_active_handle)
{
    capacity = 1;
    a.on_run = work_item_enqueue;
    a.target = &b;
    work_item_enqueue_on_capacity(&a.work_item);
    cr_expect_str_eq(run_iteration(), "ab");
    cr_expect_not(uv_loop_alive(&loop));
}

Test(workqueue, running_item_can_remove_the_last_ready_item)
{
    a.on_run = work_item_remove;
    a.target = &b;
    work_item_enqueue(&a.work_item);
    work_item_enqueue(&b.work_item);
    cr_expect_str_eq(run_iteration(), "a");
}

Test(workqueue, delayed_item_runs_at_its_earliest_deadline)
{
    Time started_at = g_get_monotonic_time();
    work_item_enqueue_after(&a.work_item, HOUR);
    work_item_enqueue_after(&b.work_item, HOUR);
    work_item_enqueue_after(&b.work_item, 20 * MILLISECOND);
    work_item_enqueue_after(&b.work_item, HOUR);
    work_item_enqueue_after(&c.work_item, 40 * MILLISECOND);
    cr_expect_eq(work_queue_get_depth(queue), 0);
    cr_expect_str_eq(wait_for_runs(2), "bc");
    cr_expect_geq(g_get_monotonic_time() - started_at, 40 * MILLISECOND);
}

Test(workqueue, deadline_applies_while_waiting_for_capacity)
{
    work_item_enqueue_on_capacity(&a.work_item);
    work_item_enqueue_after(&a.work_item, MILLISECOND);
    cr_expect_str_eq(wait_for_runs(1), "a");
}

Test(workqueue, running_or_removing_an_item_clears_its_deadline)
{
    work_item_enqueue_after(&a.work_item, 10 * MILLISECOND);
    work_item_enqueue(&a.work_item);
    work_item_enqueue_after(&b.work_item, 10 * MILLISECOND);
    work_item_remove(&b.work_item);
    cr_expect_str_eq(run_iteration(), "a");
    work_item_enqueue_after(&a.work_item, HOUR);
    work_item_enqueue_after(&c.work_item, 30 * MILLISECOND);
    cr_expect_str_eq(wait_for_runs(2), "ac");
}

Test(workqueue, expired_time_slice_returns_to_the_loop_between_items)
{
    work_queue_set_time_slice(queue, 0);
    work_item_enqueue(&a.work_item);
    work_item_enqueue(&b.work_item);
    work_item_enqueue(&c.work_item);
    cr_expect_str_eq(run_iteration(), "a");
    work_item_enqueue(&a.work_item);
    cr_expect_str_eq(run_iteration(), "ab");
    cr_expect_str_eq(wait_for_runs(4), "abca");
}

Test(workqueue, waiting_items_do_not_starve_ready_items)
{
    work_queue_set_time_slice(queue, 0);
    capacity = 10;
    work_item_enqueue_on_capacity(&a.work_item);
    work_item_enqueue_on_capacity(&b.work_item);
    work_item_enqueue(&c.work_item);
    cr_expect_str_eq(run_iteration(), "ac");
    cr_expect_str_eq(run_iteration(), "acb");
}

Test(workqueue, flush_runs_ready_items_without_the_loop)
{
    work_item_enqueue(&a.work_item);
    work_item_enqueue_on_capacity(&b.work_item);
    work_item_enqueue_after(&c.work_item, HOUR);
    work_item_flush(&a.work_item);
    work_item_flush(&b.work_item);
    work_item_flush(&c.work_item);
    cr_expect_str_eq(run_order->str, "a");
    cr_expect_str_eq(run_iteration(), "a");
}
