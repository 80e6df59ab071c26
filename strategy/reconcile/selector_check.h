/* A DaemonSet's spec.selector selects pods, and an EDS's selects nodes. One that matches the template's own labels and
 * no node has been pasted from a DaemonSet. It would remove every pod, so the spec is invalid while that is so. */
#pragma once

#include "strategy/nodes/node_table.h"

typedef struct {
    bool is_parsed;
    Placement *placement; /* NULL unless the selector matches the template's labels */
    Atom matching_node;   /* the node that matched last, or NULL */
    unsigned node_generation;
} SelectorCheck;

/* Sets or clears `eds->spec_error`. Returns true if it has changed. */
bool selector_check_run(SelectorCheck *check, Eds *eds, const NodeTable *nodes);

/* Call for a new spec, and as the destructor. */
void selector_check_clear(SelectorCheck *check);
