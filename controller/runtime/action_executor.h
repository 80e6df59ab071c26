/* Executes the actions of one rollout, and passes their responses back to it. */
#pragma once

#include "controller/runtime/affinity_lister.h"
#include "controller/runtime/services.h"
#include "controller/runtime/stats.h"
#include "controller/runtime/workqueue.h"
#include "strategy/rollout.h"

typedef struct ActionExecutor ActionExecutor;

/* One EDS's rollout, for the modules that pass it input. All fields are borrowed from its reconciler. */
typedef struct {
    Atom namespace, name;
    Rollout *rollout;
    WorkItem *work_item; /* enqueue it to request a reconcile */
} RolloutHandle;

/* The arguments must stay valid until action_executor_destroy. */
ActionExecutor *action_executor_create(const Services *services, AffinityLister *affinity_lister,
                                       ControllerStats *stats, const RolloutHandle *eds);

/* The responses to actions that are still in flight are discarded. */
void action_executor_destroy(ActionExecutor *executor);

/* Takes ownership of `action`. Passes the response to the rollout from the loop, then requests a reconcile. */
void action_executor_execute(ActionExecutor *executor, Action *action);
