/* Limits how many pods the rolling update creates and deletes in each window of spec.strategy.reconcileFrequency. */
#pragma once

#include "strategy/context.h"

typedef struct {
    Time window_started_at; /* 0 until the first operation of a window */
    int creation_count, slow_start_creation_count, deletion_count, replacement_count;
} RateLimit;

/* Resets the counts if the window has ended. */
void rate_limit_advance_window(RateLimit *limit, const ReconcileContext *context);

/* If it returns false, it has requested a reconcile for when the limit rises. */
bool rate_limit_allows_operation(const RateLimit *limit, ReconcileContext *context, const NodeOperation *operation);
void rate_limit_record_operation(RateLimit *limit, NodeOperationType type, Time now);
