#include "kube/codec/protobuf_message.h"

#include "model/json_fields.h"
#include "model/quantity.h"

#include <string.h>

static void *allocate_block(void *arena, size_t size)
{
    return arena_allocate(arena, size);
}

/* Does nothing: arena_clear frees all blocks together. */
static void free_block(void *arena, void *block)
{
}

void *message_from_protobuf(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes bytes)
{
    ProtobufCAllocator allocator = {allocate_block, free_block, arena};
    return protobuf_c_message_unpack(type, &allocator, bytes.size, (const uint8_t *)bytes.data);
}

static void *message_new(Arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_allocate(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static bool read_time(const json_t *value, Api__Time *time, GError **err)
{
    g_autoptr(GDateTime) parsed =
        json_is_string(value) ? g_date_time_new_from_iso8601(json_string_value(value), NULL) : NULL;
    if (!parsed)
        return error_set(err, "expected an RFC 3339 timestamp such as 2025-01-31T12:00:00Z");
    time->seconds = g_date_time_to_unix(parsed);
    return true;
}

/* Like protobuf-c, truncates the string at a NUL byte, which the server allows in an annotation. */
static bool read_string(const json_t *value, char **text, GError **err)
{
    if (json_is_string(value))
        *text = (char *)json_string_value(value);
    return json_is_string(value) || json_is_null(value) || error_set(err, "expected a string");
}

static bool read_quantity(Arena *arena, const json_t *value, Api__Quantity *quantity, GError **err)
{
    Quantity parsed;
    if (!quantity_from_json(value, &parsed, err))
        return false;
    if (json_is_string(value))
        return read_string(value, &quantity->text, err);
    enum { NUMBER_SIZE = 32 };
    quantity->text = memset(arena_allocate(arena, NUMBER_SIZE), 0, NUMBER_SIZE);
    json_dumpb(value, quantity->text, NUMBER_SIZE - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return true;
}

/* `out` points to a field of a message, or to an element of a repeated field. */
static bool read_value(Arena *arena, const ProtobufCFieldDescriptor *field, const json_t *value, void *out,
                       GError **err)
{
    json_int_t number = json_integer_value(value);
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        *(const char **)out = "";
        return read_string(value, out, err);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)out = json_is_true(value);
        return json_is_boolean(value) || error_set(err, "expected true or false");
    case PROTOBUF_C_TYPE_INT32:
        *(int32_t *)out = (int32_t)CLAMP(number, INT32_MIN, INT32_MAX);
        return json_is_integer(value) || error_set(err, "expected an integer");
    default:
        *(void **)out = message_from_json(arena, field->descriptor, value, err);
        return *(void **)out != NULL;
    }
}

static bool read_map(Arena *arena, const ProtobufCMessageDescriptor *type, const json_t *map, void **entries,
                     GError **err)
{
    const ProtobufCFieldDescriptor *key_field = &type->fields[0];
    const ProtobufCFieldDescriptor *value_field = &type->fields[1];
    g_autofree const char **keys = field_get_sorted_keys(map); /* same order as the server's protobuf encoding */
    for (size_t i = 0; keys[i]; i++) {
        const char *key = keys[i];
        const json_t *value = json_object_get(map, key);
        void *entry = *entries++ = message_new(arena, type);
        G_STRUCT_MEMBER(const char *, entry, key_field->offset) = key;
        if (!json_is_null(value) &&
            !read_value(arena, value_field, value, G_STRUCT_MEMBER_P(entry, value_field->offset), err))
            return error_prepend_path(err, "%s", key);
    }
    return true;
}

/* Every repeated field in api.proto is an array of pointers, to strings or to messages. */
static bool read_repeated_field(Arena *arena, const ProtobufCFieldDescriptor *field, const json_t *value, void *message,
                                GError **err)
{
    bool is_map =
        field->descriptor == &api__string_entry__descriptor || field->descriptor == &api__quantity_entry__descriptor;
    if (json_typeof(value) != (is_map ? JSON_OBJECT : JSON_ARRAY))
        return error_set(err, "expected %s", is_map ? "a mapping" : "a list");
    size_t count = is_map ? json_object_size(value) : json_array_size(value);
    void **items = arena_allocate(arena, count * sizeof(void *));
    G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) = count;
    G_STRUCT_MEMBER(void **, message, field->offset) = items;
    if (is_map)
        return read_map(arena, field->descriptor, value, items, err);
    for (size_t i = 0; i < count; i++)
        if (!read_value(arena, field, json_array_get(value, i), &items[i], err))
            return error_prepend_path(err, "[%zu]", i);
    return true;
}

/* Converts a protobuf field name such as "node_name" to its JSON name, "nodeName". */
static const char *get_json_name(Arena *arena, const char *name)
{
    char *json_name = arena_allocate(arena, strlen(name) + 1);
    char *end = json_name;
    for (; *name; name++) {
        if (*name == '_')
            *end++ = g_ascii_toupper(*++name);
        else
            *end++ = *name;
    }
    *end = '\0';
    return json_name;
}

static bool read_fields(Arena *arena, const json_t *object, ProtobufCMessage *message, GError **err)
{
    if (!json_is_object(object))
        return error_set(err, "expected a mapping");
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const char *name = get_json_name(arena, field->name);
        const json_t *value = field_get(object, name);
        if (!value)
            continue;
        bool ok = field->label == PROTOBUF_C_LABEL_REPEATED
                      ? read_repeated_field(arena, field, value, message, err)
                      : read_value(arena, field, value, G_STRUCT_MEMBER_P(message, field->offset), err);
        if (!ok)
            return error_prepend_path(err, "%s", name);
    }
    return true;
}

void *message_from_json(Arena *arena, const ProtobufCMessageDescriptor *type, const json_t *object, GError **err)
{
    void *message = message_new(arena, type);
    if (type == &api__time__descriptor)
        return read_time(object, message, err) ? message : NULL;
    if (type == &api__quantity__descriptor)
        return read_quantity(arena, object, message, err) ? message : NULL;
    return read_fields(arena, object, message, err) ? message : NULL;
}
