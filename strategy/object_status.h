/* The parts of an EDS's and an ERS's status that only inform users, as typed values. status/ computes them, and no
 * decision reads them. */
#pragma once

#include "strategy/condition.h"

typedef struct {
    bool exist; /* false if the status has no counters yet */
    int desired, current, ready, available, ignored_nodes;
} StatusCounters;

/* In the order in which they are first added to status.conditions. */
typedef enum {
    ERS_CONDITION_ROLLING_UPDATE_PAUSED,
    ERS_CONDITION_FROZEN,
    ERS_CONDITION_UNSCHEDULABLE,
    ERS_CONDITION_RECONCILE_ERROR,
    ERS_CONDITION_POD_CREATION,
    ERS_CONDITION_POD_DELETION,
    ERS_CONDITION_POD_CLEANUP,
    ERS_CONDITION_LAST_FULL_SYNC,
    ERS_CONDITION_COUNT,
} ErsCondition;

typedef struct {
    Atom role; /* ERS_ROLE_*, or NULL */
    StatusCounters counters;
    ConditionState conditions[ERS_CONDITION_COUNT];
} RevisionStatus;

typedef enum {
    EDS_CONDITION_CANARY_FAILED,
    EDS_CONDITION_CANARY_PAUSED,
    EDS_CONDITION_RECONCILE_ERROR,
    EDS_CONDITION_READY,
    EDS_CONDITION_RECONCILING,
    EDS_CONDITION_STALLED,
    EDS_CONDITION_WAITING,
    EDS_CONDITION_COUNT,
} EdsCondition;

typedef struct {
    Atom state;        /* EDS_STATE_*, or NULL */
    Atom pause_reason; /* or NULL */
    Atom error_reason; /* or NULL */
    StatusCounters counters;
    int up_to_date_count;
    int canary_step_index;       /* -1 if absent */
    int64_t observed_generation; /* -1 if absent, as with DataDog's CRDs or controller */
    ConditionState conditions[EDS_CONDITION_COUNT];
} RolloutStatus;

/* Each _clear function accepts a zeroed value. */
RevisionStatus revision_status_copy(const RevisionStatus *status);
bool revision_status_equal(const RevisionStatus *a, const RevisionStatus *b);
void revision_status_clear(RevisionStatus *status);

RolloutStatus rollout_status_copy(const RolloutStatus *status);
void rollout_status_clear(RolloutStatus *status);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RevisionStatus, revision_status_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RolloutStatus, rollout_status_clear)
