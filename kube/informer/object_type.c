#include "kube/informer/object_type.h"

#include "kube/codec/decode.h"
#include "kube/codec/metadata.h"
#include "kube/codec/partial_json.h"
#include "model/object_meta.h"
#include "model/packed_template.h"

static void *decode_node(WireObject object, GError **err)
{
    if (object.format == WIRE_PROTOBUF)
        return node_from_protobuf(object.bytes.data, object.bytes.size, err);
    json_auto_t *json = wire_parse_json_object(object.bytes, err);
    return json ? node_from_json(json, err) : NULL;
}

static void *ref_node(void *node)
{
    return (void *)node_ref(node);
}

static void unref_node(void *node)
{
    node_unref(node);
}

static RecordKey get_node_key(const void *record)
{
    const Node *node = record;
    return (RecordKey){.name = node->name};
}

static bool is_node_unchanged(const void *before, const void *after)
{
    return node_equal(before, after);
}

static void *decode_pod(WireObject object, GError **err)
{
    if (object.format == WIRE_PROTOBUF)
        return pod_from_protobuf(object.bytes.data, object.bytes.size, err);
    json_auto_t *json = wire_parse_json_object(object.bytes, err);
    return json ? pod_from_json(json, err) : NULL;
}

static void *ref_pod(void *pod)
{
    return (void *)pod_ref(pod);
}

static void unref_pod(void *pod)
{
    pod_unref(pod);
}

static RecordKey get_pod_key(const void *record)
{
    const Pod *pod = record;
    return (RecordKey){pod->namespace, pod->name, pod->uid};
}

static bool is_pod_unchanged(const void *before, const void *after)
{
    return ((const Pod *)before)->resource_version == ((const Pod *)after)->resource_version;
}

/* Takes ownership of `object`, which may be NULL. */
static json_t *make_json_record(json_t *object, GError **err)
{
    json_auto_t *json = object;
    if (json && !object_get_name(json)) {
        error_set(err, "metadata.name is missing");
        return NULL;
    }
    json_object_del(field_get(json, "metadata"), "managedFields");
    return g_steal_pointer(&json);
}

static void *decode_json(WireObject object, GError **err)
{
    return make_json_record(wire_parse_json_object(object.bytes, err), err);
}

static void *decode_json_for_cache(WireObject object, GError **err)
{
    json_t *json = make_json_record(partial_json_parse_object(object.bytes, MAX_JSON_VALUES, err), err);
    json_object_del(json, "template"); /* PodTemplates are compared only by hash */
    return json;
}

/* MAX_JSON_VALUES applies only to user input. A stored revision must be parsed completely, or its pods could not be
 * recreated. */
static void *decode_revision_for_cache(WireObject object, GError **err)
{
    json_t *json = make_json_record(partial_json_parse_object(object.bytes, SIZE_MAX, err), err);
    spec_pack_template(field_get(json, "spec"));
    return json;
}

static void *ref_json(void *json)
{
    return json_incref(json);
}

static void unref_json(void *json)
{
    json_decref(json);
}

static RecordKey get_json_key(const void *json)
{
    return (RecordKey){object_get_namespace(json), object_get_name(json), object_get_uid(json)};
}

static bool is_json_unchanged(const void *before, const void *after)
{
    return object_get_resource_version(before) == object_get_resource_version(after);
}

/* Most updates change only the status, and consumers still hold a reference to the previous spec. */
static void share_spec(const void *before, void *after)
{
    if (json_equal(field_get(before, "spec"), field_get(after, "spec")))
        json_object_set(after, "spec", field_get(before, "spec"));
}

const ObjectType *object_type_get(const KubeResource *resource)
{
    static const char protobuf_or_json[] = MEDIA_PROTOBUF "," MEDIA_JSON;
    static const ObjectType node_type = {protobuf_or_json, decode_node,  ref_node,
                                         unref_node,       get_node_key, is_node_unchanged};
    static const ObjectType pod_type = {protobuf_or_json, decode_pod,  ref_pod,
                                        unref_pod,        get_pod_key, is_pod_unchanged};
    static const ObjectType json_object_type = {
        MEDIA_JSON,        decode_json,           ref_json,  unref_json, get_json_key,
        is_json_unchanged, decode_json_for_cache, share_spec};
    static const ObjectType revision_type = {
        MEDIA_JSON, decode_json, ref_json, unref_json, get_json_key, is_json_unchanged, decode_revision_for_cache,
        share_spec};
    if (resource == &KUBE_NODES)
        return &node_type;
    if (resource == &KUBE_ERS)
        return &revision_type;
    return resource == &KUBE_PODS ? &pod_type : &json_object_type;
}

void *object_type_decode_record(const KubeResource *resource, bool for_cache, WireObject object)
{
    g_autoptr(GError) error = NULL;
    const ObjectType *type = object_type_get(resource);
    void *record = (for_cache && type->decode_for_cache ? type->decode_for_cache : type->decode)(object, &error);
    if (record)
        return record;
    g_auto(ObjectKey) key = object_key_read(object);
    g_warning("cannot read %s %s%s%s: %s", resource->plural, key.namespace ? key.namespace : "",
              key.namespace ? "/" : "", key.name ? key.name : "(unnamed)", error->message);
    return NULL;
}
