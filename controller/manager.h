/* Runs the informers, and one reconciler for each EDS. */
#pragma once

#include "controller/runtime/services.h"
#include "controller/runtime/stats.h"
#include "strategy/rollout.h"

typedef struct Manager Manager;

typedef struct {
    GStrv namespaces; /* borrowed; NULL means all namespaces */
    BindingMode binding;
    ValidationMode validation_mode;
    bool revert_failed_template;
} ManagerConfig;

/* Starts the informers. Call it only after this process has become the leader, so that their initial lists include the
 * previous leader's writes. */
Manager *manager_create(const Services *services, const ManagerConfig *config);

/* Requests in flight complete without effect when the Kubernetes client and the provider client are destroyed. */
void manager_destroy(Manager *manager);

ControllerStats manager_get_stats(const Manager *manager);

/* `replica_sets` is an array of the EDS's ERS objects. */
typedef void RolloutVisitor(void *data, const json_t *eds, const json_t *replica_sets, bool is_budget_exhausted);
void manager_for_each_rollout(const Manager *manager, RolloutVisitor *visit, void *data);
