/* Runs long computations on libuv's thread pool. It uses only part of that pool, which DNS lookups share. Each tenant
 * runs one job at a time, and tenants take turns. */
#pragma once

#include "model/atom.h"

#include <stdbool.h>
#include <uv.h>

typedef struct JobPool JobPool;

typedef struct {
    void (*run)(void *data);         /* on another thread; not called if the job is cancelled first */
    bool (*is_needed)(void *data);   /* on the loop; false cancels a job that has not started */
    void (*on_complete)(void *data); /* on the loop, exactly once, whether or not `run` was called */
    void *data;
} JobHandler;

JobPool *job_pool_create(uv_loop_t *loop);

/* Cancels the jobs that have not started. The loop must run until the others have completed. */
void job_pool_destroy(JobPool *pool);

/* May call `on_complete` of other jobs before it returns. */
void job_pool_submit(JobPool *pool, Atom tenant, const JobHandler *handler);
