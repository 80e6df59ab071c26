/* Both formats are first decoded into the messages of api.proto, so the conversion to records is written once. */
#include "kube/codec/decode.h"

#include "kube/codec/message_fields.h"
#include "kube/codec/pod_status.h"
#include "model/api_constants.h"
#include "model/json_fields.h"
#include "model/quantity.h"

static const char *const GPU_RESOURCES[] = {"nvidia.com/gpu", "amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe",
                                            NULL};

static const char *const TAINT_EFFECTS[] = {[TAINT_PREFER_NO_SCHEDULE] = "PreferNoSchedule",
                                            [TAINT_NO_SCHEDULE] = "NoSchedule",
                                            [TAINT_NO_EXECUTE] = "NoExecute",
                                            NULL};

static const char *find_map_value(Api__StringEntry *const *entries, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(entries[i]->key, key) == 0)
            return entries[i]->value;
    return NULL;
}

static void copy_labels(Labels *labels, const Api__Metadata *metadata)
{
    for (size_t i = 0; i < metadata->n_labels; i++)
        labels_set(labels, metadata->labels[i]->key, metadata->labels[i]->value);
}

static bool validate_name(const Api__Metadata *metadata, GError **err)
{
    if (metadata && *metadata->name)
        return true;
    error_set(err, "expected a name");
    return error_prepend_path(err, "metadata.name");
}

static bool decode_node_spec(Node *node, const Api__NodeSpec *spec, GError **err)
{
    node->cordoned = spec->unschedulable;
    node->taints = g_new(Taint, spec->n_taints);
    for (size_t i = 0; i < spec->n_taints; i++) {
        const Api__Taint *taint = spec->taints[i];
        int effect = find_name_index(TAINT_EFFECTS, taint->effect);
        if (!TAINT_EFFECTS[effect]) {
            error_set(err, "expected one of NoSchedule, PreferNoSchedule, NoExecute");
            return error_prepend_path(err, "spec.taints[%zu].effect", i);
        }
        node->taints[node->taint_count++] = (Taint){atom_new(taint->key), atom_new(taint->value), effect};
    }
    return true;
}

static Quantity parse_entry_quantity(const Api__QuantityEntry *entry)
{
    Quantity quantity = 0;
    return entry->value && quantity_parse(entry->value->text, &quantity, NULL) ? quantity : 0;
}

/* Matches NVIDIA's names for MIG devices (nvidia.com/mig-1g.5gb) and for time slices (nvidia.com/gpu.shared). */
static bool is_gpu_partition(const char *resource)
{
    return g_str_has_prefix(resource, "nvidia.com/mig-") || strcmp(resource, "nvidia.com/gpu.shared") == 0;
}

/* Returns the sum of the GPU resources in `entries`, and records their presence in `node`. */
static int64_t decode_gpu_resources(Node *node, Api__QuantityEntry *const *entries, size_t count)
{
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_partition = is_gpu_partition(entries[i]->key);
        if (!is_partition && !g_strv_contains(GPU_RESOURCES, entries[i]->key))
            continue;
        node->has_gpu_resource = true;
        node->has_partitioned_gpus |= is_partition;
        int64_t gpu_count = quantity_to_units(parse_entry_quantity(entries[i]));
        total += CLAMP(gpu_count, 0, INT32_MAX);
    }
    return total;
}

static bool is_condition_true(const Api__NodeStatus *status, const char *type)
{
    return strcmp(find_condition(status->conditions, status->n_conditions, type)->status, "True") == 0;
}

static void decode_node_status(Node *node, const Api__NodeStatus *status)
{
    for (size_t i = 0; i < status->n_allocatable; i++) {
        const Api__QuantityEntry *entry = status->allocatable[i];
        if (strcmp(entry->key, "cpu") == 0)
            node->cpu_milli = quantity_to_milli(parse_entry_quantity(entry));
        else if (strcmp(entry->key, "memory") == 0)
            node->memory_bytes = quantity_to_units(parse_entry_quantity(entry));
    }
    node->gpu_count = decode_gpu_resources(node, status->allocatable, status->n_allocatable);
    node->gpu_capacity = decode_gpu_resources(node, status->capacity, status->n_capacity);
    const Api__Condition *ready = find_condition(status->conditions, status->n_conditions, "Ready");
    node->ready = strcmp(ready->status, "True") == 0;
    node->unreachable = strcmp(ready->status, "Unknown") == 0;
    node->ready_changed_at = convert_time(ready->last_transition_time);
    node->under_pressure = is_condition_true(status, "MemoryPressure") || is_condition_true(status, "DiskPressure") ||
                           is_condition_true(status, "PIDPressure");
    node->network_unavailable = is_condition_true(status, "NetworkUnavailable");
}

static void *build_node(const void *untyped_message, GError **err)
{
    const Api__Node *message = untyped_message;
    const Api__Metadata *metadata = message->metadata;
    if (!validate_name(metadata, err))
        return NULL;
    g_autoptr(Node) node = node_new();
    node->name = atom_new(metadata->name);
    node->created_at = convert_time(metadata->creation_timestamp);
    node->deleting = metadata->deletion_timestamp != NULL;
    copy_labels(&node->labels, metadata);
    for (size_t i = 0; i < metadata->n_annotations; i++)
        if (g_str_has_prefix(metadata->annotations[i]->key, NODE_RESOURCES_PREFIX))
            labels_set(&node->annotations, metadata->annotations[i]->key, metadata->annotations[i]->value);
    if (message->spec && !decode_node_spec(node, message->spec, err))
        return NULL;
    if (message->status)
        decode_node_status(node, message->status);
    return g_steal_pointer(&node);
}

static Atom intern_annotation(const Api__Metadata *metadata, const char *key)
{
    return intern_unless_empty(find_map_value(metadata->annotations, metadata->n_annotations, key));
}

static void decode_pod_metadata(Pod *pod, const Api__Metadata *metadata)
{
    pod->namespace = intern_unless_empty(metadata->namespace_);
    pod->name = g_strdup(metadata->name);
    pod->uid = *metadata->uid ? g_strdup(metadata->uid) : NULL;
    pod->resource_version = g_ascii_strtoull(metadata->resource_version, NULL, 10);
    pod->created_at = convert_time(metadata->creation_timestamp);
    pod->deletion_deadline = convert_time(metadata->deletion_timestamp);
    pod->deletion_grace_period = metadata->deletion_grace_period_seconds * SECOND;
    copy_labels(&pod->labels, metadata);
    pod->eds_name = intern_unless_empty(labels_find(&pod->labels, LABEL_EDS_NAME));
    pod->has_canary_label = labels_find(&pod->labels, LABEL_CANARY) != NULL;
    pod->has_drain_label = labels_find(&pod->labels, LABEL_DRAIN) != NULL;
    pod->template_hash = intern_annotation(metadata, ANNOTATION_TEMPLATE_HASH);
    pod->extra_hash = intern_annotation(metadata, ANNOTATION_EXTRA_HASH);
    pod->node_hash = intern_annotation(metadata, ANNOTATION_NODE_HASH);
    pod->setting_hash = intern_annotation(metadata, ANNOTATION_SETTING_HASH);
    for (size_t i = 0; i < metadata->n_owner_references && !pod->owner_uid; i++)
        if (metadata->owner_references[i]->controller)
            pod->owner_uid = intern_unless_empty(metadata->owner_references[i]->uid);
}

/* Returns the node name that a required node affinity term matches exclusively, or NULL. */
static const char *find_affinity_node_name(const Api__Affinity *affinity)
{
    if (!affinity || !affinity->node_affinity)
        return NULL;
    const Api__NodeSelector *required = affinity->node_affinity->required_during_scheduling_ignored_during_execution;
    for (size_t i = 0; required && i < required->n_node_selector_terms; i++) {
        const Api__NodeSelectorTerm *term = required->node_selector_terms[i];
        for (size_t j = 0; j < term->n_match_fields; j++) {
            const Api__Requirement *match = term->match_fields[j];
            if (strcmp(match->key, "metadata.name") == 0 && strcmp(match->operator_, "In") == 0 && match->n_values == 1)
                return match->values[0];
        }
    }
    return NULL;
}

static void add_resources(Pod *pod, const char *container, const char *key_infix, Api__QuantityEntry *const *entries,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *key = g_strconcat(container, key_infix, entries[i]->key, NULL);
        if (entries[i]->value)
            labels_set(&pod->resources, key, entries[i]->value->text);
    }
}

static void decode_pod_spec(Pod *pod, const Api__PodSpec *spec)
{
    pod->bound = *spec->node_name != '\0';
    pod->node = intern_unless_empty(pod->bound ? spec->node_name : find_affinity_node_name(spec->affinity));
    g_autoptr(GString) names = g_string_new("/");
    for (size_t i = 0; i < spec->n_containers; i++) {
        const char *name = spec->containers[i]->name;
        g_string_append_c(g_string_append(names, name), '/');
        const Api__Resources *resources = spec->containers[i]->resources;
        if (!resources)
            continue;
        add_resources(pod, name, "/limits/", resources->limits, resources->n_limits);
        add_resources(pod, name, "/requests/", resources->requests, resources->n_requests);
    }
    pod->container_names = atom_new(names->str);
}

static void *build_pod(const void *untyped_message, GError **err)
{
    const Api__Pod *message = untyped_message;
    if (!validate_name(message->metadata, err))
        return NULL;
    Pod *pod = pod_new();
    decode_pod_metadata(pod, message->metadata);
    if (message->spec)
        decode_pod_spec(pod, message->spec);
    if (message->status)
        pod_status_decode(pod, message);
    return pod;
}

typedef void *RecordBuilder(const void *message, GError **err);

static void *decode_json(const ProtobufCMessageDescriptor *type, RecordBuilder *build_record, const json_t *object,
                         GError **err)
{
    Arena arena;
    arena_init(&arena);
    const void *message = message_from_json(&arena, type, object, err);
    void *record = message ? build_record(message, err) : NULL;
    arena_clear(&arena);
    return record;
}

static void *decode_protobuf(const ProtobufCMessageDescriptor *type, RecordBuilder *build_record, Bytes bytes,
                             GError **err)
{
    Arena arena;
    arena_init(&arena);
    const void *message = message_from_protobuf(&arena, type, bytes);
    if (!message)
        error_set(err, "malformed protobuf");
    void *record = message ? build_record(message, err) : NULL;
    arena_clear(&arena);
    return record;
}

Node *node_from_json(const json_t *object, GError **err)
{
    return decode_json(&api__node__descriptor, build_node, object, err);
}

Pod *pod_from_json(const json_t *object, GError **err)
{
    return decode_json(&api__pod__descriptor, build_pod, object, err);
}

Node *node_from_protobuf(const char *bytes, size_t size, GError **err)
{
    return decode_protobuf(&api__node__descriptor, build_node, (Bytes){bytes, size}, err);
}

Pod *pod_from_protobuf(const char *bytes, size_t size, GError **err)
{
    return decode_protobuf(&api__pod__descriptor, build_pod, (Bytes){bytes, size}, err);
}
