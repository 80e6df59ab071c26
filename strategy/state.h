/* The decisions that must survive a restart, as typed values. Only storage/ knows where an object stores each one.
 *
 * A reconcile starts with `desired` equal to `persisted`, and its stages change `desired`. Any difference is persisted
 * before a pod is written. */
#pragma once

#include "model/node.h"
#include "strategy/condition.h"
#include "strategy/phase.h"
#include "strategy/spec/strategy.h"

/* The size and pause of a completed step. They show whether an edit of canary.steps has changed that step. */
typedef struct {
    IntOrPercent replicas;
    StepEndCondition end_condition;
    Duration duration;
} StepSummary;

/* Identifies the spec for which the canary nodes were last selected. */
typedef struct {
    Atom fingerprint;       /* Step.fingerprint; NULL until the nodes of the current step are selected */
    int invalidation_count; /* edits of spec.selector since then; any edit requires a new selection */
} SelectionKey;

/* In order of severity. */
typedef enum {
    NODE_LOSS_NONE,
    NODE_LOSS_REPLACED,
    NODE_LOSS_DELETED_UNREADY,
    NODE_LOSS_LAST_OF_COVERAGE, /* deleted while unready, and no other canary node has one of its coverage values */
} NodeLossCause;

/* The restarts of the canary's pods on one node. A pod that ends in phase Failed counts as one more. */
typedef struct {
    int count;
    Atom pod_uid;  /* of the last pod that was counted */
    int pod_count; /* how many of that pod's restarts have been counted */
    Atom reason;
} RestartRecord;

/* Bounds `lost_nodes` and `restarts`. */
#define MAX_CANARY_RECORD_COUNT 200

/* The bake time of one step. It advances only while the canary is Ready. Each time is 0 if it has not occurred. */
typedef struct {
    Time started_at;
    Time suspended_at; /* 0 while it advances */
    Time resumed_at;
    Duration suspended_duration; /* before `resumed_at` */
} BakeTimer;

/* What counts towards progressDeadline for a canary that is not Ready, or flaps. */
typedef struct {
    Time unready_since; /* 0 while the canary's pods are Ready */
    Time flapping_since;
    int flap_count; /* losses of readiness since the canary was last stable */
} ReadinessHistory;

/* A zeroed CanaryProgress is that of a canary that has not started. Its collections are NULL until first used. */
typedef struct {
    size_t step_index;
    GArray *completed_steps; /* StepSummary; shared, so never modified */
    BakeTimer bake;
    ReadinessHistory readiness;
    SelectionKey selection_key;
    GHashTable *lost_nodes; /* node name to NodeLossCause, for the current step */
    GHashTable *restarts;   /* node name to RestartRecord, for all steps */
    Time first_restart_at, last_restart_at;
    int failed_check_count;
} CanaryProgress;

/* From best to worst. */
typedef enum { NODE_HEALTHY, NODE_UNDER_PRESSURE, NODE_NOT_READY, NODE_UNREACHABLE } NodeHealth;

typedef enum {
    DISRUPTION_UPDATE,
    DISRUPTION_UNAVAILABLE_POD, /* an update of a pod that was already unavailable */
    DISRUPTION_ROLLBACK,
    DISRUPTION_NODE_FAILURE, /* an updated node is not Ready; recorded so that a restart cannot hide its deletion */
} DisruptionType;

/* A node whose pod the controller may replace, or has replaced and is waiting for. */
typedef struct {
    Atom node_name;
    Time node_created_at; /* distinguishes a later node of the same name */
    DisruptionType type;
    NodeHealth previous_health;
} DisruptionRecord;

/* The active revision's current rolling update: of its template, or later of its resource overrides. */
typedef struct {
    Time started_at;         /* pods from this time on belong to the update; 0 for every pod of the revision */
    Time finished_at;        /* 0 while it is in progress */
    bool replaces_pods;      /* false for a first install, which the circuit breaker does not watch */
    bool is_resource_update; /* the pods that it replaced last had the same template */
    int lost_node_count;
    int expected_loss_thousandths; /* how many of those the losses of nodes that are not updated explain */
    Time halted_at;                /* 0 unless the circuit breaker has tripped */
    Atom halt_message;
} UpdateProgress;

/* Stored in an ERS. */
typedef struct {
    int number;              /* its position in the history; 0 until it has one */
    Time activated_at;       /* when it last became active, or 0; DataDog's controller does not record it */
    bool has_completed;      /* a rolling update of it has finished with available pods */
    bool has_failed_earlier; /* it has been halted, or has had a failure that was since cleared */
    CanaryProgress progress;
    UpdateProgress update;
    GArray *disrupted_nodes;       /* DisruptionRecord, or NULL; shared, so never modified */
    Labels admitted_node_selector; /* what admission adds to its pods' spec.nodeSelector */
    ConditionState active, canary, failed, paused, pod_restarting, pod_cannot_start;
} RevisionState;

typedef enum { FLAG_ABSENT, FLAG_FALSE, FLAG_TRUE } OptionalFlag;

typedef struct {
    Atom revision;  /* NULL if there is no reference */
    int step_index; /* -1 if the reference is malformed */
} StepReference;

/* What users request through annotations on the EDS. */
typedef struct {
    Atom validate_revision, retry_revision;
    StepReference promote_step;
    OptionalFlag pause_canary, unpause_canary;
    Atom pause_reason;
    OptionalFlag resume;
    bool pause_rolling_update, freeze; /* read-only for the controller */
} RolloutCommands;

/* What decisions need from the last persisted status. Read-only: the codec derives it. */
typedef struct {
    RolloutPhase phase;
    bool completed;        /* the Ready condition is True */
    Time last_progress_at; /* the last change of a status that was reconciling, or 0 */
    int canary_step_index; /* -1 if absent */
    bool canary_failed;
    Atom failed_revision; /* NULL unless `canary_failed` */
} ReportedProgress;

/* Stored in the EDS. */
typedef struct {
    Atom active_revision, canary_revision; /* ERS names, or NULL */
    GPtrArray *canary_nodes;               /* node names, as atoms; never NULL; shared, so never modified */
    ConditionState nodes_selected;
    RolloutCommands commands;
    ReportedProgress reported;
} RolloutState;

/* Each _clear function accepts a zeroed value, and leaves one. */
RevisionState revision_state_copy(const RevisionState *state);
bool revision_state_equal(const RevisionState *a, const RevisionState *b);
void revision_state_clear(RevisionState *state);

RolloutState rollout_state_copy(const RolloutState *state);
bool rollout_state_equal(const RolloutState *a, const RolloutState *b); /* ignores `reported` */
void rollout_state_clear(RolloutState *state);

bool canary_progress_equal(const CanaryProgress *a, const CanaryProgress *b);
void canary_progress_clear(CanaryProgress *progress);

NodeLossCause canary_progress_get_node_loss(const CanaryProgress *progress, Atom node_name);
int canary_progress_count_node_losses(const CanaryProgress *progress, NodeLossCause min_cause);
void canary_progress_record_node_loss(CanaryProgress *progress, Atom node_name, NodeLossCause cause);
void canary_progress_clear_node_losses(CanaryProgress *progress);

/* Returns a zeroed record if the node has none. The atoms are borrowed. */
RestartRecord canary_progress_get_restarts(const CanaryProgress *progress, Atom node_name);
void canary_progress_set_restarts(CanaryProgress *progress, Atom node_name, RestartRecord record);

/* Returns the time for which the step has baked. */
Duration bake_timer_get_elapsed(const BakeTimer *bake, Time now);

bool update_progress_equal(const UpdateProgress *a, const UpdateProgress *b);

/* Starts a new update, whose pods are those from `started_at` on. It ends any halt. */
void update_progress_restart(UpdateProgress *update, Time started_at);

NodeHealth node_get_health(const Node *node);

void selection_key_set(SelectionKey *key, const char *fingerprint);
bool step_summary_equal(const StepSummary *a, const StepSummary *b);

/* These return empty arrays that own the atoms added to them. The comparisons accept NULL as empty. */
GArray *disruption_records_new(void);
bool disruption_records_equal(const GArray *a, const GArray *b);
GPtrArray *node_names_new(void);
bool node_names_equal(const GPtrArray *a, const GPtrArray *b);

/* Replaces `canary_nodes`. Takes ownership of `node_names`. */
void rollout_state_set_canary_nodes(RolloutState *state, GPtrArray *node_names);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RevisionState, revision_state_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RolloutState, rollout_state_clear)
