#include "strategy/spec/setting_index.h"

#include "model/object_meta.h"
#include "model/quantity.h"

const char *setting_get_eds_name(const json_t *object)
{
    const char *name = field_get_string(field_get(field_get(object, "spec"), "reference"), "name");
    return name ? name : "";
}

static bool validate_quantities(const json_t *resources, const char *key, GError **err)
{
    json_t *quantities = NULL;
    if (!field_read_object(resources, key, &quantities, err))
        return false;
    const char *name;
    json_t *quantity;
    Quantity unused;
    json_object_foreach (quantities, name, quantity)
        if (!quantity_from_json(quantity, &unused, err))
            return error_prepend_path(err, "%s.%s", key, name);
    return true;
}

bool resources_validate(const json_t *resources, GError **err)
{
    json_t *claims = NULL;
    return field_validate_keys(resources, NAMES("limits", "requests", "claims"), err) &&
           validate_quantities(resources, "limits", err) && validate_quantities(resources, "requests", err) &&
           field_read_array(resources, "claims", &claims, err);
}

static bool read_spec(Setting *setting, GError **err)
{
    const json_t *spec = field_get(setting->object, "spec");
    if (spec_get_decode_error(spec))
        return error_set(err, "%s", spec_get_decode_error(spec));
    if (!*setting_get_eds_name(setting->object))
        return error_set(err, "missing reference in spec");
    size_t i;
    json_t *container;
    json_array_foreach (field_get(spec, "containers"), i, container)
        if (!resources_validate(field_get(container, "resources"), err))
            return error_prepend_path(err, "spec.containers[%zu].resources", i);
    setting->selector = label_selector_parse(field_get(spec, "nodeSelector"), err);
    return setting->selector || error_prepend_path(err, "spec.nodeSelector");
}

/* The API server formats all timestamps in UTC with a fixed width, so string order is chronological order. */
int setting_compare(const void *a, const void *b)
{
    const Setting *first = a;
    const Setting *second = b;
    int order = g_strcmp0(second->creation_timestamp, first->creation_timestamp);
    return order ? order : g_strcmp0(second->name, first->name);
}

static void setting_clear(void *data)
{
    Setting *setting = data;
    json_decref(setting->object);
    label_selector_free(setting->selector);
    g_free(setting->error);
    atom_unref(setting->label_key);
    json_decref(setting->label_values);
}

static void setting_unref(void *setting)
{
    g_rc_box_release_full(setting, setting_clear);
}

static GPtrArray *find_bucket(const SettingIndex *index, Atom key, Atom value)
{
    GHashTable *by_value = g_hash_table_lookup(index->by_label, key);
    return by_value ? g_hash_table_lookup(by_value, value) : NULL;
}

static Atom get_label_value(const json_t *values, size_t i)
{
    const char *text = json_string_value(json_array_get(values, i));
    return atom_new(text ? text : "");
}

/* Any label that the selector requires is a valid index key. Keeps the one with the smallest buckets, to shorten
 * lookups. */
static void evaluate_index_label(const SettingIndex *index, Setting *setting, const char *key_text, json_t *values,
                                 guint *min_bucket_size)
{
    g_auto(Atom) key = atom_new(key_text);
    guint bucket_size = 0;
    for (size_t i = 0; i < json_array_size(values); i++) {
        g_auto(Atom) value = get_label_value(values, i);
        const GPtrArray *bucket = find_bucket(index, key, value);
        bucket_size = MAX(bucket_size, bucket ? bucket->len : 0);
    }
    if (bucket_size >= *min_bucket_size)
        return;
    *min_bucket_size = bucket_size;
    atom_assign(&setting->label_key, key);
    json_decref(setting->label_values);
    setting->label_values = json_incref(values);
}

static void select_index_label(const SettingIndex *index, Setting *setting)
{
    const json_t *selector = field_get(field_get(setting->object, "spec"), "nodeSelector");
    guint min_bucket_size = G_MAXUINT;
    const char *key;
    json_t *value;
    json_object_foreach (field_get(selector, "matchLabels"), key, value) {
        json_auto_t *values = json_pack("[O]", value);
        evaluate_index_label(index, setting, key, values, &min_bucket_size);
    }
    size_t i;
    json_t *expression;
    json_array_foreach (field_get(selector, "matchExpressions"), i, expression)
        if (g_strcmp0(field_get_string(expression, "operator"), "In") == 0)
            evaluate_index_label(index, setting, field_get_string(expression, "key"), field_get(expression, "values"),
                                 &min_bucket_size);
}

static Setting *setting_new(const SettingIndex *index, json_t *object)
{
    Setting *setting = g_rc_box_new(Setting);
    *setting = (Setting){json_incref(object), object_get_name(object),
                         field_get_string(field_get(object, "metadata"), "creationTimestamp")};
    g_autoptr(GError) error = NULL;
    if (read_spec(setting, &error))
        select_index_label(index, setting);
    else
        setting->error = g_strdup(error->message);
    return setting;
}

static GHashTable *atom_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)atom_unref, free_value);
}

static GPtrArray *add_bucket(SettingIndex *index, Atom key, Atom value)
{
    if (!g_hash_table_contains(index->by_label, key))
        g_hash_table_insert(index->by_label, (char *)atom_ref(key), atom_table_new((GDestroyNotify)g_ptr_array_unref));
    GPtrArray *bucket = g_ptr_array_new();
    g_hash_table_insert(g_hash_table_lookup(index->by_label, key), (char *)atom_ref(value), bucket);
    return bucket;
}

static void insert_setting(SettingIndex *index, Setting *setting)
{
    g_hash_table_insert(index->by_object, setting->object, g_rc_box_acquire(setting));
    if (!setting->label_key)
        g_ptr_array_add(setting->error ? index->malformed : index->unindexed, setting);
    for (size_t i = 0; i < json_array_size(setting->label_values); i++) {
        g_auto(Atom) value = get_label_value(setting->label_values, i);
        GPtrArray *bucket = find_bucket(index, setting->label_key, value);
        if (!bucket)
            bucket = add_bucket(index, setting->label_key, value);
        if (bucket->len == 0 || bucket->pdata[bucket->len - 1] != setting) /* a value may be listed twice */
            g_ptr_array_add(bucket, setting);
    }
}

/* Also removes empty buckets. Otherwise, per-node Settings would grow the index without bound under node churn. */
static void remove_setting(SettingIndex *index, Setting *setting)
{
    if (!setting->label_key)
        g_ptr_array_remove_fast(setting->error ? index->malformed : index->unindexed, setting);
    for (size_t i = 0; i < json_array_size(setting->label_values); i++) {
        g_auto(Atom) value = get_label_value(setting->label_values, i);
        GPtrArray *bucket = find_bucket(index, setting->label_key, value);
        if (bucket && g_ptr_array_remove_fast(bucket, setting) && bucket->len == 0)
            g_hash_table_remove(g_hash_table_lookup(index->by_label, setting->label_key), value);
    }
}

static GHashTable *setting_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, setting_unref);
}

SettingIndex *setting_index_new(void)
{
    SettingIndex *index = g_new(SettingIndex, 1);
    *index = (SettingIndex){setting_table_new(), atom_table_new((GDestroyNotify)g_hash_table_unref), g_ptr_array_new(),
                            g_ptr_array_new()};
    return index;
}

void setting_index_free(SettingIndex *index)
{
    g_hash_table_unref(index->by_object);
    g_hash_table_unref(index->by_label);
    g_ptr_array_unref(index->unindexed);
    g_ptr_array_unref(index->malformed);
    g_free(index);
}

SettingIndex *setting_index_update(SettingIndex *index, const json_t *objects)
{
    SettingIndex *changes = setting_index_new();
    g_autoptr(GHashTable) removed = index->by_object;
    index->by_object = setting_table_new();
    void *setting;
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *object = json_array_get(objects, i);
        if (g_hash_table_steal_extended(removed, object, NULL, &setting)) {
            g_hash_table_insert(index->by_object, object, setting);
            continue;
        }
        setting = setting_new(index, object);
        insert_setting(index, setting);
        insert_setting(changes, setting);
        setting_unref(setting);
    }
    GHashTableIter iter;
    for (g_hash_table_iter_init(&iter, removed); g_hash_table_iter_next(&iter, NULL, &setting);) {
        remove_setting(index, setting);
        insert_setting(changes, setting);
    }
    return changes;
}

const Setting *setting_index_find(const SettingIndex *index, const json_t *object)
{
    return g_hash_table_lookup(index->by_object, object);
}

static GSList *add_matches(GSList *matches, const GPtrArray *bucket, const Labels *labels)
{
    for (guint i = 0; bucket && i < bucket->len; i++) {
        Setting *setting = bucket->pdata[i];
        if (label_selector_matches(setting->selector, labels))
            matches = g_slist_prepend(matches, setting);
    }
    return matches;
}

GSList *setting_index_match(const SettingIndex *index, const Labels *labels)
{
    GSList *matches = add_matches(NULL, index->unindexed, labels);
    GHashTableIter keys;
    void *key;
    void *by_value;
    g_hash_table_iter_init(&keys, index->by_label);
    while (g_hash_table_iter_next(&keys, &key, &by_value))
        matches = add_matches(matches, g_hash_table_lookup(by_value, labels_get(labels, key)), labels);
    return g_slist_sort(matches, setting_compare);
}

bool setting_index_affects_node(const SettingIndex *index, const Labels *labels)
{
    g_autoptr(GSList) matches = setting_index_match(index, labels);
    return matches || index->malformed->len > 0;
}
