/* The process-wide objects that the controllers share. */
#pragma once

#include "controller/analysis/provider_client.h"
#include "controller/runtime/event_recorder.h"
#include "controller/runtime/job_pool.h"

/* All fields are borrowed, and outlive the controllers. */
typedef struct {
    uv_loop_t *loop;
    KubeClient *client;
    EventRecorder *event_recorder;
    ProviderClient *provider_client;
    JobPool *job_pool;
} Services;
