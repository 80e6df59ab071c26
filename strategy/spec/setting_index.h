/* The parsed Settings of one EDS, indexed by label so that matching a node does not scan all of them. */
#pragma once

#include "selector/match/label_selector.h"

typedef struct {
    json_t *object;
    const char *name, *creation_timestamp;
    LabelSelector *selector; /* NULL if the Setting is malformed */
    char *error;             /* the parse error, if it is malformed */
    Atom label_key;          /* a label that the selector requires, or NULL */
    json_t *label_values;    /* the values of `label_key` that the selector accepts */
} Setting;

typedef struct {
    GHashTable *by_object; /* object address -> Setting */
    GHashTable *by_label;  /* label key -> label value -> GPtrArray of the Settings that require that label */
    GPtrArray *unindexed, *malformed;
} SettingIndex;

SettingIndex *setting_index_new(void);
void setting_index_free(SettingIndex *index);

/* Replaces the contents of `index` with `objects`, an array of Setting objects or NULL. An object whose address is
 * already indexed is not parsed again. Returns a new index of the added and removed Settings. */
SettingIndex *setting_index_update(SettingIndex *index, const json_t *objects);

const Setting *setting_index_find(const SettingIndex *index, const json_t *object);

/* Returns the well-formed Settings that match `labels`, newest first. The caller frees the list, but not the
 * Settings. */
GSList *setting_index_match(const SettingIndex *index, const Labels *labels);

/* Returns true if a Setting in `index` matches `labels`, or is malformed, in which case its nodes are unknown. */
bool setting_index_affects_node(const SettingIndex *index, const Labels *labels);

/* Comparison function that sorts Settings newest first. */
int setting_compare(const void *a, const void *b);

/* Returns spec.reference.name of a Setting object, or "" if it is unset. */
const char *setting_get_eds_name(const json_t *object);

/* Validates the keys, types and quantities of a container's `resources`. */
bool resources_validate(const json_t *resources, GError **err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SettingIndex, setting_index_free)
