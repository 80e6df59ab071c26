#include "strategy/pod/resource_overrides.h"

#include "model/api_constants.h"
#include "model/canonical_json.h"
#include "model/object_meta.h"
#include "model/quantity.h"

#include <string.h>

#define MAX_CONTAINER_NAME_LENGTH 63

struct ResourceOverrides {
    char *annotation_prefix; /* of the node annotation keys for this EDS */
    SettingIndex *settings;
    GHashTable *hashes; /* Setting -> its hash on a node without such annotations */
    json_t *warnings;   /* its keys are the messages that resource_overrides_get_new_warnings last found */
};

/* Returns a new object, container name -> resources, for the containers of `setting` that are not in
 * `annotation_resources`. */
static json_t *get_setting_resources(const Setting *setting, const json_t *annotation_resources)
{
    json_t *by_container = json_object();
    size_t i;
    json_t *container;
    json_array_foreach (field_get(field_get(setting->object, "spec"), "containers"), i, container) {
        const char *name = field_get_string(container, "name");
        /* "=", "," and "/" delimit the setting hash annotation, and are invalid in a container name. */
        if (name && !strpbrk(name, "=,/") && field_get(container, "resources") &&
            !field_get(annotation_resources, name))
            json_object_set(by_container, name, field_get(container, "resources"));
    }
    return by_container;
}

/* Returns a new object of quantities, keyed as in Pod.resources. Values are in milli-units, the precision to which the
 * API server rounds a pod's resources. */
static json_t *get_milli_quantities(const char *container, const json_t *resources)
{
    json_t *quantities = json_object();
    for (const char *const *list = NAMES("limits", "requests"); *list; list++) {
        const char *name;
        json_t *value;
        json_object_foreach (field_get(resources, *list), name, value) {
            g_autofree char *key = g_strjoin("/", container, *list, name, NULL);
            Quantity quantity = 0;
            quantity_from_json(value, &quantity, NULL);
            json_object_set_new(quantities, key, json_integer(quantity_to_milli(quantity)));
        }
    }
    return quantities;
}

/* Returns "container=hash,container=hash,", or NULL if `setting` overrides no container. Hashes numeric values, so that
 * renaming the Setting or reformatting a quantity replaces no pod. */
static char *compute_setting_hash(const Setting *setting, const json_t *annotation_resources)
{
    json_auto_t *by_container = get_setting_resources(setting, annotation_resources);
    GString *hashes = g_string_new(NULL);
    const char *container;
    json_t *resources;
    json_object_foreach (by_container, container, resources) {
        json_auto_t *values =
            json_pack("[o,O*]", get_milli_quantities(container, resources), field_get(resources, "claims"));
        g_autofree char *digest = canonical_json_hash(values);
        g_string_append_printf(hashes, "%s=%.12s,", container, digest);
    }
    return g_string_free(hashes, hashes->len == 0);
}

ResourceOverrides *resource_overrides_new(const char *namespace, const char *eds_name, const json_t *settings)
{
    ResourceOverrides *overrides = g_new0(ResourceOverrides, 1);
    overrides->annotation_prefix = g_strdup_printf(NODE_RESOURCES_PREFIX "%s.%s.", namespace, eds_name);
    overrides->settings = setting_index_new();
    overrides->hashes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    setting_index_free(resource_overrides_set_settings(overrides, settings));
    return overrides;
}

void resource_overrides_free(ResourceOverrides *overrides)
{
    if (!overrides)
        return;
    json_decref(overrides->warnings);
    g_hash_table_unref(overrides->hashes);
    setting_index_free(overrides->settings);
    g_free(overrides->annotation_prefix);
    g_free(overrides);
}

SettingIndex *resource_overrides_set_settings(ResourceOverrides *overrides, const json_t *settings)
{
    SettingIndex *changes = setting_index_update(overrides->settings, settings);
    GHashTableIter iter;
    void *setting;
    for (g_hash_table_iter_init(&iter, changes->by_object); g_hash_table_iter_next(&iter, NULL, &setting);)
        if (!g_hash_table_remove(overrides->hashes, setting))
            g_hash_table_insert(overrides->hashes, setting, compute_setting_hash(setting, NULL));
    return changes;
}

static bool has_container(const json_t *template, const char *name)
{
    size_t i;
    json_t *container;
    json_array_foreach (field_get(field_get(template, "spec"), "containers"), i, container)
        if (g_strcmp0(field_get_string(container, "name"), name) == 0)
            return true;
    return false;
}

static void add_container_warnings(json_t *warnings, const Setting *setting, const json_t *template)
{
    size_t i;
    json_t *container;
    json_array_foreach (field_get(field_get(setting->object, "spec"), "containers"), i, container) {
        const char *name = field_get_string(container, "name");
        if (!name || has_container(template, name))
            continue;
        g_autofree char *truncated_name = g_strndup(name, MAX_CONTAINER_NAME_LENGTH);
        g_autofree char *escaped_name = g_strescape(truncated_name, NULL);
        g_autofree char *message = g_strdup_printf(
            KIND_SETTING " %s overrides the container \"%s\", which is not in spec.template.spec.containers; "
                         "the override has no effect",
            setting->name, escaped_name);
        json_object_set_new(warnings, message, json_true());
    }
}

GStrv resource_overrides_get_new_warnings(ResourceOverrides *overrides, const json_t *template)
{
    json_auto_t *previous_warnings = overrides->warnings;
    overrides->warnings = json_object();
    GHashTableIter iter;
    void *setting;
    for (g_hash_table_iter_init(&iter, overrides->settings->by_object); g_hash_table_iter_next(&iter, NULL, &setting);)
        add_container_warnings(overrides->warnings, setting, template);
    g_autoptr(GStrvBuilder) new_warnings = g_strv_builder_new();
    g_autofree const char **messages = field_get_sorted_keys(overrides->warnings);
    for (const char **message = messages; *message; message++)
        if (!field_get(previous_warnings, *message))
            g_strv_builder_add(new_warnings, *message);
    return g_strv_builder_end(new_warnings);
}

static const char *get_cached_setting_hash(const ResourceOverrides *overrides, const Setting *setting)
{
    return g_hash_table_lookup(overrides->hashes, setting);
}

static const Setting *find_setting_for_node(const ResourceOverrides *overrides, const Node *node)
{
    g_autoptr(GSList) matches = setting_index_match(overrides->settings, &node->labels);
    const Setting *newest = matches ? matches->data : NULL;
    return newest && g_strcmp0(field_get_string(field_get(newest->object, "status"), "status"), "error") != 0 ? newest
                                                                                                              : NULL;
}

const char *resource_overrides_get_setting_name(const ResourceOverrides *overrides, const Node *node)
{
    const Setting *setting = find_setting_for_node(overrides, node);
    return setting ? setting->name : NULL;
}

/* Returns the same hash as DataDog's controller, which includes malformed annotations. Returns NULL if `node` has no
 * resource annotations for this EDS. */
static char *compute_node_hash(const ResourceOverrides *overrides, const Node *node)
{
    GSList *pairs = NULL;
    for (size_t i = 0; i < node->annotations.count; i++) {
        const Label *annotation = &node->annotations.items[i];
        if (g_str_has_prefix(annotation->key, overrides->annotation_prefix))
            pairs = g_slist_prepend(pairs, g_strconcat(annotation->key, "=", annotation->value, NULL));
    }
    if (!pairs)
        return NULL;
    pairs = g_slist_sort(pairs, (GCompareFunc)strcmp);
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    for (const GSList *pair = pairs; pair; pair = pair->next)
        g_checksum_update(md5, pair->data, -1);
    g_slist_free_full(pairs, g_free);
    return g_strdup(g_checksum_get_string(md5));
}

/* Returns the container name in the key of `annotation`, or NULL. A suffix with a dot belongs to an EDS with a longer
 * name. */
static const char *get_annotation_container(const ResourceOverrides *overrides, const Label *annotation)
{
    if (!g_str_has_prefix(annotation->key, overrides->annotation_prefix))
        return NULL;
    const char *suffix = annotation->key + strlen(overrides->annotation_prefix);
    return strchr(suffix, '.') ? NULL : suffix;
}

/* Go's JSON decoder matches field names case-insensitively, so existing annotations may contain "Requests". */
static json_t *copy_with_lowercase_keys(json_t *object)
{
    json_t *copy = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        g_autofree char *lowercase_key = g_ascii_strdown(key, -1);
        json_object_set(copy, lowercase_key, value);
    }
    return copy;
}

static json_t *parse_resources(const char *text, GError **err)
{
    json_error_t error;
    json_auto_t *parsed = json_loads(text, 0, &error);
    if (!json_is_object(parsed)) {
        error_set(err, "expected a JSON object; parse error near character %d", parsed ? 1 : error.position);
        return NULL;
    }
    json_auto_t *resources = copy_with_lowercase_keys(parsed);
    return resources_validate(resources, err) ? json_incref(resources) : NULL;
}

/* Returns a new object, container name -> resources, from the well-formed annotations of `node`. */
static json_t *get_annotation_resources(const ResourceOverrides *overrides, const Node *node)
{
    json_t *by_container = json_object();
    for (size_t i = 0; i < node->annotations.count; i++) {
        const char *container = get_annotation_container(overrides, &node->annotations.items[i]);
        json_t *resources = container ? parse_resources(node->annotations.items[i].value, NULL) : NULL;
        if (resources)
            json_object_set_new(by_container, container, resources);
    }
    return by_container;
}

bool resource_overrides_validate_node(const ResourceOverrides *overrides, const Node *node, GError **err)
{
    for (size_t i = 0; i < node->annotations.count; i++) {
        const Label *annotation = &node->annotations.items[i];
        if (!get_annotation_container(overrides, annotation))
            continue;
        json_auto_t *resources = parse_resources(annotation->value, err);
        if (!resources) {
            g_prefix_error(err, "annotation %s: ", annotation->key);
            return false;
        }
    }
    return true;
}

static bool is_container_absent(const Pod *pod, const char *name)
{
    g_autofree char *delimited_name = g_strconcat("/", name, "/", NULL);
    return pod->container_names && !strstr(pod->container_names, delimited_name);
}

static bool has_quantities(const Pod *pod, json_t *quantities)
{
    const char *key;
    json_t *expected;
    json_object_foreach (quantities, key, expected) {
        Atom text = labels_find(&pod->resources, key);
        Quantity quantity;
        if (!text || !quantity_parse(text, &quantity, NULL) ||
            quantity_to_milli(quantity) != json_integer_value(expected))
            return false;
    }
    return true;
}

/* For a pod without a setting hash. Ignores any of its resources that `setting` does not specify. */
static bool has_setting_quantities(const Pod *pod, const Setting *setting, const json_t *annotation_resources)
{
    json_auto_t *by_container = get_setting_resources(setting, annotation_resources);
    const char *container;
    json_t *resources;
    json_object_foreach (by_container, container, resources) {
        json_auto_t *quantities = get_milli_quantities(container, resources);
        if (!is_container_absent(pod, container) && !has_quantities(pod, quantities))
            return false;
    }
    return true;
}

/* For a node that no valid Setting matches. Returns true if the pod's Setting is malformed, or a conflicting Setting
 * matches `node`. A typo or a selector conflict must not replace pods with ones that have the template's resources. */
static bool is_pod_setting_invalid(const ResourceOverrides *overrides, const Node *node, const Pod *pod)
{
    const char *slash = strchr(pod->setting_hash, '/');
    const GPtrArray *malformed = overrides->settings->malformed;
    for (guint i = 0; slash && i < malformed->len; i++)
        if (g_str_equal(slash + 1, ((const Setting *)malformed->pdata[i])->name))
            return true;
    g_autoptr(GSList) conflicting_settings = setting_index_match(overrides->settings, &node->labels);
    return conflicting_settings != NULL;
}

/* Returns true if every entry of `subset` is in `superset`, ignoring containers that `pod` does not have. */
static bool is_hash_subset(const Pod *pod, char **subset, char **superset)
{
    for (; *subset; subset++) {
        g_autofree char *container = g_strndup(*subset, strcspn(*subset, "="));
        if (*container && !g_strv_contains((const char *const *)superset, *subset) &&
            !is_container_absent(pod, container))
            return false;
    }
    return true;
}

/* Compares `hashes` with pod->setting_hash, whose format is "<hashes>/<Setting name>". */
static bool has_setting_hashes(const Pod *pod, const char *hashes)
{
    size_t length = strcspn(pod->setting_hash, "/");
    if (hashes && strlen(hashes) == length && strncmp(pod->setting_hash, hashes, length) == 0)
        return true;
    g_autofree char *pod_hash_text = g_strndup(pod->setting_hash, length);
    g_auto(GStrv) pod_hashes = g_strsplit(pod_hash_text, ",", 0);
    g_auto(GStrv) desired_hashes = g_strsplit(hashes ?: "", ",", 0);
    return is_hash_subset(pod, pod_hashes, desired_hashes) && is_hash_subset(pod, desired_hashes, pod_hashes);
}

/* A pod with a setting hash is compared by that hash, never by its quantities, which admission may have changed. */
bool resource_overrides_match_pod(const ResourceOverrides *overrides, const Node *node, const Pod *pod)
{
    g_autofree char *node_hash = compute_node_hash(overrides, node);
    if (g_strcmp0(node_hash, pod->node_hash) != 0)
        return false;
    const Setting *setting = find_setting_for_node(overrides, node);
    if (!setting)
        return !pod->setting_hash || is_pod_setting_invalid(overrides, node, pod);
    if (pod->setting_hash && !node_hash)
        return has_setting_hashes(pod, get_cached_setting_hash(overrides, setting));
    json_auto_t *annotation_resources = get_annotation_resources(overrides, node);
    if (!pod->setting_hash)
        return has_setting_quantities(pod, setting, annotation_resources);
    g_autofree char *setting_hash = compute_setting_hash(setting, annotation_resources);
    return has_setting_hashes(pod, setting_hash);
}

NodeOverrides resource_overrides_resolve(const ResourceOverrides *overrides, const Node *node)
{
    const Setting *setting = find_setting_for_node(overrides, node);
    NodeOverrides resolved = {.node_hash = compute_node_hash(overrides, node)};
    if (resolved.node_hash)
        resolved.resources = get_annotation_resources(overrides, node);
    if (!setting)
        return resolved;
    json_auto_t *annotation_resources = resolved.resources;
    resolved.setting_name = setting->name;
    g_autofree char *hash = annotation_resources ? compute_setting_hash(setting, annotation_resources)
                                                 : g_strdup(get_cached_setting_hash(overrides, setting));
    resolved.setting_hash = hash ? g_strconcat(hash, "/", setting->name, NULL) : NULL;
    resolved.resources = get_setting_resources(setting, annotation_resources);
    if (annotation_resources)
        json_object_update(resolved.resources, annotation_resources);
    return resolved;
}

void node_overrides_clear(NodeOverrides *resolved)
{
    g_free(resolved->setting_hash);
    g_free(resolved->node_hash);
    json_decref(resolved->resources);
}

char *resource_overrides_get_key(const ResourceOverrides *overrides, const Node *node)
{
    const Setting *setting = find_setting_for_node(overrides, node);
    g_autofree char *node_hash = compute_node_hash(overrides, node);
    if (!setting)
        return g_steal_pointer(&node_hash);
    const char *setting_hash = get_cached_setting_hash(overrides, setting);
    return g_strjoin("/", setting->name, setting_hash ? setting_hash : "", node_hash, NULL);
}
