/* Relates a node's persisted DisruptionRecord to its pods. */
#pragma once

#include "strategy/nodes/classify_context.h"

/* Returns the node's record if its disruption has started and is still relevant, and otherwise NULL. Requires that the
 * Node exists. */
const NodeDisruption *disruption_find_started(const ClassifyContext *context);

/* Sets the fields of `result` that describe the record, and what the loss of the node would indicate. `needed` is the
 * node's next operation. */
void disruption_classify(ClassifyContext *context, NodeOperationType needed, NodeClassification *result);
