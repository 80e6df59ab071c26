#include "kube/manifest/value_builder.h"

#include "model/json_fields.h"

#include <string.h>

enum { MAX_DEPTH = 200 };

typedef struct {
    size_t value_count, byte_count;
} Size;

/* The API server rejects objects larger than 3 MiB, so no valid object approaches these limits. */
static const Size MAX_OBJECT_SIZE = {.value_count = 250000, .byte_count = 32 << 20};
static const Size MAX_ALIASED_SIZE = {.value_count = 3000000, .byte_count = 64 << 20};

/* A complete value, with its size and height after alias expansion. */
typedef struct {
    json_t *value;
    Size size;
    int height;
} SizedValue;

/* An open mapping or list on the parser stack. The bottom frame represents the file. */
typedef struct {
    SizedValue sized_value; /* `value` is NULL if the container is skipped */
    char *anchor;
    json_t *merged_fields; /* fields supplied by "<<" */
    bool is_mapping;
    bool emits_children; /* the frame is the file or a List's items, so its children go to the handler */
    size_t path_length;
    PathHash path;

    /* The current child: a field of a mapping, or an element of a list. */
    enum { CHILD_NONE, CHILD_STORED, CHILD_SKIPPED, CHILD_MERGED } child_state;
    PathHash child_path;
    int child_line;
    size_t element_count, first_field_index;
} Frame;

struct ValueBuilder {
    const char *file;
    const ValueHandler *handler;
    Frame frames[MAX_DEPTH + 1], *top;
    GString *path;                                 /* path of the current child */
    GArray *fields;                                /* FieldLine */
    GHashTable *anchors;                           /* anchor name -> SizedValue */
    Size object_size, anchored_size, aliased_size; /* totals per object, per document and per file, respectively */
    GError *duplicate_key_error;                   /* the first one in the current object */
};

static void sized_value_free(void *data)
{
    SizedValue *sized_value = data;
    json_decref(sized_value->value);
    g_free(sized_value);
}

ValueBuilder *value_builder_new(const char *file, const ValueHandler *handler)
{
    ValueBuilder *builder = g_new0(ValueBuilder, 1);
    builder->file = file;
    builder->handler = handler;
    builder->top = builder->frames;
    builder->top->emits_children = true;
    builder->path = g_string_new(NULL);
    builder->fields = g_array_new(false, false, sizeof(FieldLine));
    builder->anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sized_value_free);
    return builder;
}

static void frame_clear(Frame *frame)
{
    json_decref(frame->sized_value.value);
    json_decref(frame->merged_fields);
    g_free(frame->anchor);
}

void value_builder_free(ValueBuilder *builder)
{
    for (; builder->top > builder->frames; builder->top--)
        frame_clear(builder->top);
    g_string_free(builder->path, true);
    g_array_unref(builder->fields);
    g_hash_table_unref(builder->anchors);
    g_clear_error(&builder->duplicate_key_error);
    g_free(builder);
}

bool value_builder_set_error(const ValueBuilder *builder, int line, GError **err, const char *format, ...)
{
    enum { MAX_PRINTED_PATH_LENGTH = 200 };
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    const char *path = builder->path->str + (builder->path->str[0] == '.');
    return error_set(err, "%s:%d: %.*s%s%s", builder->file, line, MAX_PRINTED_PATH_LENGTH, path, *path ? ": " : "",
                     message);
}

bool value_builder_is_at_top_level(const ValueBuilder *builder)
{
    return builder->top == builder->frames;
}

bool value_builder_expects_key(const ValueBuilder *builder)
{
    return builder->top->is_mapping && builder->top->child_state == CHILD_NONE;
}

bool value_builder_is_skipping(const ValueBuilder *builder)
{
    return !value_builder_is_at_top_level(builder) &&
           (!builder->top->sized_value.value || builder->top->child_state == CHILD_SKIPPED);
}

static bool add_size(Size *size, Size increment, Size limit)
{
    size->value_count += increment.value_count;
    size->byte_count += increment.byte_count;
    return size->value_count <= limit.value_count && size->byte_count <= limit.byte_count;
}

static bool add_object_size(ValueBuilder *builder, Size increment, int line, GError **err)
{
    return add_size(&builder->object_size, increment, MAX_OBJECT_SIZE) ||
           value_builder_set_error(builder, line, err,
                                   "the object, with aliases expanded, exceeds the limit of %zu values or %zu MiB",
                                   MAX_OBJECT_SIZE.value_count, MAX_OBJECT_SIZE.byte_count >> 20);
}

static bool check_depth(const ValueBuilder *builder, int added_depth, int line, GError **err)
{
    return builder->top - builder->frames + added_depth <= MAX_DEPTH ||
           error_set(err, "%s:%d: nesting exceeds the limit of %d levels", builder->file, line, MAX_DEPTH);
}

/* Records the line of the child whose segment was just appended to `builder->path`. */
static void begin_child(ValueBuilder *builder, int line)
{
    Frame *frame = builder->top;
    frame->child_line = line;
    frame->child_path =
        path_hash_append(frame->path, builder->path->str + frame->path_length, builder->path->len - frame->path_length);
    g_array_append_val(builder->fields, ((FieldLine){frame->child_path, line}));
}

static const char *get_child_key(const ValueBuilder *builder)
{
    return builder->path->str + builder->top->path_length + 1;
}

static bool is_skipped_field(const ValueBuilder *builder)
{
    const Frame *top = builder->top;
    return builder->handler->skipped_fields && top - builder->frames >= 2 && top[-2].emits_children &&
           g_strv_contains(builder->handler->skipped_fields, builder->path->str + top[-1].path_length + 1);
}

bool value_builder_add_key(ValueBuilder *builder, const char *text, size_t length, int line, GError **err)
{
    Frame *frame = builder->top;
    frame->child_state = CHILD_SKIPPED;
    if (!frame->sized_value.value)
        return true;
    if (!g_utf8_validate_len(text, length, NULL))
        return value_builder_set_error(builder, line, err, "a key is not valid UTF-8 text");
    g_string_append_len(g_string_append_c(builder->path, '.'), text, (gssize)length);
    if (is_skipped_field(builder))
        return true;
    frame->child_state = CHILD_STORED;
    frame->sized_value.size.byte_count += length;
    begin_child(builder, line);
    return add_object_size(builder, (Size){.byte_count = length}, line, err);
}

void value_builder_add_merge_key(ValueBuilder *builder)
{
    builder->top->child_state = CHILD_MERGED;
    builder->top->child_path = builder->top->path;
}

static bool begin_value(ValueBuilder *builder, int line, GError **err)
{
    Frame *frame = builder->top;
    if (value_builder_expects_key(builder))
        return value_builder_set_error(builder, line, err, "a key must be a string (is this an unrendered template?)");
    if (frame->child_state == CHILD_MERGED)
        frame->child_line = line;
    if (frame->is_mapping || value_builder_is_skipping(builder))
        return true;
    if (!value_builder_is_at_top_level(builder)) {
        char segment[32];
        g_string_append_len(builder->path, segment,
                            g_snprintf(segment, sizeof segment, "[%zu]", frame->element_count++));
    }
    frame->first_field_index = builder->fields->len;
    begin_child(builder, line);
    if (frame->emits_children) {
        frame->child_path = PATH_ROOT;
        builder->object_size = (Size){0};
    }
    return true;
}

static bool emit_value(ValueBuilder *builder, json_t *value, GError **err)
{
    const Frame *frame = builder->top;
    const ValueHandler *handler = builder->handler;
    ParsedValue parsed = {value, frame->child_line,
                          &g_array_index(builder->fields, FieldLine, frame->first_field_index),
                          builder->fields->len - frame->first_field_index, builder->duplicate_key_error};
    bool accepted = value_builder_is_at_top_level(builder)
                        ? handler->on_document(handler->data, &parsed, err)
                        : handler->on_item(handler->data, frame[-1].sized_value.value, &parsed, err);
    g_array_set_size(builder->fields, frame->first_field_index);
    g_clear_error(&builder->duplicate_key_error);
    if (value_builder_is_at_top_level(builder)) {
        g_hash_table_remove_all(builder->anchors);
        builder->anchored_size = (Size){0};
    }
    return accepted;
}

/* A duplicate key with an equal value, which is common in Helm charts, loses no data. */
static bool has_conflicting_value(const ValueBuilder *builder, const char *key, const json_t *value)
{
    const json_t *existing = json_object_get(builder->top->sized_value.value, key);
    return existing && !json_equal(existing, value);
}

static bool merge_mapping(ValueBuilder *builder, json_t *mapping, GError **err)
{
    Frame *frame = builder->top;
    if (!json_is_object(mapping))
        return value_builder_set_error(builder, frame->child_line, err, "<< requires a mapping or a list of mappings");
    const char *key;
    json_t *value;
    /* In YAML a key that precedes "<<" takes precedence, but kubectl overwrites it. */
    json_object_foreach (mapping, key, value)
        if (!builder->duplicate_key_error && has_conflicting_value(builder, key, value))
            value_builder_set_error(builder, frame->child_line, &builder->duplicate_key_error,
                                    "put << before %s, which kubectl would overwrite", key);
    frame->merged_fields = frame->merged_fields ? frame->merged_fields : json_object();
    json_object_update_missing(frame->merged_fields, mapping);
    return true;
}

static bool merge_value(ValueBuilder *builder, json_t *value, GError **err)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!merge_mapping(builder, json_array_get(value, i), err))
            return false;
    return json_is_array(value) || merge_mapping(builder, value, err);
}

static bool set_field(ValueBuilder *builder, json_t *value, GError **err)
{
    const Frame *frame = builder->top;
    if (has_conflicting_value(builder, get_child_key(builder), value)) {
        if (frame[-1].emits_children)
            return value_builder_set_error(builder, frame->child_line, err, "duplicate key (is a --- missing?)");
        if (!builder->duplicate_key_error)
            value_builder_set_error(builder, frame->child_line, &builder->duplicate_key_error,
                                    "duplicate key with a different value");
    }
    json_object_set_nocheck(frame->sized_value.value, get_child_key(builder), value);
    return true;
}

static bool store_value(ValueBuilder *builder, const SizedValue *sized_value, GError **err)
{
    Frame *frame = builder->top;
    if (frame->emits_children)
        return emit_value(builder, sized_value->value, err);
    add_size(&frame->sized_value.size, sized_value->size, MAX_OBJECT_SIZE);
    frame->sized_value.height = MAX(frame->sized_value.height, sized_value->height + 1);
    if (frame->child_state == CHILD_MERGED)
        return merge_value(builder, sized_value->value, err);
    if (frame->is_mapping)
        return set_field(builder, sized_value->value, err);
    json_array_append(frame->sized_value.value, sized_value->value);
    return true;
}

void value_builder_skip_value(ValueBuilder *builder)
{
    builder->top->child_state = CHILD_NONE;
    g_string_truncate(builder->path, builder->top->path_length);
}

/* Anchored values outlive their List items, so MAX_OBJECT_SIZE also limits their total size. */
static bool register_anchor(ValueBuilder *builder, EventOrigin origin, const SizedValue *sized_value, GError **err)
{
    if (!origin.anchor)
        return true;
    if (!add_size(&builder->anchored_size,
                  (Size){sized_value->size.value_count, sized_value->size.byte_count + strlen(origin.anchor)},
                  MAX_OBJECT_SIZE))
        return value_builder_set_error(
            builder, origin.line, err,
            "the anchored values, with aliases expanded, exceed the limit of %zu values or %zu MiB",
            MAX_OBJECT_SIZE.value_count, MAX_OBJECT_SIZE.byte_count >> 20);
    json_incref(sized_value->value);
    g_hash_table_replace(builder->anchors, g_strdup(origin.anchor), g_memdup2(sized_value, sizeof *sized_value));
    return true;
}

static bool end_value(ValueBuilder *builder, const SizedValue *sized_value, GError **err)
{
    bool stored = value_builder_is_skipping(builder) || store_value(builder, sized_value, err);
    value_builder_skip_value(builder);
    return stored;
}

/* Returns whether the list being opened is the `items` of a document whose kind is a List or is not yet parsed. */
static bool is_list_items_field(const ValueBuilder *builder)
{
    const Frame *top = builder->top;
    if (!builder->handler->on_item || top != &builder->frames[1] || top->child_state != CHILD_STORED)
        return false;
    const char *kind = field_get_string(top->sized_value.value, "kind");
    return g_str_equal(get_child_key(builder), "items") && (!kind || g_str_has_suffix(kind, "List"));
}

bool value_builder_begin_container(ValueBuilder *builder, json_type type, EventOrigin origin, GError **err)
{
    if (!check_depth(builder, 1, origin.line, err) || !begin_value(builder, origin.line, err))
        return false;
    Frame frame = {
        .sized_value = {.size = {.value_count = 1}, .height = 1},
        .anchor = g_strdup(origin.anchor),
        .is_mapping = type == JSON_OBJECT,
        .path_length = builder->path->len,
        .path = builder->top->child_path,
    };
    if (origin.anchor || !value_builder_is_skipping(builder))
        frame.sized_value.value = frame.is_mapping ? json_object() : json_array();
    if (!frame.is_mapping && !origin.anchor && builder->handler->on_item)
        frame.emits_children = value_builder_is_at_top_level(builder) || is_list_items_field(builder);
    *++builder->top = frame;
    return !frame.sized_value.value || add_object_size(builder, frame.sized_value.size, origin.line, err);
}

bool value_builder_end_container(ValueBuilder *builder, GError **err)
{
    Frame *frame = builder->top--;
    if (frame->merged_fields)
        json_object_update_missing(frame->sized_value.value, frame->merged_fields);
    bool stored =
        register_anchor(builder, (EventOrigin){builder->top->child_line, frame->anchor}, &frame->sized_value, err) &&
        end_value(builder, &frame->sized_value, err);
    frame_clear(frame);
    return stored;
}

static bool add_sized_value(ValueBuilder *builder, const SizedValue *sized_value, int line, GError **err)
{
    if (!value_builder_expects_key(builder) || sized_value->height > 0)
        return begin_value(builder, line, err) && add_object_size(builder, sized_value->size, line, err) &&
               end_value(builder, sized_value, err);
    if (json_is_string(sized_value->value))
        return value_builder_add_key(builder, json_string_value(sized_value->value),
                                     json_string_length(sized_value->value), line, err);
    g_autofree char *text = json_dumps(sized_value->value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    return value_builder_add_key(builder, text, strlen(text), line, err);
}

bool value_builder_add_scalar(ValueBuilder *builder, json_t *value, EventOrigin origin, GError **err)
{
    json_auto_t *owned = value;
    SizedValue sized_value = {.value = owned, .size = {.value_count = 1, .byte_count = json_string_length(owned)}};
    return register_anchor(builder, origin, &sized_value, err) &&
           add_sized_value(builder, &sized_value, origin.line, err);
}

bool value_builder_add_alias(ValueBuilder *builder, EventOrigin origin, GError **err)
{
    const SizedValue *sized_value = g_hash_table_lookup(builder->anchors, origin.anchor);
    if (!sized_value)
        return value_builder_set_error(builder, origin.line, err,
                                       "the alias *%s refers to an undefined or enclosing anchor", origin.anchor);
    if (!add_size(&builder->aliased_size, sized_value->size, MAX_ALIASED_SIZE))
        return value_builder_set_error(builder, origin.line, err,
                                       "alias expansion exceeds the limit of %zu values or %zu MiB per file",
                                       MAX_ALIASED_SIZE.value_count, MAX_ALIASED_SIZE.byte_count >> 20);
    return check_depth(builder, sized_value->height, origin.line, err) &&
           add_sized_value(builder, sized_value, origin.line, err);
}
