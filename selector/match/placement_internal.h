/* The definition of Placement. Include it only from selector/. */
#pragma once

#include "selector/match/affinity.h"
#include "selector/match/node_profile.h"

struct Placement {
    bool is_daemonset;
    Requirements *selector;               /* spec.selector of an EDS */
    Requirements *node_selector;          /* the template's nodeSelector */
    Requirements *admitted_node_selector; /* the nodeSelector of a pod after admission */
    NodeProfile profile;
    Atom node_name; /* NULL if unset */
    Affinity affinity;
    GArray *tolerations; /* including the controller's default tolerations */
    Labels pod_labels;
};
