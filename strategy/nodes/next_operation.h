/* Decides what one node needs next, before budgets, backoffs and writes in flight are considered. */
#pragma once

#include "strategy/nodes/classify_context.h"

/* Also sets `is_blocked_by_daemonset` and `has_ineffective_write` of `result`. */
NodeOperation next_operation_find(ClassifyContext *context, NodeClassification *result);
