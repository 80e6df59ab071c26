/* The in-memory state of a Rollout: its inputs, and the state of each stage. Only reconcile/ includes this. */
#pragma once

#include "strategy/canary/node_selection.h"
#include "strategy/canary/readiness.h"
#include "strategy/canary/steps.h"
#include "strategy/reconcile/selector_check.h"
#include "strategy/status/events.h"
#include "strategy/storage/replica_sets.h"
#include "strategy/update/circuit_breaker.h"
#include "strategy/update/rolling_update.h"

typedef struct {
    Time due_at; /* 0 after a start or a spec edit; NEVER while no write is scheduled */
    Time last_written_at;
    Time deadline_started_at; /* see StatusInput */
} StatusSchedule;

struct Rollout {
    const RolloutConfig *config;
    unsigned last_request_id;

    Eds *eds;
    ObjectStore store;
    NodeTable nodes;
    ResourceOverrides *overrides;
    Atom old_daemonset_uid;
    Placement *old_daemonset;

    ReplicaSetCreation replica_set_creation;
    SelectorCheck selector_check;
    CircuitBreaker circuit_breaker;
    RollingUpdate rolling_update;
    StatusSchedule status_schedule;
    json_int_t selector_checked_generation;

    Atom step_revision_uid; /* the canary and the step that `selection` and `analysis` hold results for */
    size_t step_index;
    NodeSelection selection;
    AnalysisScheduler analysis;
    CanaryReadiness readiness;
};

static inline EventSink rollout_get_event_sink(const Rollout *rollout)
{
    return (EventSink){rollout->config, rollout->eds};
}

/* Discards the results that are valid for only one step under one spec. */
static inline void rollout_reset_step_results(Rollout *rollout)
{
    analysis_scheduler_reset_gates(&rollout->analysis, rollout->eds->strategy->canary);
    node_selection_reset_requests(&rollout->selection);
}
