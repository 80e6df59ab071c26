#include "kube/informer/store.h"

typedef struct {
    RecordKey key; /* borrowed from `record` */
    void *record;
    unsigned generation; /* of the last list that contained the record */
} StoreEntry;

static guint hash_entry(const void *entry)
{
    const RecordKey *key = &((const StoreEntry *)entry)->key;
    return g_str_hash(key->name) ^ (key->namespace ? 31 * g_str_hash(key->namespace) : 0);
}

static gboolean are_entries_equal(const void *left_entry, const void *right_entry)
{
    const RecordKey *left = &((const StoreEntry *)left_entry)->key;
    const RecordKey *right = &((const StoreEntry *)right_entry)->key;
    return g_str_equal(left->name, right->name) && g_strcmp0(left->namespace, right->namespace) == 0;
}

void store_init(Store *store, const ObjectType *type,
                void (*on_change)(void *data, const void *before, const void *after), void *data)
{
    *store = (Store){.type = type,
                     .on_change = on_change,
                     .data = data,
                     .entries = g_hash_table_new_full(hash_entry, are_entries_equal, g_free, NULL)};
}

static void unref_record(void *store, const void *record)
{
    ((Store *)store)->type->unref((void *)record);
}

void store_clear(Store *store)
{
    store_for_each(store, unref_record, store);
    g_hash_table_unref(store->entries);
}

static StoreEntry *find_entry(const Store *store, const char *namespace, const char *name)
{
    return g_hash_table_lookup(store->entries, &(StoreEntry){.key = {namespace, name}});
}

static void remove_entry(Store *store, StoreEntry *entry)
{
    void *record = entry->record;
    g_hash_table_remove(store->entries, entry);
    store->on_change(store->data, record, NULL);
    store->type->unref(record);
}

void store_put(Store *store, const void *record)
{
    RecordKey key = store->type->get_key(record);
    StoreEntry *entry = find_entry(store, key.namespace, key.name);
    if (entry && g_strcmp0(entry->key.uid, key.uid) != 0)
        remove_entry(store, g_steal_pointer(&entry));
    if (!entry) {
        entry = g_new(StoreEntry, 1);
        *entry = (StoreEntry){.key = key};
        g_hash_table_add(store->entries, entry);
    }
    entry->generation = store->generation;
    void *before = entry->record;
    if (before && store->type->is_unchanged(before, record))
        return;
    entry->key = key;
    entry->record = store->type->ref((void *)record);
    if (before && store->type->share_unchanged_fields)
        store->type->share_unchanged_fields(before, entry->record);
    store->on_change(store->data, before, record);
    if (before)
        store->type->unref(before);
}

void store_remove(Store *store, const char *namespace, const char *name)
{
    StoreEntry *entry = find_entry(store, namespace, name);
    if (entry)
        remove_entry(store, entry);
}

void store_begin_relist(Store *store)
{
    store->generation++;
}

void store_retain(Store *store, const char *namespace, const char *name)
{
    StoreEntry *entry = find_entry(store, namespace, name);
    if (entry)
        entry->generation = store->generation;
}

void store_end_relist(Store *store)
{
    g_autofree gpointer *entries = g_hash_table_get_keys_as_array(store->entries, NULL);
    for (gpointer *entry = entries; *entry; entry++)
        if (((StoreEntry *)*entry)->generation != store->generation)
            remove_entry(store, *entry);
}

const void *store_find(const Store *store, const char *namespace, const char *name)
{
    const StoreEntry *entry = find_entry(store, namespace, name);
    return entry ? entry->record : NULL;
}

void store_for_each(const Store *store, void (*visit)(void *data, const void *record), void *data)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, store->entries);
    for (gpointer entry; g_hash_table_iter_next(&iterator, &entry, NULL);)
        visit(data, ((const StoreEntry *)entry)->record);
}
