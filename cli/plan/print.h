/* The output formats of `plan`. */
#pragma once

#include "cli/plan/plan.h"

void plan_print_text(const Plan *plan, bool wide);

/* `explained_node` is the node given by --node, or NULL. */
void plan_print_json(const Plan *plan, const Node *explained_node);
