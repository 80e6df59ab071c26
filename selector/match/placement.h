/* Determines the nodes on which a revision's pod should run, from its selector, nodeProfile, nodeName, nodeSelector,
 * node affinity and tolerations. */
#pragma once

#include "model/node.h"

#include <jansson.h>

/* Reference-counted, and immutable once parsed: another thread may be reading it. */
typedef struct Placement Placement;

/* The kind of the pod's owner. Each controller adds different default tolerations. */
typedef enum { PLACEMENT_EDS, PLACEMENT_DAEMONSET } PlacementKind;

/* In increasing order of severity. */
typedef enum {
    FIT_ELIGIBLE,
    FIT_KEEP_ONLY, /* a NoSchedule taint, a resource or admission prevents pod creation; an existing pod stays */
    FIT_EVICTED,   /* the node has an untolerated NoExecute taint */
    FIT_EXCLUDED,  /* the node's labels or name do not match */
} NodeFit;

/* Reads template, selector and nodeProfile from the `spec` of an EDS or ERS, or only template from that of a DaemonSet.
 * Returns NULL if `spec` is malformed; the field path in `err` is relative to `spec`. */
Placement *placement_parse(const json_t *spec, PlacementKind kind, GError **err);
const Placement *placement_ref(const Placement *placement);
void placement_free(Placement *placement); /* Releases one reference. Accepts NULL. */

/* Replaces the nodeSelector that the pod has after admission, which a RuntimeClass or the namespace can extend. A node
 * that does not match it is at best FIT_KEEP_ONLY. Copies `node_selector`; NULL clears it. Requires that no other
 * reference to `placement` exists. */
void placement_set_admitted_node_selector(Placement *placement, const Labels *node_selector);

/* Returns true if spec.selector requires a label and matches the template's own labels, as a DaemonSet's does. */
bool placement_has_pod_selector(const Placement *placement);

/* Returns true if `node` matches spec.selector, regardless of the other fields. */
bool placement_selector_matches_node(const Placement *placement, const Node *node);

NodeFit placement_get_fit(const Placement *placement, const Node *node);

/* Returns true if `node` is eligible when the taints that satisfy taint_is_node_lifecycle() are ignored. */
bool placement_fits_if_healthy(const Placement *placement, const Node *node);

/* Returns true if the labels and name of `node` match. Ignores taints and allocatable resources. */
bool placement_matches_labels(const Placement *placement, const Node *node);

/* Returns the reason why `node` is not FIT_ELIGIBLE, which it must not be. The caller frees the result. */
char *placement_format_ineligible_reason(const Placement *placement, const Node *node);

/* Formats nodeProfile as label and resource requirements. Returns NULL if it is empty. The caller frees the result. */
char *placement_format_profile(const Placement *placement);

/* Adds the default tolerations of an EDS pod to the array `tolerations`. Each replaces the entries that differ from it
 * only in tolerationSeconds, or else is appended. */
void placement_add_tolerations(json_t *tolerations);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placement, placement_free)
