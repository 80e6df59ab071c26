/* The rollout engine for one EDS, with all its ERSs and pods. It does no I/O and reads no clock.
 *
 * The put and remove functions deliver changes in the cluster, and only mark state dirty. rollout_reconcile turns the
 * current state into actions. The response to each action returns through rollout_handle_response. Until the watch
 * shows the effect of a write, the rollout counts that write as done. */
#pragma once

#include "strategy/action.h"
#include "strategy/revision/eds.h"

typedef struct Rollout Rollout;

typedef struct {
    BindingMode binding;
    ValidationMode validation_mode;
    bool revert_failed_template;
    GateAuthorizer *authorize_gate;
    /* Called for each decision after it is persisted, and for warnings. */
    void (*record_event)(void *data, const json_t *eds, bool warning, const char *reason, const char *message);
    void *data;
    /* A selection whose selection_estimate_cost() exceeds this becomes an ACTION_SELECT_NODES. 0 means no limit. */
    int64_t max_inline_selection_cost;
} RolloutConfig;

/* `config` must outlive the rollout. Here and below, the rollout takes its own references. */
Rollout *rollout_create(const RolloutConfig *config, json_t *eds);
void rollout_destroy(Rollout *rollout);

void rollout_put_eds(Rollout *rollout, json_t *eds);
void rollout_put_node(Rollout *rollout, const Node *node);
void rollout_remove_node(Rollout *rollout, const Node *node);

/* Pass every ERS and pod in the namespace that has the EDS's name label. The rollout checks their owners. */
void rollout_put_ers(Rollout *rollout, json_t *ers);
void rollout_remove_ers(Rollout *rollout, const json_t *ers);
void rollout_put_pod(Rollout *rollout, const Pod *pod);
void rollout_remove_pod(Rollout *rollout, const Pod *pod);

/* `settings` is an array of the EDS's Settings, or NULL. They are compared by address, so an edit is a new object. */
void rollout_put_settings(Rollout *rollout, const json_t *settings);

/* `daemonset` is the one that the EDS migrates from, or NULL after its deletion. Its pods go to rollout_put_pod. */
void rollout_put_old_daemonset(Rollout *rollout, const json_t *daemonset);

typedef struct {
    Time now;
    int available_request_count; /* how many requests can be sent at once */
    uint64_t pods_version;       /* the resourceVersion that the pod watch has reached */
    const char *input_error;     /* why an input cannot be read, or NULL; the reconcile then only writes the status */
} ReconcileInput;

typedef struct {
    Time requeue_at;     /* when to reconcile again even if nothing changes, or NEVER */
    bool needs_capacity; /* more requests are due than `available_request_count` allowed */
    bool has_error;      /* the status has a ReconcileError */
} ReconcileResult;

/* Appends to `actions`. The caller performs each, passes its response to rollout_handle_response, frees it, and
 * reconciles again. */
ReconcileResult rollout_reconcile(Rollout *rollout, const ReconcileInput *input, GPtrArray *actions);
void rollout_handle_response(Rollout *rollout, const Action *action, const ActionResponse *response, Time now);

/* Returns true if the response to a gate check, affinity query or selection is still needed. A spec edit or a new step
 * ends that. */
bool rollout_is_request_current(const Rollout *rollout, const Action *action);

/* Call in place of a reconcile that cannot run, so that the rows of deleted nodes do not accumulate. */
void rollout_prune_nodes(Rollout *rollout, const ReconcileInput *input);

/* Borrowed, with the rollout's own writes applied. */
json_t *rollout_get_eds(const Rollout *rollout);

/* Returns the revision that the EDS's status names as active. Returns NULL if it is missing, unusable or failed. */
const Revision *rollout_get_active_revision(const Rollout *rollout);

/* Returns a new array of the ERS objects. */
json_t *rollout_list_replica_sets(const Rollout *rollout);

/* Returns true if outdated pods remain and the budget allows no deletion. */
bool rollout_is_budget_exhausted(const Rollout *rollout);
