#include "controller/runtime/job_pool.h"

#include <criterion/criterion.h>

typedef struct {
    char name;
    bool is_obsolete, has_run;
    uv_sem_t may_finish;
} TestJob;

static uv_loop_t loop;
static JobPool *pool;
static TestJob jobs[5];
static GString *completed_names; /* in uppercase if the job has run */

static void run_job(void *data)
{
    TestJob *job = data;
    uv_sem_wait(&job->may_finish);
    job->has_run = true;
}

static bool is_job_needed(void *data)
{
    return !((const TestJob *)data)->is_obsolete;
}

static void handle_completion(void *data)
{
    const TestJob *job = data;
    g_string_append_c(completed_names, job->has_run ? g_ascii_toupper(job->name) : job->name);
}

/* Submits the jobs a, b, c and so on, one for each tenant in `tenants`. */
static void submit_jobs(const char *tenants)
{
    for (int i = 0; tenants[i]; i++) {
        jobs[i].name = (char)('a' + i);
        uv_sem_init(&jobs[i].may_finish, 0);
        g_auto(Atom) tenant = atom_new((char[]){tenants[i], '\0'});
        job_pool_submit(pool, tenant, &(JobHandler){run_job, is_job_needed, handle_completion, &jobs[i]});
    }
}

/* Lets each job in `names` finish, and waits for it. The test times out if that job has not started. */
static void finish_jobs(const char *names)
{
    for (; *names; names++) {
        uv_sem_post(&jobs[*names - 'a'].may_finish);
        while (!strchr(completed_names->str, g_ascii_toupper(*names)))
            uv_run(&loop, UV_RUN_ONCE);
    }
}

static void set_up(void)
{
    uv_loop_init(&loop);
    pool = job_pool_create(&loop);
    completed_names = g_string_new(NULL);
}

static void tear_down(void)
{
    g_clear_pointer(&pool, job_pool_destroy);
    cr_expect_eq(uv_loop_close(&loop), 0);
    g_string_free(completed_names, TRUE);
}

TestSuite(job_pool, .init = set_up, .fini = tear_down, .timeout = 30);

Test(job_pool, one_tenant_leaves_a_thread_for_another)
{
    submit_jobs("1112");
    finish_jobs("dabc");
    cr_expect_str_eq(completed_names->str, "DABC");
}

Test(job_pool, tenants_take_turns)
{
    submit_jobs("12123");
    finish_jobs("aecbd");
    cr_expect_str_eq(completed_names->str, "AECBD");
}

Test(job_pool, obsolete_job_does_not_run)
{
    submit_jobs("111");
    jobs[1].is_obsolete = true;
    finish_jobs("ac");
    cr_expect_str_eq(completed_names->str, "bAC");
}

Test(job_pool, destroy_cancels_waiting_jobs_and_completes_running_jobs)
{
    submit_jobs("1234");
    g_clear_pointer(&pool, job_pool_destroy);
    cr_expect_str_eq(completed_names->str, "cd");
    finish_jobs("ab");
    cr_expect_str_eq(completed_names->str, "cdAB");
}
