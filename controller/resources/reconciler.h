/* Reconciles one EDS: owns its Rollout, runs it from the work queue, and executes the resulting actions. */
#pragma once

#include "controller/resources/migration.h"
#include "controller/resources/namespace_informers.h"

/* The state that all reconcilers share. */
typedef struct {
    Services services;
    RolloutConfig rollout_config;
    WorkQueue *queue;
    AffinityLister *affinity_lister;
    ControllerStats stats;
} ReconcilerEnvironment;

typedef struct {
    RolloutHandle eds;
    ReconcilerEnvironment *environment;
    const NamespaceInformers *informers;
    WorkItem work_item;
    ActionExecutor *executor;
    Migration *migration; /* NULL without the old-daemonset annotation */
} Reconciler;

/* Initializes the rollout from the contents of `informers`. `environment` and `informers` must outlive the result. */
Reconciler *reconciler_create(ReconcilerEnvironment *environment, const NamespaceInformers *informers, json_t *eds);
void reconciler_destroy(Reconciler *reconciler);

void reconciler_put_eds(Reconciler *reconciler, json_t *eds);

/* Passes the EDS's current Settings to the rollout, and requests a reconcile. */
void reconciler_update_settings(Reconciler *reconciler);

/* Requests a reconcile. It is skipped if an informer that it depends on has not synced. */
void reconciler_enqueue(Reconciler *reconciler);
