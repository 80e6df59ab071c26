/* A parsed core/v1 Affinity. Node terms are evaluated here. Pod terms depend on other pods, and are evaluated by
 * selector/canary/pod_affinity.h. */
#pragma once

#include "model/node.h"
#include "selector/match/requirement.h"

typedef struct {
    Requirements *pod_selector; /* NULL matches no pod */
    GStrv match_label_keys, mismatch_label_keys;
    GStrv namespaces;
    Requirements *namespace_selector; /* NULL if absent */
    Atom topology_key;
    int weight; /* 0 for a required term */
    bool is_anti_affinity;
} PodAffinityTerm;

/* Initialize with affinity_read(). */
typedef struct {
    GArray *required_node_terms; /* NULL matches every node */
    GArray *preferred_node_terms;
    GArray *pod_terms; /* PodAffinityTerm */
} Affinity;

/* Parses the optional field object.affinity into the zeroed `affinity`. PARSE_LENIENT skips preferred terms, because
 * those of a pod template affect only the scheduler. */
bool affinity_read(Affinity *affinity, const json_t *object, ParseMode mode, GError **err);
void affinity_clear(Affinity *affinity);

/* Returns true if `node` satisfies the required node affinity. */
bool affinity_matches_node(const Affinity *affinity, const Node *node);

/* Returns the sum of the weights of the preferred node terms that `node` matches. */
int affinity_get_node_weight(const Affinity *affinity, const Node *node);
