#include "kube/codec/partial_json.h"

#include "kube/codec/json_scanner.h"
#include "model/object_meta.h"

/* Depth of the fields of spec, status and metadata, which are parsed or omitted as a unit. */
enum { MAX_SPLIT_DEPTH = 2 };

static json_t *parse_value(Bytes bytes, size_t max_values, GError **err)
{
    if (bytes.size > max_values && json_scanner_count_values(bytes) > max_values) {
        error_set(err, "exceeds the limit of %zu JSON values", max_values);
        return NULL;
    }
    json_error_t error;
    json_t *value = json_loadb(bytes.data, bytes.size, JSON_ALLOW_NUL, &error);
    if (!value)
        error_set(err, "%s", error.text);
    return value;
}

/* Returns NULL if no field of `bytes` can be parsed. Sets `err` for the first omitted field, even on success. */
static json_t *parse_partial_value(Bytes bytes, size_t max_values, int depth, GError **err)
{
    g_autoptr(GError) parse_error = NULL;
    json_t *value = parse_value(bytes, max_values, &parse_error);
    if (value)
        return value;
    g_autoptr(GString) pruned = g_string_new(NULL);
    json_scanner_prune_to_depth(bytes, 1, pruned);
    json_auto_t *top_level =
        depth < MAX_SPLIT_DEPTH ? parse_value((Bytes){pruned->str, pruned->len}, max_values, NULL) : NULL;
    if (!json_is_object(top_level)) {
        g_propagate_error(err, g_steal_pointer(&parse_error));
        return NULL;
    }

    g_autoptr(GArray) children = json_scanner_split_children(bytes);
    unsigned child_index = 0;
    value = json_object();
    const char *key;
    json_t *field;
    json_object_foreach (top_level, key, field) {
        g_autoptr(GError) error = NULL;
        bool is_container = json_is_object(field) || json_is_array(field);
        json_object_set_new(value, key,
                            is_container ? parse_partial_value(g_array_index(children, Bytes, child_index++),
                                                               max_values, depth + 1, &error)
                                         : json_incref(field));
        if (error && !*err && !g_str_equal(key, "managedFields")) {
            g_propagate_error(err, g_steal_pointer(&error));
            error_prepend_path(err, "%s", key);
        }
    }
    return value;
}

json_t *partial_json_parse_object(Bytes bytes, size_t max_values, GError **err)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *object = parse_partial_value(bytes, max_values, 0, &error);
    if (!json_is_object(object)) {
        error_set(err, "%s", error ? error->message : "expected a JSON object");
        return NULL;
    }
    if (error) {
        g_autofree char *message = g_utf8_make_valid(error->message, -1);
        json_t *spec = json_pack("{s:s}", SPEC_DECODE_ERROR_KEY, message);
        json_object_update_missing(spec, field_get(object, "spec"));
        json_object_set_new(object, "spec", spec);
    }
    return g_steal_pointer(&object);
}
