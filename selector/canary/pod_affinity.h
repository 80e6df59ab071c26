/* Pod affinity and anti-affinity: which pods must be listed, and which nodes the terms match. */
#pragma once

#include "selector/canary/selection_input.h"

typedef struct {
    char *namespace;      /* NULL means all namespaces */
    char *label_selector; /* not URL-escaped */
} PodQuery;

/* The list requests that must complete to build the AffinitySnapshot for a selection. */
typedef struct {
    GPtrArray *pod_queries; /* PodQuery */
    bool needs_namespaces;
} AffinityQuery;

/* Returns NULL if no term selects pods. Reads only the namespace, name, placement and constraints of `input`. */
AffinityQuery *selection_build_affinity_query(const SelectionInput *input);
void affinity_query_free(AffinityQuery *query); /* Accepts NULL. */

/* The terms, evaluated once against the snapshot, so that checking a node costs one hash lookup per term. */
typedef struct PodAffinityIndex PodAffinityIndex;

/* Borrows the nodes, placement and constraints of `input`. */
PodAffinityIndex *pod_affinity_index_new(const SelectionInput *input);
void pod_affinity_index_free(PodAffinityIndex *index);

/* Returns the topology key of the first required term of canary.affinity that `node` fails, or NULL. Checks the
 * podAntiAffinity terms if `is_anti_affinity` is true, and otherwise the podAffinity terms. */
Atom pod_affinity_find_failed_canary_term(const PodAffinityIndex *index, const Node *node, bool is_anti_affinity);

/* Returns the topology key of the first podAffinity or podAntiAffinity term of the template that `node` fails, or NULL.
 * Uses the scheduler's semantics. */
Atom pod_affinity_find_failed_template_term(const PodAffinityIndex *index, const Node *node);

/* Returns the total weight of the preferred pod terms of canary.affinity for `node`. Anti-affinity is negative. */
int pod_affinity_get_node_weight(const PodAffinityIndex *index, const Node *node);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(AffinityQuery, affinity_query_free)
