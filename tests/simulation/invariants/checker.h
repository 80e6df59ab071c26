/* Checks the outcomes of a rollout against the simulator's state, which includes the hidden defect of each release.
 * Only incremental_consistency.c reads the engine's state.
 *
 * The controller cannot react to a change before its watch delivers it, so decisions are checked against the observed
 * state. The controller's own requests are counted by their actual effect, regardless of their responses. */
#pragma once

#include "tests/simulation/cluster/simulator.h"

#define MIN_LOST_NODE_LIMIT 2 /* the circuit breaker allows this many lost nodes, or `tolerance` if that is more */

/* Why a pod was deleted, which determines the limit that applies. */
typedef enum {
    REPLACEMENT_NONE,
    REPLACEMENT_ROLLING_UPDATE,
    REPLACEMENT_UNREADY_POD,   /* the rolling update replaces a pod that was already unready */
    REPLACEMENT_DEGRADED_NODE, /* the rolling update replaces a pod on a node that is NotReady or under pressure */
    REPLACEMENT_CANARY,
    REPLACEMENT_ROLLBACK,
} ReplacementKind;

/* Decoded from the observed EDS and ERSs before each reconcile. */
typedef struct {
    const SimStrategy *strategy;
    SimErs *active, *canary;
    NodeMask canary_node_mask;
    int template_release, step_index;
    bool paused, frozen, resume;
    bool has_override; /* a `resume`, `retry` or `unpause` command is set */
} ObservedRollout;

typedef struct {
    Time started_at;
    GateOutcome outcome;
} ObservedCheck;

/* The controller's last deletion of a node's only pod. */
typedef struct {
    ReplacementKind kind; /* reset to REPLACEMENT_NONE when the node has an available pod again */
    const SimErs *desired_ers;
    Time started_at;
    const SimPod *deleted_pod;
} SimDisruption;

/* What the cluster did to the rollout, apart from the defects of releases. */
typedef struct {
    Time started_at, ended_at; /* of all operations and injected faults; 0 if there were none */
    int container_failure_count;
    int relabel_count; /* changes of a node's labels or taints */
} Disturbances;

typedef struct InvariantChecker {
    ObservedRollout observed;
    SimErs *stored_active; /* the actual status.activeReplicaSet */
    Time controller_started_at;
    Disturbances disturbances;
    bool was_resumed; /* `resume` has reset the restart counts */
    NodeMask
        updated_node_masks[MAX_RELEASE_COUNT]; /* by release: the nodes on which a pod was created or deleted for it */

    /* disruption.c */
    SimDisruption disruptions[MAX_NODE_COUNT];
    NodeMask rolled_back_node_mask;
    Time deletion_times[8]; /* ring buffer of the rolling update's deletions, indexed by `deletion_count` */
    int deletion_count;
    const SimStrategy *deletion_strategy; /* the strategy that applied to `deletion_times` */

    /* harm.c. A user's override resets these. */
    const SimErs *halted_ers;
    Time harm_reset_at;
    NodeMask killed_node_mask;   /* nodes that the active release killed, and whose deletion was observed */
    NodeMask harmed_canary_mask; /* nodes on which the canary's defect has shown during the current step */
    bool missed_node_events;     /* the controller may not have observed a node's last state before its deletion */

    /* promotion.c: the current canary step. */
    Duration baked_duration;
    Time baking_since;                                /* 0 while the canary is not Ready */
    Time bake_ended_at;                               /* when `baked_duration` reached the step's duration, or 0 */
    Duration lost_bake_duration;                      /* `baked_duration` when `lost_unready_node` was set */
    bool lost_unready_node;                           /* a canary node was deleted while unready */
    ObservedCheck checks[GATE_CONFIRM_PROMOTION + 1]; /* the latest check of each GateKind */
} InvariantChecker;

/* checker.c */

/* Returns a new Simulator with an InvariantChecker attached. */
Simulator *checker_create_simulator(uint64_t seed, bool trace_enabled);

/* observed_state.c: queries on the observed state. */

NodeMask get_canary_node_mask(Simulator *sim, const json_t *eds);
/* Returns "step" from `progress`, the value of ANNOTATION_CANARY_PROGRESS, or 0. Accepts NULL. */
int parse_step_index(const char *progress);
bool has_failed_condition(const json_t *ers);
/* Returns the reason of the Ready condition of `eds`, or "". */
const char *get_ready_reason(const json_t *eds);
/* Returns the existing ERS for the actual spec.template, or NULL. */
SimErs *find_current_ers(const Simulator *sim);
void observed_rollout_refresh(Simulator *sim);
bool is_canary_node(const ObservedRollout *observed, const SimNode *node);
const SimErs *get_desired_ers(const ObservedRollout *observed, const SimNode *node);
SimEligibility get_eligibility(const Simulator *sim, const SimNode *node, const SimErs *ers);
/* Resolves `count`, a field of rollingUpdate, to the largest value that it may have. */
int resolve_limit(Simulator *sim, IntOrPercent count);
/* Returns true if `node` is Ready and not under pressure. */
bool is_node_healthy(const SimNode *node);
/* Returns false for a pod whose ERS was deleted, because the garbage collector deletes that pod. */
bool is_pod_managed(const SimPod *pod);
/* Returns true if `pod` is managed, is not Failed or terminating, and has no delete request in flight. */
bool is_pod_live(const SimPod *pod);
/* Returns the longest time for which the controller may consider `pod` to have been Ready. The kubelet's clock
 * matters only if the pod became Ready before the controller started. */
Duration get_max_ready_duration(const Simulator *sim, const SimPod *pod);
/* These two differ only while the pod has just become Ready. Each check uses the one that favors the controller. */
bool is_pod_possibly_available(const Simulator *sim, const SimPod *pod);
bool is_pod_certainly_available(const Simulator *sim, const SimPod *pod);
/* Returns a live pod with the release of `ers`, preferring a Ready one, or NULL. */
const SimPod *find_live_pod(const SimNode *node, const SimErs *ers);
/* Uses is_pod_possibly_available. `excluded_pod` may be NULL. */
bool has_available_pod(const Simulator *sim, const SimNode *node, const SimPod *excluded_pod);
/* Returns true if the canary is paused or has failed. */
bool is_canary_blocked(const Simulator *sim);
/* Returns how many of `node_count` nodes may be unhealthy: `tolerance`, but never all of them. */
int get_tolerated_count(const SimStrategy *strategy, int node_count);
/* Returns the largest number of nodes that step `step_index` may select. */
int get_max_canary_size(const Simulator *sim, int step_index);

/* harm.c: a release harms a bounded number of nodes. */

/* Returns true if the defect of `pod` has shown, and the pod has not been Ready for `window` since, nor will be. */
bool is_defect_visible(const Simulator *sim, const SimPod *pod, Duration window);
/* `resumed_at` is 0 unless `resume` is the cause. Nodes that got the release before that time no longer count. */
void reset_harm(InvariantChecker *checker, Time resumed_at);
void record_canary_harm(Simulator *sim);
void record_node_deletion(Simulator *sim, const SimNode *node);
/* Call when the rolling update starts to replace the working pod on `node`. */
void check_rolling_update_harm(Simulator *sim, const SimNode *node);
/* Call when the controller adds a node to the canary. */
void check_canary_harm(Simulator *sim);

/* disruption.c: the controller takes working pods from at most the budget's nodes at once. */

/* Ends the disruption of each node that has an available pod again, or that `resume` releases. */
void update_disruptions(Simulator *sim);
void check_pod_deletion(Simulator *sim, const SimPod *pod);
/* Call for each pod creation on `node`. */
void check_surge(Simulator *sim, const SimNode *node);
void check_ers_deletion(Simulator *sim, const SimErs *ers);

/* canary_isolation.c: an unpromoted revision runs only on canary nodes, whose number is limited. */

void check_pod_creation(Simulator *sim, const Action *action);
void check_stored_pod(Simulator *sim, const SimPod *pod);
/* `canary` is status.canary from a patch that sets `nodes`. */
void check_canary_nodes(Simulator *sim, const json_t *canary);

/* promotion.c: a step ends only after its bake time, and never with a visible defect. */

void reset_bake_time(InvariantChecker *checker);
/* Call before a reconcile. */
void record_bake_time(Simulator *sim);
/* Call after a reconcile. */
void suspend_bake_time(Simulator *sim);
void check_step_end(Simulator *sim);
void check_activation(Simulator *sim, const SimErs *ers);

/* incremental_consistency.c: the incrementally updated node table equals a full recomputation. */

void check_incremental_consistency(Simulator *sim);

/* quiescence.c: the controller has no busy loop, and sends no write at rest. */

void check_no_missed_requeue(Simulator *sim);
void check_creation_rate(Simulator *sim, const SimPod *pod);
/* Runs the simulation until no object has changed for longer than any timer. */
void run_until_idle(Simulator *sim);
/* Requires run_until_idle. */
void check_no_writes_at_rest(Simulator *sim);

/* status.c: the conditions and counters are true. */

/* `status` is the body of a patch to the EDS's status. */
void check_status_patch(Simulator *sim, const json_t *status);
/* Requires run_until_idle. */
void check_settled_status(Simulator *sim);

/* completion.c: nodes end with a working pod, and a clean release completes. Each function requires run_until_idle on
 * a cluster without remaining faults. */

bool has_working_pod(const SimNode *node);
void check_nodes_recovered(Simulator *sim);
/* Returns true if every eligible node has one working pod, of the template's release. */
bool is_rollout_complete(Simulator *sim);
void check_clean_release(Simulator *sim);
