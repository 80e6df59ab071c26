/* nodeProfile: shorthand fields for requirements on a node's labels and allocatable resources. */
#pragma once

#include "model/node.h"
#include "selector/match/requirement.h"

/* Initialize with node_profile_read(). */
typedef struct {
    Requirements *label_requirements;
    bool has_spot_field, spot;
    int gpus;                   /* the minimum; 0 requires a node without GPUs, and -1 means unset */
    bool counts_installed_gpus; /* `gpus` also counts GPUs that are not allocatable; false after node_profile_read() */
    int64_t cpu_milli, memory_bytes; /* minimums */
} NodeProfile;

/* Parses the optional field object.nodeProfile. */
bool node_profile_read(NodeProfile *profile, const json_t *object, GError **err);
void node_profile_clear(NodeProfile *profile);

bool node_profile_matches_labels(const NodeProfile *profile, const Node *node);
bool node_profile_matches_resources(const NodeProfile *profile, const Node *node);

/* Returns true if fewer than `gpus` GPUs are allocatable. Exempts a node that matches by its labels and has never
 * advertised a GPU resource, because its cluster may have no device plugin. */
bool node_profile_lacks_allocatable_gpus(const NodeProfile *profile, const Node *node);

/* Formats `profile` as label and resource requirements. If `node` is not NULL, includes only requirements that it does
 * not satisfy. Returns NULL if there are none. The caller frees the result. */
char *node_profile_format(const NodeProfile *profile, const Node *node);

bool node_is_spot(const Node *node);
