#include "selector/canary/affinity_snapshot.h"

#include "model/json_fields.h"
#include "model/object_meta.h"

static void labels_free(void *labels)
{
    labels_clear(labels);
    g_free(labels);
}

AffinitySnapshot *affinity_snapshot_new(void)
{
    AffinitySnapshot snapshot = {g_ptr_array_new_with_free_func((GDestroyNotify)pod_unref),
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, labels_free)};
    return g_memdup2(&snapshot, sizeof snapshot);
}

void affinity_snapshot_free(AffinitySnapshot *snapshot)
{
    if (!snapshot)
        return;
    g_ptr_array_unref(snapshot->pods);
    g_hash_table_unref(snapshot->namespaces);
    g_free(snapshot);
}

AffinitySnapshot *affinity_snapshot_share(const AffinitySnapshot *snapshot)
{
    if (!snapshot)
        return NULL;
    AffinitySnapshot shared = {g_ptr_array_ref(snapshot->pods), g_hash_table_ref(snapshot->namespaces)};
    return g_memdup2(&shared, sizeof shared);
}

void affinity_snapshot_add_pod(AffinitySnapshot *snapshot, const Pod *pod)
{
    g_ptr_array_add(snapshot->pods, (void *)pod_ref(pod));
}

void affinity_snapshot_add_namespace(AffinitySnapshot *snapshot, const json_t *object)
{
    const char *name = object_get_name(object);
    if (!name)
        return;
    Labels *labels = g_new0(Labels, 1);
    field_read_labels(field_get(object, "metadata"), "labels", labels, NULL);
    labels_set(labels, LABEL_NAMESPACE_NAME, name);
    g_hash_table_insert(snapshot->namespaces, g_strdup(name), labels);
}
