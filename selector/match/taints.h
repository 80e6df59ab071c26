/* Matching tolerations against taints, and classification of well-known taints. */
#pragma once

#include "model/node.h"

#include <jansson.h>

#define NODE_TAINT(name) "node.kubernetes.io/" name

/* Parses pod_spec.tolerations. Returns NULL if a field has the wrong type. Free the result with g_array_unref(). */
GArray *tolerations_read(const json_t *pod_spec, GError **err);

/* Appends a toleration with the operator Exists. */
void tolerations_add(GArray *tolerations, const char *key, TaintEffect effect);

typedef bool TaintPredicate(const Taint *taint);

/* Returns the untolerated taint of `node` with the most severe effect (NoExecute, then NoSchedule), or NULL. Skips the
 * taints that satisfy `is_ignored`, which may be NULL. */
const Taint *taints_find_untolerated(const GArray *tolerations, const Node *node, TaintPredicate *is_ignored);

/* Returns the first taint of `node` that satisfies `predicate`, or NULL. */
const Taint *taints_find(const Node *node, TaintPredicate *predicate);

TaintPredicate taint_is_scale_down;     /* an autoscaler is about to delete the node */
TaintPredicate taint_is_not_ready;      /* derived from the node's Ready condition */
TaintPredicate taint_is_node_lifecycle; /* the node is unhealthy, cordoned, shutting down or being scaled down */

/* Returns true if `node` is cordoned, has an autoscaler's removal taint, or has a deletionTimestamp. */
bool node_is_marked_for_removal(const Node *node);

const char *taint_effect_to_string(TaintEffect effect);
