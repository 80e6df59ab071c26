/* A discrete-event simulation of a cluster that runs the real strategy/ code on a fake clock.
 *
 * Each object has an actual state, which the API server stores, and an observed state, which the watches deliver to the
 * controller after a delay. Objects are freed with the Simulator, so a pointer stays valid after the object's deletion.
 */
#pragma once

#include "model/api_constants.h"
#include "model/object_meta.h"
#include "strategy/rollout.h"
#include "tests/simulation/cluster/workload_spec.h"

#define MAX_NODE_COUNT 64    /* including deleted nodes; limited by the width of NodeMask */
#define MAX_RELEASE_COUNT 10 /* releases are numbered from 1; a random scenario's final release is number 0 */
#define GRACE_PERIOD (30 * SECOND)
#define NODE_MONITOR_DELAY (47 * SECOND) /* from a kubelet's last report until its node is Ready=Unknown */
#define REBOOT_DURATION (30 * SECOND)    /* shorter than NODE_MONITOR_DELAY, so the node stays Ready */
#define FLAP_DURATION (40 * SECOND)

typedef uint64_t NodeMask; /* one bit per SimNode.index */

typedef enum { ADMIN_TAINT_NONE, ADMIN_TAINT_NO_SCHEDULE, ADMIN_TAINT_NO_EXECUTE } AdminTaint;

/* A Node object. */
typedef struct {
    Time created_at, ready_changed_at;
    bool exists, ready;
    char zone; /* 0 if the node has no zone label */
    bool is_arm64, in_pool, has_canary_label, cordoned;
    AdminTaint admin_taint; /* effect of the taint with key "reserved" */
    bool unreachable;       /* the Ready condition is Unknown */
    bool has_unready_taint; /* has the node controller's not-ready or unreachable taints */
    bool under_pressure;
    bool deleting; /* has a deletionTimestamp */
} SimNodeState;

typedef enum {
    MACHINE_RUNNING,
    MACHINE_PARTITIONED, /* its containers keep running, but its kubelet cannot reach the API server */
    MACHINE_STOPPED,
} MachineState;

typedef struct SimNode {
    int index;
    Atom name;
    SimNodeState actual, observed;
    const Node *record; /* built from `observed` */
    GPtrArray *pods;    /* SimPod that exist in the actual or the observed state */

    /* The true state, which the API does not show. */
    MachineState machine_state;
    Time machine_changed_at;
    Duration clock_skew;        /* added to the kubelet's timestamps */
    Duration image_pull_time;   /* delays the start of the node's first pod */
    bool fits_one_pod;          /* has capacity for only one of the EDS's pods */
    bool was_degraded;          /* has been Ready=False or under pressure */
    bool is_removed_gracefully; /* was cordoned or given a deletionTimestamp while Ready, for its removal */
    const Release *killed_by;   /* or NULL */
    int created_pod_count;
    bool had_unready_pod_at_removal; /* the controller cannot tell such a graceful removal from remediation */
    bool had_available_pod;          /* as the controller has observed */
} SimNode;

/* An EDS or ERS. */
typedef struct {
    json_t *actual;       /* NULL after deletion */
    json_t *last_watched; /* from the last watch event */
    json_t *observed;     /* the newer of `last_watched` and the last write response */
    bool deletion_observed;
    bool write_failed; /* the controller's last patch has failed, so it may be backing off */
} SimObject;

typedef struct {
    SimObject object;
    Atom name, uid, hash;
    int release;
    Time activated_at;         /* when status.activeReplicaSet last changed to this ERS */
    bool was_halted;           /* the circuit breaker has tripped for it at any time */
    bool was_complete;         /* the EDS has reported Complete while it was active */
    bool was_promoted;         /* has been status.activeReplicaSet at any time */
    NodeMask canary_node_mask; /* nodes that status.canary.nodes has listed for this ERS at any time */
} SimErs;

typedef enum { WAITING_NONE, WAITING_INITIALIZING, WAITING_IMAGE_PULL, WAITING_CRASH_LOOP } WaitingReason;

/* A Pod object. The kubelet's timestamps include SimNode.clock_skew. */
typedef struct {
    bool exists, bound, unschedulable, ready, has_canary_label, has_drain_label, orphaned, ended_by_shutdown;
    bool zero_grace_period; /* set by the kubelet's last update before the pod is removed */
    PodPhase phase;
    WaitingReason waiting_reason;
    int restart_count;
    Time started_at, ready_changed_at, last_restart_at, deleted_at;
    Duration last_run_duration;
    uint64_t resource_version;

    /* For the invariants. The controller cannot read these. */
    Time ready_since;  /* `ready_changed_at` on the simulator's clock */
    bool shows_defect; /* the release's defect has made the pod unready, or restarted it */
} SimPodState;

typedef enum { CONTAINER_CREATING, CONTAINER_RUNNING, CONTAINER_EXITED } ContainerState;

typedef struct {
    char *name, *uid;
    SimNode *node;
    SimErs *owner;
    int release;
    Time created_at;
    SimPodState actual, observed;
    const Pod *record;       /* built from `observed` */
    Time ready_observed_at;  /* when the running controller observed the last change of the Ready condition */
    Time next_transition_at; /* earliest time at which the kubelet changes the pod */
    bool stuck_terminating;  /* does not finish terminating after a deletion */
    bool is_first_on_node;   /* also true on a joining node until one of its pods has been available */
    int deletion_count;      /* the controller's delete requests that are in flight or were applied */
    Atom hash;               /* template hash, borrowed from the pod's first ERS; NULL if admission removed it */

    ContainerState container_state;
    Time container_started_at, container_exited_at;
    int symptom_count; /* how often the defect has taken effect */
} SimPod;

typedef enum { WATCH_NODES, WATCH_PODS, WATCH_ERS, WATCH_EDS, WATCH_KIND_COUNT } WatchKind;

typedef struct {
    Time next_delivery_at;      /* earliest time for the next watch event */
    uint64_t delivered_version; /* resourceVersion of the last watch event or list */
    uint64_t listed_version;    /* resourceVersion of the last list; watch events up to it are dropped */
    bool disconnected;
} SimWatch;

typedef struct Simulator Simulator;
typedef struct SimEvent SimEvent;
typedef void SimEventHandler(Simulator *sim, const SimEvent *event);

/* An entry in Simulator.event_queue. `handler` determines the type of `target` and the union's active field. */
struct SimEvent {
    SimEventHandler *handler;
    void *target;
    Time scheduled_at;
    uint64_t resource_version;
    union {
        SimNodeState node;
        SimPodState pod;
        json_t *object;
        WatchKind watch_kind;
        Time machine_changed_at; /* of the node when the event was scheduled */
    };
};

/* Settings that are constant during a scenario. */
typedef struct {
    BindingMode binding;
    bool revert_failed_template; /* --revert-failed-template */
    bool node_controller;        /* taint NotReady nodes and mark their pods unready */
    bool auto_repair;            /* replace a node that has been unreachable for a minute */
    bool pods_fail_on_sigterm;   /* a deleted pod passes through the phase Failed */
    bool admission_selects_pool; /* admission adds the nodeSelector pool=true to every pod */
    int max_request_count;       /* limit on the controller's requests in flight */
    int consistency_interval;    /* check_incremental_consistency runs once per this many reconciles */
} SimulatorOptions;

/* Callbacks through which the cluster model runs the invariant checker. All are required. */
typedef struct {
    void (*on_controller_start)(Simulator *sim);
    /* Called before `state` is copied to node->observed. */
    void (*on_node_observed)(Simulator *sim, const SimNode *node, const SimNodeState *state);
    void (*before_reconcile)(Simulator *sim);
    void (*after_reconcile)(Simulator *sim);
    /* `target_pod` is NULL unless `action` deletes a pod. */
    void (*on_action)(Simulator *sim, const Action *action, const SimPod *target_pod);
    void (*on_gate_result)(Simulator *sim, GateKind kind, Time started_at, GateOutcome outcome);
    /* `previous` is NULL if the object was created. */
    void (*on_object_stored)(Simulator *sim, const SimObject *stored, const json_t *previous);
    void (*on_pod_created)(Simulator *sim, const SimPod *pod);
    /* Called only for deletions that the controller requested. */
    void (*before_ers_deletion)(Simulator *sim, const SimErs *ers);
} SimulatorHooks;

struct Simulator {
    Time now;
    uint64_t random_state;
    GArray *event_queue;  /* SimEvent, sorted by descending `scheduled_at` */
    GString *trace;       /* NULL if tracing is disabled */
    GString *request_log; /* borrowed; if not NULL, receives each request and Event without its message text */
    char *failure;        /* message of the first failed check, or NULL */

    SimulatorOptions options;
    Release releases[MAX_RELEASE_COUNT];
    int release_count;
    int remaining_pod_failures;  /* limits DEFECT_PODS_FAIL, so that a scenario terminates */
    int remaining_repairs;       /* limits auto-repair, for the same reason */
    SimStrategy strategy;        /* written to the EDS by the next api_apply_eds */
    GPtrArray *strategy_history; /* SimStrategy, indexed by metadata.generation - 1 */

    uint64_t resource_version;
    SimNode nodes[MAX_NODE_COUNT];
    int node_count;
    GPtrArray *pods, *replica_sets; /* SimPod and SimErs in creation order, including deleted ones */
    SimObject eds;
    SimWatch watches[WATCH_KIND_COUNT];
    bool objects_changed; /* set when the observed EDS or ERSs may have changed; the checker resets it */

    int fault_percent;    /* probability of injecting a fault into a request */
    Duration max_latency; /* upper bound on the random delay of watch events, requests and responses */
    bool provider_unavailable, promotion_confirmed;
    bool ers_writes_forbidden; /* patching or deleting an ERS returns HTTP 403 */
    bool admission_strips_annotations;
    bool drop_deletions; /* delete requests never reach the API server */

    RolloutConfig config;
    Rollout *rollout; /* NULL while the controller is stopped */
    GPtrArray *requests;
    bool reconcile_pending;
    Time requeue_at;
    int reconcile_count, write_count;
    Time last_change_at; /* of any object */

    const SimulatorHooks *hooks;
    struct InvariantChecker *checker; /* state for `hooks`; released with g_free */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, and names being declared */
#define for_each_node(sim, node) for (SimNode *node = (sim)->nodes; (node) < (sim)->nodes + (sim)->node_count; (node)++)
#define for_each_item(array, Type, item)                  \
    for (Type **cursor_ = (Type **)(array)->pdata, *item; \
         cursor_ != (Type **)(array)->pdata + (array)->len && ((item) = *cursor_); cursor_++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Appends a line to the trace. The arguments are not evaluated if tracing is disabled. */
#define simulator_trace(sim, ...) ((sim)->trace ? simulator_append_trace(sim, __VA_ARGS__) : (void)0)

/* simulator.c: the event queue, random numbers and the trace. */

/* Takes ownership of `checker`. */
Simulator *simulator_new(uint64_t seed, bool trace_enabled, const SimulatorHooks *hooks,
                         struct InvariantChecker *checker);
void simulator_free(Simulator *sim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulator, simulator_free)
/* Returns an integer from `min` to `max`, inclusive. */
int random_int(Simulator *sim, int min, int max);
/* Returns true with a probability of `percent`. */
bool random_bool(Simulator *sim, int percent);
void simulator_schedule(Simulator *sim, Duration delay, SimEvent event);
/* Advances to the next event or reconcile. Returns false if there is none up to `deadline`, or a check has failed. */
bool simulator_step(Simulator *sim, Time deadline);
void simulator_run(Simulator *sim, Duration duration);
void simulator_append_trace(Simulator *sim, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sets sim->failure, unless it is already set. */
void simulator_fail(Simulator *sim, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* api_server.c: writes and lookups. */

/* Creates the EDS, or replaces its spec, with the template of `release` and sim->strategy. */
void api_apply_eds(Simulator *sim, int release);
/* Returns true if `action` is a request for a single EDS, ERS or pod. */
static inline bool is_api_request(const Action *action)
{
    return action->verb != ACTION_CHECK_GATE && action->verb != ACTION_LIST_AFFINITY;
}
/* `action` must satisfy is_api_request. The caller owns the response's `object`. */
ActionResponse api_handle_request(Simulator *sim, const Action *action);
/* Applies a JSON merge patch, and returns the HTTP status code. */
int api_patch_object(Simulator *sim, SimObject *stored, bool is_status_patch, json_t *patch);
/* Starts graceful deletion. */
void api_delete_pod(Simulator *sim, SimPod *pod);
/* Removes `pod` immediately. */
void api_remove_pod(Simulator *sim, SimPod *pod);
void api_delete_ers(Simulator *sim, SimErs *ers);
SimNode *api_find_node(Simulator *sim, const char *name);
/* Returns the newest ERS named `name`, even if it was deleted, or NULL. */
SimErs *api_find_ers(const Simulator *sim, const char *name);
/* Like api_find_ers, but only among observed ERSs: a delayed request may have created a newer one with that name. */
SimErs *api_find_observed_ers(const Simulator *sim, const char *name);
/* Returns the existing ERS for `release`, or NULL. */
SimErs *api_find_ers_by_release(const Simulator *sim, int release);
/* Returns the ERS with `uid`, or else the EDS. */
SimObject *api_find_object_by_uid(Simulator *sim, const char *uid);
/* Returns the observed EDS or ERS that `action` reads, patches or deletes, or NULL. */
SimObject *api_find_target_object(Simulator *sim, const Action *action);
/* Returns the observed pod that `action` deletes, or NULL. */
SimPod *api_find_deletion_target(Simulator *sim, const Action *action);
const char *eds_status_get_canary_name(const json_t *eds);
const json_t *eds_status_get_canary_nodes(const json_t *eds);

/* watches.c: delivery of changes to the controller. */

/* Each of these queues a watch event. Call it after every change to the object's actual state. */
void watch_notify_node(Simulator *sim, SimNode *node);
void watch_notify_pod(Simulator *sim, SimPod *pod);
void watch_notify_object(Simulator *sim, SimObject *stored);
/* Sets stored->observed to `object` if that is newer. NULL means that it was deleted. */
void sim_object_observe(Simulator *sim, SimObject *stored, json_t *object);
/* Drops watch events for `duration`, then relists. */
void watch_disconnect(Simulator *sim, WatchKind kind, Duration duration);
/* Delays watch events by at least `duration`. */
void watch_delay(Simulator *sim, WatchKind kind, Duration duration);
/* Delivers the initial lists to a controller that has just started. */
void watch_list_all(Simulator *sim);
/* Releases the payload of an `event` that will not be handled. */
void watch_event_clear(const SimEvent *event);

/* records.c: conversion of simulated states to the product's records. Both return a new reference. */

Node *build_node_record(Atom name, const SimNodeState *state);
Pod *build_pod_record(const SimPod *pod, const SimPodState *state);

/* controller_process.c: the controller's process and its connection to the API server. */

void controller_process_start(Simulator *sim);
void controller_process_stop(Simulator *sim);
/* Returns true if the reconcile produced actions, none of them ACTION_LIST_AFFINITY: any reconcile may renew an expired
 * affinity snapshot, which restarts canary selection. */
bool controller_process_reconcile(Simulator *sim);
/* Returns true if a write to an EDS or ERS is in flight or has failed. The controller records nothing else meanwhile.
 */
bool controller_process_is_persisting(const Simulator *sim);

/* nodes.c: machines, the node controller and auto-repair. */

typedef enum {
    ELIGIBILITY_CREATE, /* a new pod can be scheduled */
    ELIGIBILITY_KEEP,   /* a taint or admission's nodeSelector prevents scheduling, but an existing pod stays */
    ELIGIBILITY_EVICT,  /* an untolerated NoExecute taint */
    ELIGIBILITY_NONE,   /* the node is deleted, or does not match the nodeSelector */
} SimEligibility;

static inline NodeMask sim_node_get_mask(const SimNode *node)
{
    return (NodeMask)1 << node->index;
}

SimEligibility sim_node_get_eligibility(const Simulator *sim, const SimNodeState *node, int release);
/* Returns NULL if the cluster has had MAX_NODE_COUNT nodes. */
SimNode *sim_node_add(Simulator *sim, SimNodeState state);
/* Adds a node with the labels of `model`. It is NotReady while it boots, and has to pull the image of its first pod. */
void sim_node_join(Simulator *sim, const SimNode *model);
/* Reports a change of node->actual to the watch and the kubelet. */
void sim_node_notify(Simulator *sim, SimNode *node);
/* Sets the Ready condition to True or False, as the kubelet does. */
void sim_node_set_ready(Simulator *sim, SimNode *node, bool ready);
/* Sets the Ready condition to Unknown, as the node controller does after NODE_MONITOR_DELAY. */
void sim_node_set_unreachable(Simulator *sim, SimNode *node);
/* Stops the kubelet's reports. Calls sim_node_resume after `duration`, unless that is 0. */
void sim_node_suspend(Simulator *sim, SimNode *node, MachineState state, Duration duration);
/* Makes the node Ready. If its machine was stopped, its containers restart. */
void sim_node_resume(Simulator *sim, SimNode *node);
void sim_node_delete(Simulator *sim, SimNode *node);
/* After `delay`, deletes `node` and calls sim_node_join. */
void sim_node_schedule_replacement(Simulator *sim, SimNode *node, Duration delay);
Time sim_node_get_time(const Simulator *sim, const SimNode *node);

/* kubelets.c: the scheduler and the kubelets. */

/* Calls sim_pod_enqueue for each pod on `node`. */
void sim_node_enqueue_pods(Simulator *sim, SimNode *node);
/* Schedules the next state transition of `pod`. */
void sim_pod_enqueue(Simulator *sim, SimPod *pod);
/* Returns the defect of the pod's release, or DEFECT_NONE if the pod works on its node. */
Defect sim_pod_get_defect(const Simulator *sim, const SimPod *pod);
void sim_pod_set_ready(Simulator *sim, SimPod *pod, bool ready);
/* Fails the readiness probe for `duration`. */
void sim_pod_fail_probe(Simulator *sim, SimPod *pod, Duration duration);
/* Ends the container's run. The kubelet restarts it after its backoff. */
void sim_pod_crash(Simulator *sim, SimPod *pod);
void sim_pod_fail(Simulator *sim, SimPod *pod);
