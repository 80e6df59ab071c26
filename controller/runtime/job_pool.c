#include "controller/runtime/job_pool.h"

enum { MAX_RUNNING_JOB_COUNT = 2 }; /* libuv has 4 threads by default */

/* Reference-counted, because a running job can outlive job_pool_destroy. */
struct JobPool {
    uv_loop_t *loop;
    GQueue waiting, running; /* Job */
};

typedef struct {
    uv_work_t work;
    JobPool *pool;
    Atom tenant;
    JobHandler handler;
} Job;

static void complete_job(Job *job)
{
    job->handler.on_complete(job->handler.data);
    g_rc_box_release(job->pool);
    atom_unref(job->tenant);
    g_free(job);
}

static int compare_tenant(const void *job, const void *tenant)
{
    return ((const Job *)job)->tenant != tenant;
}

static void run_job(uv_work_t *work)
{
    const Job *job = work->data;
    job->handler.run(job->handler.data);
}

static void handle_job_end(uv_work_t *work, int status);

/* Also cancels the waiting jobs that are no longer needed, which frees their input. */
static void start_waiting_jobs(JobPool *pool)
{
    for (guint count = pool->waiting.length; count > 0; count--) {
        Job *job = g_queue_pop_head(&pool->waiting);
        if (!job->handler.is_needed(job->handler.data)) {
            complete_job(job);
        } else if (pool->running.length >= MAX_RUNNING_JOB_COUNT ||
                   g_queue_find_custom(&pool->running, job->tenant, compare_tenant)) {
            g_queue_push_tail(&pool->waiting, job);
        } else {
            g_queue_push_tail(&pool->running, job);
            uv_queue_work(pool->loop, &job->work, run_job, handle_job_end);
        }
    }
}

static void move_tenant_to_tail(GQueue *jobs, Atom tenant)
{
    GList *link = jobs->head;
    for (guint count = jobs->length; count > 0; count--) {
        GList *current = link;
        link = link->next;
        if (((const Job *)current->data)->tenant == tenant) {
            g_queue_unlink(jobs, current);
            g_queue_push_tail_link(jobs, current);
        }
    }
}

static void handle_job_end(uv_work_t *work, int status)
{
    Job *job = work->data;
    g_queue_remove(&job->pool->running, job);
    move_tenant_to_tail(&job->pool->waiting, job->tenant);
    start_waiting_jobs(job->pool);
    complete_job(job);
}

void job_pool_submit(JobPool *pool, Atom tenant, const JobHandler *handler)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.work.data = job, .pool = g_rc_box_acquire(pool), .tenant = atom_ref(tenant), .handler = *handler};
    g_queue_push_tail(&pool->waiting, job);
    start_waiting_jobs(pool);
}

JobPool *job_pool_create(uv_loop_t *loop)
{
    JobPool *pool = g_rc_box_new0(JobPool);
    pool->loop = loop;
    return pool;
}

void job_pool_destroy(JobPool *pool)
{
    while (pool->waiting.head)
        complete_job(g_queue_pop_head(&pool->waiting));
    g_rc_box_release(pool);
}
