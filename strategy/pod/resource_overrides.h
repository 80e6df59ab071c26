/* Per-node overrides of one EDS's container resources, from Settings and node annotations. */
#pragma once

#include "model/node.h"
#include "model/pod.h"
#include "strategy/spec/setting_index.h"

typedef struct ResourceOverrides ResourceOverrides;

/* `settings` is an array of the EDS's Setting objects, or NULL. A Setting with the status `error` applies to no
 * node. */
ResourceOverrides *resource_overrides_new(const char *namespace, const char *eds_name, const json_t *settings);
void resource_overrides_free(ResourceOverrides *overrides); /* accepts NULL */

/* Replaces the Settings, and returns the changes as setting_index_update does. Overrides change only on nodes for which
 * setting_index_affects_node is true of the result. */
SettingIndex *resource_overrides_set_settings(ResourceOverrides *overrides, const json_t *settings);

/* Returns true if `pod` has the desired resources for `node`. Called for every pod event. */
bool resource_overrides_match_pod(const ResourceOverrides *overrides, const Node *node, const Pod *pod);

/* Returns a key that is equal for two nodes if and only if their pods get the same overrides, or NULL if `node` has
 * none. The caller frees it. */
char *resource_overrides_get_key(const ResourceOverrides *overrides, const Node *node);

/* Returns the name of the valid Setting that applies to `node`, or NULL. The result is valid until the Settings are
 * replaced. */
const char *resource_overrides_get_setting_name(const ResourceOverrides *overrides, const Node *node);

/* Returns a message for each container of a Setting that the pod template `template` lacks, except those that the
 * previous call also found. The caller frees the result. */
GStrv resource_overrides_get_new_warnings(ResourceOverrides *overrides, const json_t *template);

/* Fails if `node` has a malformed resource annotation, which the other functions ignore. The error names its key. */
bool resource_overrides_validate_node(const ResourceOverrides *overrides, const Node *node, GError **err);

/* The overrides for one node. A field is NULL if it does not apply. */
typedef struct {
    const char *setting_name; /* borrowed from the ResourceOverrides */
    char *setting_hash, *node_hash;
    json_t *resources; /* container name -> resources */
} NodeOverrides;

NodeOverrides resource_overrides_resolve(const ResourceOverrides *overrides, const Node *node);
void node_overrides_clear(NodeOverrides *resolved);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResourceOverrides, resource_overrides_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NodeOverrides, node_overrides_clear)
