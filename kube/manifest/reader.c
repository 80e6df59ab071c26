#include "kube/manifest/reader.h"

#include "kube/manifest/parsers.h"
#include "model/json_fields.h"

#include <string.h>

enum { MAX_DEFERRED_ITEMS = 250000 };

struct Manifest {
    json_t *value;
    char *serialized_value; /* replaces `value` while the item is deferred, to save memory */
    char *file;
    int line;
    GArray *fields;            /* FieldLine */
    PathHash root_path;        /* path of `value` in `fields` */
    char *duplicate_key_error; /* see ParsedValue */
};

typedef struct {
    const char *file;
    const ManifestVisitor *visitor;
    GPtrArray *deferred_items; /* Manifest: items without a kind, deferred until their List's kind is parsed */
    Manifest *single_document;
} ReadContext;

static Manifest *manifest_new(const char *file, const ParsedValue *parsed)
{
    Manifest *manifest = g_rc_box_new(Manifest);
    *manifest = (Manifest){
        .value = json_incref(parsed->value),
        .file = g_strdup(file),
        .line = parsed->line,
        .fields =
            g_array_append_vals(g_array_new(false, false, sizeof(FieldLine)), parsed->fields, parsed->field_count),
        .root_path = PATH_ROOT,
        .duplicate_key_error = parsed->duplicate_key_error ? g_strdup(parsed->duplicate_key_error->message) : NULL,
    };
    return manifest;
}

Manifest *manifest_ref(Manifest *manifest)
{
    return g_rc_box_acquire(manifest);
}

static void manifest_clear(void *data)
{
    Manifest *manifest = data;
    json_decref(manifest->value);
    g_free(manifest->serialized_value);
    g_free(manifest->file);
    g_free(manifest->duplicate_key_error);
    g_array_unref(manifest->fields);
}

void manifest_unref(Manifest *manifest)
{
    if (manifest)
        g_rc_box_release_full(manifest, manifest_clear);
}

json_t *manifest_get_value(const Manifest *manifest)
{
    return manifest->value;
}

static int find_field_line(const Manifest *manifest, const char *message)
{
    enum { MAX_PATH_SEGMENTS = 400 };
    int line = manifest->line;
    PathHash path = path_hash_append(manifest->root_path, ".", 1);
    const char *end = strstr(message, ": ");
    for (int segment_count = 0; message < end && segment_count < MAX_PATH_SEGMENTS; segment_count++) {
        size_t length = 1 + strcspn(message + 1, ".[:");
        path = path_hash_append(path, message, length);
        message += length;
        for (size_t i = 0; i < manifest->fields->len; i++) {
            FieldLine field = g_array_index(manifest->fields, FieldLine, i);
            line = field.path == path ? field.line : line;
        }
    }
    return line;
}

bool manifest_add_error_location(const Manifest *manifest, GError **err)
{
    if (!err || !*err)
        return false;
    bool has_path = g_error_matches(*err, EDS_ERROR, EDS_ERROR_FIELD);
    g_prefix_error(err, "%s:%d: ", manifest->file,
                   has_path ? find_field_line(manifest, (*err)->message) : manifest->line);
    (*err)->code = EDS_ERROR_GENERIC;
    return false;
}

static bool parse_file(const char *path, const ValueHandler *handler, GError **err)
{
    g_auto(InputStream) stream = {0};
    if (!input_stream_init(&stream, path, err))
        return false;
    ((ReadContext *)handler->data)->file = stream.name;
    g_autoptr(ValueBuilder) builder = value_builder_new(stream.name, handler);
    return parse_json_prefix(&stream, builder, err) && parse_yaml(&stream, builder, err);
}

static bool store_single_document(void *data, const ParsedValue *parsed, GError **err)
{
    ReadContext *context = data;
    if (json_is_null(parsed->value))
        return true;
    if (context->single_document)
        return error_set(err, "%s:%d: expected only one document", context->file, parsed->line);
    if (!json_is_object(parsed->value))
        return error_set(err, "%s:%d: expected a mapping", context->file, parsed->line);
    if (parsed->duplicate_key_error)
        return error_set(err, "%s", parsed->duplicate_key_error->message);
    context->single_document = manifest_new(context->file, parsed);
    return true;
}

Manifest *manifest_read_file(const char *path, GError **err)
{
    ReadContext context = {0};
    bool ok = parse_file(path, &(ValueHandler){.on_document = store_single_document, .data = &context}, err);
    g_autoptr(Manifest) manifest = context.single_document;
    if (!ok)
        return NULL;
    json_auto_t *empty = json_object();
    return manifest ? g_steal_pointer(&manifest)
                    : manifest_new(context.file, &(ParsedValue){.value = empty, .line = 1});
}

/* The API server omits apiVersion and kind from the items of a typed list such as NodeList. */
static void inherit_list_type(Manifest *manifest, const json_t *list)
{
    const char *kind = field_get_string(list, "kind");
    if (!json_is_object(manifest->value) || field_get(manifest->value, "kind") || !kind || g_str_equal(kind, "List"))
        return;
    json_auto_t *original = manifest->value;
    manifest->value = json_pack("{s:O*,s:s%}", "apiVersion", field_get(list, "apiVersion"), "kind", kind,
                                strlen(kind) - strlen("List"));
    json_object_update_missing(manifest->value, original);
}

static bool is_list(const json_t *object)
{
    const char *kind = field_get_string(object, "kind");
    return json_object_get(object, "items") && (!kind || g_str_has_suffix(kind, "List"));
}

static bool validate_object(const json_t *object, GError **err)
{
    const char *kind = NULL;
    json_t *items = NULL;
    if (!json_is_object(object))
        return error_set(err, "expected a Kubernetes object: a mapping with apiVersion and kind");
    if (!field_read_string(object, "kind", &kind, err))
        return false;
    if (is_list(object))
        return field_read_array(object, "items", &items, err);
    return kind || error_set_field(err, "kind", "missing; a Kubernetes object requires this field");
}

static bool visit_object(const ManifestVisitor *visitor, Manifest *manifest, GError **err)
{
    if (visitor->filter && !visitor->filter(manifest->value))
        return true;
    if (manifest->duplicate_key_error)
        return error_set(err, "%s", manifest->duplicate_key_error);
    return visitor->visit(visitor->data, manifest, err) || manifest_add_error_location(manifest, err);
}

/* Visits an object, or the items of a List that was not streamed because it is nested or built from an alias. */
static bool visit_manifest(const ReadContext *context, Manifest *manifest, const json_t *list, GError **err)
{
    if (json_is_null(manifest->value) || (json_is_object(manifest->value) && json_object_size(manifest->value) == 0))
        return true;
    inherit_list_type(manifest, list);
    if (!validate_object(manifest->value, err))
        return manifest_add_error_location(manifest, err);
    if (!is_list(manifest->value))
        return visit_object(context->visitor, manifest, err);

    const json_t *items = field_get(manifest->value, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        g_autofree char *segment = g_strdup_printf(".items[%zu]", i);
        g_autoptr(Manifest) item =
            manifest_new(manifest->file, &(ParsedValue){json_array_get(items, i), manifest->line});
        g_array_unref(item->fields);
        item->fields = g_array_ref(manifest->fields);
        item->duplicate_key_error = g_strdup(manifest->duplicate_key_error);
        item->root_path = path_hash_append(manifest->root_path, segment, strlen(segment));
        if (!visit_manifest(context, item, manifest->value, err))
            return false;
    }
    return true;
}

static bool handle_list_item(void *data, const json_t *list, const ParsedValue *parsed, GError **err)
{
    ReadContext *context = data;
    g_autoptr(Manifest) item = manifest_new(context->file, parsed);
    if (!list || field_get(list, "kind") || field_get(parsed->value, "kind"))
        return visit_manifest(context, item, list, err);
    if (context->deferred_items->len == MAX_DEFERRED_ITEMS)
        return error_set(err,
                         "%s:%d: items without a kind exceed the limit of %d; put the List's kind before its items",
                         context->file, parsed->line, MAX_DEFERRED_ITEMS);
    item->serialized_value = json_dumps(item->value, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(g_steal_pointer(&item->value));
    g_ptr_array_add(context->deferred_items, g_steal_pointer(&item));
    return true;
}

static bool handle_document(void *data, const ParsedValue *parsed, GError **err)
{
    ReadContext *context = data;
    for (size_t i = 0; i < context->deferred_items->len && is_list(parsed->value); i++) {
        g_autoptr(Manifest) item = g_steal_pointer(&context->deferred_items->pdata[i]);
        item->value = json_loads(item->serialized_value, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        if (!visit_manifest(context, item, parsed->value, err))
            return false;
    }
    g_ptr_array_set_size(context->deferred_items, 0);
    g_autoptr(Manifest) manifest = manifest_new(context->file, parsed);
    bool items_streamed = json_is_array(parsed->value) && json_array_size(parsed->value) == 0;
    return items_streamed || visit_manifest(context, manifest, NULL, err);
}

bool manifest_for_each_object(const char *path, const ManifestVisitor *visitor, GError **err)
{
    g_autoptr(GPtrArray) deferred_items = g_ptr_array_new_with_free_func((GDestroyNotify)manifest_unref);
    ReadContext context = {.visitor = visitor, .deferred_items = deferred_items};
    return parse_file(path, &(ValueHandler){handle_document, handle_list_item, &context, visitor->skipped_fields}, err);
}
