/* The definition of CanaryConstraints. Include it only from selector/canary/. */
#pragma once

#include "model/int_or_percent.h"
#include "selector/match/affinity.h"
#include "selector/match/node_profile.h"

struct CanaryConstraints {
    Requirements *node_selector;
    NodeProfile profile;
    Affinity affinity;
    GPtrArray *anti_affinity_keys, *coverage_keys; /* Atom, without duplicates */
    bool anti_affinity_required;                   /* nodeAntiAffinityPolicy is Required */
    IntOrPercent max_replicas;
};
