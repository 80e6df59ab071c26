/* One node's row in the node table: the Node, the EDS's pods on it, the writes in flight, and its classification.
 *
 * Its times are on the controller's clock: when the controller observed a change. A timestamp from the cluster is used
 * only for a change from before the controller started, and is then limited to the object's lifetime. A time is
 * TIME_UNSTAMPED from the watch event until the next refresh. */
#pragma once

#include "model/pending_request.h"
#include "strategy/nodes/counters.h"

#define TIME_UNSTAMPED NEVER

typedef enum { EXPECT_NOTHING, EXPECT_CREATION, EXPECT_DELETION, EXPECT_PATCH } ExpectationType;

/* A write that the watch has not shown yet. */
typedef struct {
    ExpectationType type;
    char *pod_name;
    uint64_t resource_version; /* from the response to a creation or patch; 0 until that arrives */
    Time expires_at;           /* when a deletion counts as unconfirmed, or an unconfirmed write as lost; or 0 */
} Expectation;

/* Delays a write that has to be repeated, because its pod failed or its effect was undone. */
typedef struct {
    Atom revision_uid;
    Time last_write_at;
    int count;
} RepeatBackoff;

typedef struct TrackedPod {
    struct TrackedPod *next;
    const Pod *pod;
    Time first_seen_at, ready_changed_at, last_restart_at;
    guint creation_key; /* NodeState.creation_key, if the controller has created it since it started; otherwise 0 */
    int patch_count;
    uint16_t last_ready_seconds; /* the length of its last period of readiness, up to 5 minutes */
    bool has_lost_readiness;
    bool is_flapping; /* it has lost readiness more than once, the last time after less than 5 minutes */
} TrackedPod;

typedef struct {
    Atom owner_uid; /* of the revision that has persisted it; NULL if the node has no record */
    Time node_created_at;
    DisruptionType type : 8;
    NodeHealth previous_health : 8;
    bool is_resolved; /* the node has recovered, and a later write removes the record */
} NodeDisruption;

typedef struct {
    Atom name;
    const Node *node;         /* NULL if no Node has this name */
    const Node *deleted_node; /* the last state of a deleted Node; NULL if the watch has never shown one */
    TrackedPod *pods;
    NodeClassification classification;
    NodeCounterSet counters; /* derived from `classification` */
    NodeDisruption disruption;

    PendingRequest request; /* in flight for as long as `expected_write` is set */
    Expectation expected_write;
    Expectation unconfirmed_write; /* may or may not have taken effect; the budget counts it until it expires */
    RepeatBackoff repeat_backoff;
    guint creation_key;     /* identifies the revision and overrides of the last pod that was requested */
    unsigned pod_name_seed; /* gives the next pod a new name, because `kubectl delete` waits for a name to disappear */
    uint8_t pod_name_salt;  /* incremented when a pod of another owner has the name */
    bool pod_name_taken;    /* the next request reads the pod that has the name */
    bool adoption_rejected; /* the node's other operations proceed without the adoption */

    bool is_canary; /* status.canary.nodes lists it */
    bool is_dirty;
    bool is_removed_gracefully; /* it was marked for removal while Ready, with no broken new pod */
    bool has_had_available_pod;
    bool was_canary_ready : 1; /* these two are from the last classification while the Node existed */
    LossKind loss_kind : 7;
    Time first_seen_at, ready_changed_at;
    Time unhealthy_since; /* 0 while it is NODE_HEALTHY */
    Time outage_since;    /* 0 unless its OutageLevel is an outage */
    Time progress_at;     /* when it first had an available pod of `progress_revision_uid` */
    Atom progress_revision_uid;
} NodeState;

NodeState *node_state_new(Atom name);
void node_state_free(NodeState *state);

/* `controller_started_at` is 0 until the first reconcile. */
void node_state_put_node(NodeState *state, const Node *node, Time controller_started_at);
TrackedPod *node_state_put_pod(NodeState *state, const Pod *pod, Time controller_started_at);
void node_state_remove_pod(NodeState *state, const char *uid);

/* Limits every time to `now`. */
void node_state_stamp_times(NodeState *state, Time now);

/* Returns the entry for the pod with that uid, or NULL. */
TrackedPod *node_state_find_pod(const NodeState *state, const char *uid);

/* Returns the entry of `pod`, which must be one of the node's. */
TrackedPod *node_state_get_pod(const NodeState *state, const Pod *pod);

/* Returns since when both `pod` and its node have had their current readiness. */
Time node_state_get_ready_time(const NodeState *state, const Pod *pod);
