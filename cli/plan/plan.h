/* The result of `plan`: the canary nodes that the controller would select, template changes and warnings. */
#pragma once

#include "cli/plan/step_selection.h"

typedef struct {
    const PlanInput *input;
    StepSelection steps;
    int removed_node_count;                  /* nodes that would lose their pod, or -1 if unknown */
    GPtrArray *changes;                      /* char *: "image 1.19.5 -> 1.19.6" */
    char *workload_profile, *canary_profile; /* the node requirements of each nodeProfile, or NULL */
    GPtrArray *warnings;                     /* char * */
} Plan;

/* `input` must outlive `plan`. */
void plan_init(Plan *plan, const PlanInput *input);
void plan_clear(Plan *plan);

/* Returns true if the step requests canary nodes and none is selected. */
bool plan_is_blocked(const Plan *plan);

bool plan_has_eligible_node_with_label(const Plan *plan, Atom key);

/* The number of nodes with one value of a label. */
typedef struct {
    Atom value; /* NULL for nodes without the label */
    int canary_count, eligible_count;
} LabelValueCount;

/* Returns an array of LabelValueCount, sorted by descending canary_count, descending eligible_count, then value. */
GArray *plan_compute_label_distribution(const Plan *plan, Atom key);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
