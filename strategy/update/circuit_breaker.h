/* Halts the active revision's update when it loses nodes, or its pods fail, on more nodes than canary.tolerance allows.
 * The halt is persisted. A promotion, a rollback or the resume command ends it, and so does a change of the resource
 * overrides that caused it. */
#pragma once

#include "strategy/context.h"

/* The loss counts in memory, which can be ahead of the persisted ones, and the update that they belong to. */
typedef struct {
    Time activated_at, update_started_at;
    int lost_node_count, expected_loss_thousandths;
} CircuitBreaker;

/* Returns when the breaker stops watching the update of `active`, or NEVER. */
Time circuit_breaker_get_disarm_time(const Strategy *strategy, const Revision *active);

/* Requires that the roles and the activation are persisted. */
void circuit_breaker_run(CircuitBreaker *breaker, ReconcileContext *context);
