#include "strategy/spec/setting.h"

#include "model/object_meta.h"
#include "strategy/spec/setting_index.h"

struct SettingValidator {
    json_t *objects;
    SettingIndex *index;
    GHashTable *conflicts_by_node; /* node name -> GSList of its matching Settings, if there are several */
    GHashTable *conflict_counts;   /* Setting -> newer Setting that overrides it -> number of such nodes */
};

SettingValidator *setting_validator_new(void)
{
    SettingValidator *validator = g_new(SettingValidator, 1);
    *validator = (SettingValidator){
        .index = setting_index_new(),
        .conflicts_by_node =
            g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, (GDestroyNotify)g_slist_free),
        .conflict_counts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
    };
    return validator;
}

void setting_validator_free(SettingValidator *validator)
{
    g_hash_table_unref(validator->conflict_counts);
    g_hash_table_unref(validator->conflicts_by_node);
    setting_index_free(validator->index);
    json_decref(validator->objects);
    g_free(validator);
}

void setting_validator_reset(SettingValidator *validator, json_t *objects)
{
    g_hash_table_remove_all(validator->conflict_counts);
    g_hash_table_remove_all(validator->conflicts_by_node);
    setting_index_free(setting_index_update(validator->index, objects));
    json_decref(validator->objects);
    validator->objects = json_incref(objects);
}

/* `matches` lists one node's Settings, newest first. Adds `delta` to the count of nodes on which the first overrides
 * each of the others. Returns true if a count changed from or to 0. */
static bool update_conflict_counts(SettingValidator *validator, const GSList *matches, int delta)
{
    bool changed = false;
    for (const GSList *older = g_slist_next(matches); older; older = older->next) {
        if (!g_hash_table_contains(validator->conflict_counts, older->data))
            g_hash_table_insert(validator->conflict_counts, older->data, g_hash_table_new(NULL, NULL));
        GHashTable *node_counts = g_hash_table_lookup(validator->conflict_counts, older->data);
        int node_count = GPOINTER_TO_INT(g_hash_table_lookup(node_counts, matches->data)) + delta;
        changed |= node_count > 0 ? g_hash_table_insert(node_counts, matches->data, GINT_TO_POINTER(node_count))
                                  : g_hash_table_remove(node_counts, matches->data);
    }
    return changed;
}

bool setting_validator_update_node(SettingValidator *validator, Atom name, const Labels *labels)
{
    g_autoptr(GSList) matches = labels ? setting_index_match(validator->index, labels) : NULL;
    bool added = update_conflict_counts(validator, matches, 1);
    bool removed = update_conflict_counts(validator, g_hash_table_lookup(validator->conflicts_by_node, name), -1);
    if (g_slist_next(matches))
        g_hash_table_replace(validator->conflicts_by_node, (char *)atom_ref(name), g_steal_pointer(&matches));
    else
        g_hash_table_remove(validator->conflicts_by_node, name);
    return added || removed;
}

/* Returns a new JSON string with the Setting's validation error, or NULL if it is valid. */
static json_t *get_validation_error(const SettingValidator *validator, const json_t *object)
{
    const Setting *setting = setting_index_find(validator->index, object);
    GHashTable *node_counts = g_hash_table_lookup(validator->conflict_counts, setting);
    g_autoptr(GList) newer_settings =
        node_counts ? g_list_sort(g_hash_table_get_keys(node_counts), setting_compare) : NULL;
    if (!newer_settings)
        return json_string(setting->error);
    return json_sprintf("conflict with another ExtendedDaemonsetSetting: %s",
                        ((const Setting *)newer_settings->data)->name);
}

json_t *setting_validator_get_results(const SettingValidator *validator, json_t *errors)
{
    json_t *results = json_array();
    size_t i;
    json_t *object;
    json_array_foreach (validator->objects, i, object) {
        json_t *error = get_validation_error(validator, object);
        json_t *result = error ? json_copy(object) : json_incref(object);
        if (error) {
            json_object_set_new(result, "status", json_pack("{s:s}", "status", "error"));
            json_object_set_new(errors, object_get_name(object), error);
        }
        json_array_append_new(results, result);
    }
    return results;
}
