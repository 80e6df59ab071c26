#include "kube/codec/metadata.h"

#include "kube/codec/protobuf_message.h"
#include "model/object_meta.h"
#include "model/string_utils.h"

static char *copy_nonempty_string(const char *text)
{
    return string_is_set(text) ? g_strdup(text) : NULL;
}

/* Parses the top two levels of `bytes`, which include the scalar fields of `metadata`. */
static json_t *parse_top_levels(Bytes bytes)
{
    g_autoptr(GString) pruned = g_string_new(NULL);
    json_scanner_prune_to_depth(bytes, 2, pruned);
    return json_loadb(pruned->str, pruned->len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

ObjectKey object_key_read(WireObject object)
{
    if (object.format == WIRE_JSON) {
        json_auto_t *json = parse_top_levels(object.bytes);
        return (ObjectKey){copy_nonempty_string(object_get_namespace(json)),
                           copy_nonempty_string(object_get_name(json)), object_get_resource_version(json)};
    }
    Arena arena;
    arena_init(&arena);
    const Api__Object *message = message_from_protobuf(&arena, &api__object__descriptor, object.bytes);
    const Api__Key *metadata = message ? message->metadata : NULL;
    ObjectKey key = {0};
    if (metadata)
        key = (ObjectKey){copy_nonempty_string(metadata->namespace_), copy_nonempty_string(metadata->name),
                          g_ascii_strtoull(metadata->resource_version, NULL, 10)};
    arena_clear(&arena);
    return key;
}

void object_key_clear(ObjectKey *key)
{
    g_free(key->namespace);
    g_free(key->name);
}

bool wire_is_api_object(WireObject object)
{
    if (object.format == WIRE_PROTOBUF)
        return object.bytes.size > 0;
    json_auto_t *json = parse_top_levels(object.bytes);
    return field_get_string(json, "kind") != NULL;
}

bool page_reader_get_metadata(const PageReader *page, WireFormat format, uint64_t *resource_version,
                              char **continue_token)
{
    if (!page_reader_is_complete(page, format))
        return false;
    Bytes bytes = {page->metadata->str, page->metadata->len};
    if (format == WIRE_JSON) {
        json_auto_t *json = wire_parse_json_object(bytes, NULL);
        *resource_version = object_get_resource_version(json);
        *continue_token = copy_nonempty_string(field_get_string(field_get(json, "metadata"), "continue"));
        return json_object_get(json, "items") != NULL;
    }
    Arena arena;
    arena_init(&arena);
    const Api__ListMeta *metadata = message_from_protobuf(&arena, &api__list_meta__descriptor, bytes);
    if (metadata) {
        *resource_version = g_ascii_strtoull(metadata->resource_version, NULL, 10);
        *continue_token = copy_nonempty_string(metadata->continue_token);
    }
    arena_clear(&arena);
    return metadata != NULL;
}
