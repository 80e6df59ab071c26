#include "cli/plan/manifests.h"

#include "kube/codec/decode.h"
#include "model/api_constants.h"
#include "model/object_meta.h"

#include <string.h>

void manifests_init(Manifests *manifests, const char *namespace, AffinitySnapshot *affinity_snapshot)
{
    *manifests = (Manifests){
        .namespace = namespace,
        .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)node_unref),
        .pods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)pod_unref),
        .workloads = g_ptr_array_new_with_free_func((GDestroyNotify)manifest_unref),
        .settings = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref),
        .affinity_snapshot = affinity_snapshot,
    };
}

void manifests_clear(Manifests *manifests)
{
    g_hash_table_unref(manifests->nodes);
    g_hash_table_unref(manifests->pods);
    g_ptr_array_unref(manifests->workloads);
    g_ptr_array_unref(manifests->settings);
}

void manifests_add_node(Manifests *manifests, const Node *node)
{
    g_hash_table_replace(manifests->nodes, (void *)node->name, (void *)node_ref(node));
}

void manifests_add_pod(Manifests *manifests, const Pod *pod)
{
    g_hash_table_replace(manifests->pods, g_strconcat(pod->namespace, "/", pod->name, NULL), (void *)pod_ref(pod));
}

static bool add_node(Manifests *manifests, Manifest *manifest, GError **err)
{
    g_autoptr(Node) node = node_from_json(manifest_get_value(manifest), err);
    if (node)
        manifests_add_node(manifests, node);
    return node != NULL;
}

static bool add_pod(Manifests *manifests, Manifest *manifest, GError **err)
{
    /* Helm hooks can be pods with only generateName. They are not bound to a node, so they do not affect selection. */
    const json_t *metadata = field_get(manifest_get_value(manifest), "metadata");
    if (!field_get(metadata, "name") && field_get(metadata, "generateName"))
        return true;
    g_autoptr(Pod) pod = pod_from_json(manifest_get_value(manifest), err);
    if (!pod)
        return false;
    if (!pod->namespace)
        pod->namespace = atom_new(manifests->namespace);
    manifests_add_pod(manifests, pod);
    return true;
}

static bool add_namespace(Manifests *manifests, Manifest *manifest, GError **err)
{
    const json_t *metadata = field_get(manifest_get_value(manifest), "metadata");
    const char *name = NULL;
    g_auto(Labels) labels = {0};
    if (!field_read_string(metadata, "name", &name, err) || !field_read_labels(metadata, "labels", &labels, err))
        return error_prepend_path(err, "metadata");
    if (name)
        affinity_snapshot_add_namespace(manifests->affinity_snapshot, manifest_get_value(manifest));
    return true;
}

static bool add_workload(Manifests *manifests, Manifest *manifest, GError **err)
{
    g_ptr_array_add(manifests->workloads, manifest_ref(manifest));
    return true;
}

static bool add_setting(Manifests *manifests, Manifest *manifest, GError **err)
{
    g_ptr_array_add(manifests->settings, json_incref(manifest_get_value(manifest)));
    return true;
}

/* Other API groups reuse kind names, such as Longhorn's Node. `prefix` is "" for the core group. */
static bool is_in_api_group(const json_t *object, const char *prefix)
{
    const char *api_version = field_get_string(object, "apiVersion");
    return !api_version || (*prefix ? g_str_has_prefix(api_version, prefix) : !strchr(api_version, '/'));
}

typedef struct {
    const char *group, *kind;
    bool (*add)(Manifests *manifests, Manifest *manifest, GError **err);
} KindHandler;

/* Ignores case and surrounding whitespace in `kind`, so that add_object reports a misspelled kind instead of skipping
 * the object. */
static const KindHandler *find_kind_handler(const json_t *object)
{
    static const KindHandler handlers[] = {
        {"", "Node", add_node},
        {"", "Pod", add_pod},
        {"", "Namespace", add_namespace},
        {"apps/", "DaemonSet", add_workload},
        {"datadoghq.com/", KIND_EDS, add_workload},
        {"datadoghq.com/", KIND_SETTING, add_setting},
    };
    g_autofree char *kind = g_strstrip(g_strdup(field_get_string(object, "kind")));
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
        if (g_ascii_strcasecmp(kind, handlers[i].kind) == 0 && is_in_api_group(object, handlers[i].group))
            return &handlers[i];
    return NULL;
}

static bool has_kind_handler(const json_t *object)
{
    return find_kind_handler(object) != NULL;
}

static bool add_object(void *manifests, Manifest *manifest, GError **err)
{
    const KindHandler *handler = find_kind_handler(manifest_get_value(manifest));
    const char *kind = field_get_string(manifest_get_value(manifest), "kind");
    if (!g_str_equal(kind, handler->kind))
        return error_set_field(err, "kind", "expected %s, not \"%s\"", handler->kind, kind);
    return handler->add(manifests, manifest, err);
}

bool manifests_read_file(Manifests *manifests, const char *path, GError **err)
{
    const char *const *skipped_fields =
        NAMES("metadata.managedFields", "status.images", "status.nodeInfo", "status.addresses", "status.capacity",
              "status.runtimeHandlers", "status.volumesAttached", "status.volumesInUse");
    return manifest_for_each_object(path, &(ManifestVisitor){add_object, manifests, skipped_fields, has_kind_handler},
                                    err);
}
