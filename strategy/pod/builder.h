/* Builds the request bodies for one revision's pods. The pod is serialized once, and the per-node values are
 * substituted into the text. */
#pragma once

#include "strategy/pod/resource_overrides.h"

typedef enum { BIND_BY_AFFINITY, BIND_BY_NODE_NAME } BindingMode;

typedef struct PodBuilder PodBuilder;

/* `ers` is the stored object. Its template must have been validated by template_hash_init. */
PodBuilder *pod_builder_new(const json_t *ers, BindingMode mode);
void pod_builder_free(PodBuilder *builder); /* accepts NULL */

typedef struct {
    const char *name;
    const Node *node;
    const ResourceOverrides *overrides;
    bool canary; /* adds the canary label */
} PodParameters;

/* Returns the pod as JSON. The caller unrefs the result. */
GBytes *pod_builder_render(PodBuilder *builder, const PodParameters *parameters);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PodBuilder, pod_builder_free)
