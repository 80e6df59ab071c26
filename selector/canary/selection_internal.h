/* The intermediate results that a Selection keeps for explanations. Include it only from selector/canary/. */
#pragma once

#include "selector/canary/constraints_internal.h"
#include "selector/canary/predicates.h"
#include "selector/solver/solution.h"

struct Selection;

struct SelectionDetails {
    NodeFilter filter;
    const int *cancellation_flag;
    GPtrArray *nodes;                            /* Node: all cluster nodes */
    int result_counts[PREDICATE_ALL_PASSED + 1]; /* the number of nodes with each PredicateResult */
    Problem *problem;                            /* the problem of adding candidates to the retained nodes */
    Solution *solution;
    GHashTable *selected_set;           /* selected Node -> true if it was retained */
    GHashTable *value_counts[MAX_KEYS]; /* parallel to Selection.keys: value (NULL if missing) -> selected nodes */
};

/* Sets selection->uncovered_values and selection->unmet_constraints. All other fields must be set. */
void selection_find_unmet_constraints(struct Selection *selection);

/* A comparison function for g_ptr_array_sort() on an array of Node. */
int compare_node_names(const void *left, const void *right);
