/* Classifies a node that status.canary.nodes lists. */
#pragma once

#include "strategy/nodes/classify_context.h"

void canary_node_classify(ClassifyContext *context, NodeClassification *result);
