/* Schedules the checks of a canary's gates, and decides whether their results allow a step to end. */
#pragma once

#include "strategy/analysis/pod_overlap.h"

typedef struct {
    GArray *gates;           /* the state of each gate in the spec, for the current step */
    int failed_check_count;  /* over all steps; can be ahead of the persisted count */
    Time canary_ready_since; /* 0 while too few canary pods are Ready */
    PodOverlaps overlaps;
} AnalysisScheduler;

/* A gate, with the message of its last check. Both are borrowed. */
typedef struct {
    const Gate *gate;    /* NULL if there is none */
    const char *message; /* NULL if a check is still due */
    bool is_delayed;     /* the gate's initialDelay has not elapsed, which is not a stall */
} GateStatus;

void analysis_scheduler_init(AnalysisScheduler *scheduler);
void analysis_scheduler_clear(AnalysisScheduler *scheduler);

/* Discards every result. Call for a new step or spec. `canary` may be NULL. */
void analysis_scheduler_reset_gates(AnalysisScheduler *scheduler, const CanarySpec *canary);

/* Call for a new canary. */
void analysis_scheduler_reset_failures(AnalysisScheduler *scheduler);

/* Raises the count in memory and the count in the desired state of `canary` to the larger of the two. */
void analysis_scheduler_record_failures(AnalysisScheduler *scheduler, Revision *canary);

void analysis_scheduler_set_canary_ready(AnalysisScheduler *scheduler, bool is_ready, Time now);

/* Checks the metrics and webhooks at each interval, and again at `bake_ends_at`, which is NEVER while too few canary
 * pods are Ready. After they become Ready, a metric is not checked for its initialDelay. Returns a gate that has not
 * passed a check since both times: the first with a result, or else the first delayed one, or else the first. */
GateStatus analysis_scheduler_run_gates(AnalysisScheduler *scheduler, ReconcileContext *context, Time bake_ends_at);

/* Checks the confirm-promotion webhooks, and returns the first that has not approved. */
GateStatus analysis_scheduler_run_confirmations(AnalysisScheduler *scheduler, ReconcileContext *context);

/* Call while the canary is not due for promotion, so that an approval is not kept for later. */
void analysis_scheduler_reset_confirmations(AnalysisScheduler *scheduler, const CanarySpec *canary);

/* Returns the first gate whose last check failed and counts towards failureLimit. */
GateStatus analysis_scheduler_find_failed_gate(const AnalysisScheduler *scheduler, const CanarySpec *canary);

bool analysis_scheduler_is_request_current(const AnalysisScheduler *scheduler, unsigned request_id);

/* Returns the gate if its check has failed and counts towards failureLimit, and otherwise NULL. */
const Gate *analysis_scheduler_handle_response(AnalysisScheduler *scheduler, const CanarySpec *canary,
                                               unsigned request_id, GateResult result);
