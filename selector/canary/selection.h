/* Canary node selection, and its explanation. The controller and `kubectl eds plan` both call selection_compute(). */
#pragma once

#include "selector/canary/predicates.h"

/* A value of a coverage key that an eligible node has and no selected node has. */
typedef struct {
    Atom key, value;
    int node_count; /* the number of eligible nodes with the value */
    char *cause;    /* printed after "12 nodes, ": "all cordoned", "maxReplicas allows only 3 canaries" */
} UncoveredValue;

typedef struct SelectionDetails SelectionDetails;

/* Borrows the nodes, placement and constraints of its SelectionInput. */
typedef struct Selection {
    int eligible_count;        /* the number of nodes eligible for the new revision */
    int desired_count;         /* `replicas`, resolved against eligible_count */
    GPtrArray *selected_nodes; /* Node, sorted by name */

    int max_count;                /* the size up to which nodes may be added for coverage */
    int candidate_count;          /* the number of nodes that pass every predicate */
    bool is_optimal;              /* the solver proved that no feasible set is better */
    GArray *filter_counts;        /* FilterCount for each configured predicate, from "eligible" to "healthy" */
    GPtrArray *eligible_nodes;    /* Node, in input order */
    GPtrArray *keys;              /* Atom: the anti-affinity keys, then the coverage keys, without duplicates */
    GArray *uncovered_values;     /* UncoveredValue, ordered by coverage key, then by value */
    GPtrArray *unmet_constraints; /* char *: a message for each other unmet constraint, "only 2 of 4 canaries: ..." */
    SelectionDetails *details;
} Selection;

Selection *selection_compute(const SelectionInput *input);
void selection_free(Selection *selection); /* Accepts NULL. */

/* Returns a new JSON array with the names of the selected nodes. */
json_t *selection_get_node_names(const Selection *selection);

/* Returns true if `node` passes every predicate. It can be a later version of an input node. */
bool selection_is_candidate(const Selection *selection, const Node *node);

/* Returns true if the input node `node` is selected as one of SelectionInput.retained_nodes. */
bool selection_is_retained(const Selection *selection, const Node *node);

/* In the functions below, `node` must be one of the input nodes, and the caller frees the result. Label values are not
 * escaped. */

/* Returns the Nodes that are not candidates, sorted by name. A retained node can be both rejected and selected, for
 * example if it is not Ready. */
GPtrArray *selection_get_rejected_nodes(const Selection *selection);

/* Returns the reason why `node` is not a candidate ("cordoned", "does not match nodeSelector canary=true"), or NULL if
 * it is a candidate. */
char *selection_format_rejection_reason(const Selection *selection, const Node *node);

/* Returns the reason why the selected `node` was selected: "covers kubernetes.io/arch=arm64", "already selected". */
char *selection_format_selection_reason(const Selection *selection, const Node *node);

/* Returns a sentence that explains why `node` is selected, is an unselected candidate, or is rejected. */
char *selection_explain_node(const Selection *selection, const Node *node);

/* Returns a message of bounded length for a condition or an Event: the first selected nodes and the unmet constraints,
 * or, if no node is selected, the number of nodes that each predicate rejected. It contains no pod names. */
char *selection_format_summary(const Selection *selection);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)
