/* DataDog's controller hashes Go's JSON encoding of the template, after the API server has applied its CRD's defaults
 * and pruning. Its defaulting update stores that encoding, so the template is defaulted, pruned and encoded twice. This
 * file computes the result of both passes in one traversal. */
#include "strategy/revision/template_hash.h"

#include "model/canonical_json.h"
#include "model/json_fields.h"
#include "model/quantity.h"
#include "strategy/revision/template_schema.h"

#include <string.h>

typedef struct {
    GString *out;
    GString *path;          /* field path of the current value */
    json_t *omitted_fields; /* field path -> value, for the fields that the encoding omits */
    GError **err;
} Encoder;

static bool encode_object(Encoder *encoder, const Schema *schema, const json_t *object);

static bool set_type_error(const Encoder *encoder, const char *expected)
{
    return error_set_field(encoder->err, encoder->path->str, "expected %s", expected);
}

/* Go's encoding/json also escapes <, > and &, and the Unicode line separators U+2028 and U+2029. */
static void append_string(GString *out, const char *text, size_t length)
{
    static const char short_escapes[] = {
        ['"'] = '"', ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    g_string_append_c(out, '"');
    for (const char *cursor = text; cursor < text + length; cursor = g_utf8_next_char(cursor)) {
        gunichar c = g_utf8_get_char(cursor);
        if (c < sizeof short_escapes && short_escapes[c])
            g_string_append_printf(out, "\\%c", short_escapes[c]);
        else if (c < ' ' || c == '<' || c == '>' || c == '&' || c == 0x2028 || c == 0x2029)
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_unichar(out, c);
    }
    g_string_append_c(out, '"');
}

static void append_comma(GString *out)
{
    if (!strchr("{[", out->str[out->len - 1]))
        g_string_append_c(out, ',');
}

static void append_key(GString *out, const char *key)
{
    append_comma(out);
    append_string(out, key, strlen(key));
    g_string_append_c(out, ':');
}

/* Canonicalization is not idempotent: the first pass turns 62.5Ki into 64000, and the second turns that into 64k. */
static bool encode_quantity(Encoder *encoder, const json_t *value)
{
    g_autofree char *first_pass = quantity_canonicalize(value, encoder->err);
    if (!first_pass)
        return error_prepend_path(encoder->err, "%s", encoder->path->str);
    json_auto_t *stored = json_string(first_pass);
    g_autofree char *second_pass = quantity_canonicalize(stored, NULL);
    g_string_append_printf(encoder->out, "\"%s\"", second_pass ? second_pass : first_pass);
    return true;
}

static bool encode_time(Encoder *encoder, const json_t *value)
{
    const char *text = json_string_value(value);
    g_autoptr(GDateTime) parsed = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    if (!parsed)
        return set_type_error(encoder, "a time such as 2024-01-31T12:00:00Z");
    g_autofree char *utc = time_format(g_date_time_to_unix(parsed) * SECOND);
    append_string(encoder->out, utc, strlen(utc));
    return true;
}

static bool encode_scalar(Encoder *encoder, const json_t *value)
{
    if (json_is_string(value))
        append_string(encoder->out, json_string_value(value), json_string_length(value));
    else
        canonical_json_append(encoder->out, value);
    return true;
}

static bool encode_value(Encoder *encoder, const SchemaField *field, const json_t *value)
{
    switch (field->type) {
    case VALUE_STRING:
        return json_is_string(value) ? encode_scalar(encoder, value) : set_type_error(encoder, "a string");
    case VALUE_INT:
        return json_is_integer(value) ? encode_scalar(encoder, value) : set_type_error(encoder, "an integer");
    case VALUE_BOOL:
        return json_is_boolean(value) ? encode_scalar(encoder, value) : set_type_error(encoder, "true or false");
    case VALUE_PORT:
        return json_is_integer(value) || json_is_string(value) ? encode_scalar(encoder, value)
                                                               : set_type_error(encoder, "a port number or name");
    case VALUE_QUANTITY:
        return encode_quantity(encoder, value);
    case VALUE_TIME:
        return encode_time(encoder, value);
    default:
        return encode_object(encoder, field->schema, value);
    }
}

static bool encode_list(Encoder *encoder, const SchemaField *field, const json_t *list)
{
    if (!json_is_array(list))
        return set_type_error(encoder, "a list");
    size_t path_length = encoder->path->len;
    g_string_append_c(encoder->out, '[');
    for (size_t i = 0; i < json_array_size(list); i++) {
        append_comma(encoder->out);
        g_string_append_printf(encoder->path, "[%zu]", i);
        if (!encode_value(encoder, field, json_array_get(list, i)))
            return false;
        g_string_truncate(encoder->path, path_length);
    }
    g_string_append_c(encoder->out, ']');
    return true;
}

/* Appends `key` to the current path. Returns the previous length, to which the caller truncates it. */
static size_t push_path_segment(Encoder *encoder, const char *key)
{
    size_t path_length = encoder->path->len;
    g_string_append(g_string_append_c(encoder->path, '.'), key);
    return path_length;
}

static bool encode_map(Encoder *encoder, const SchemaField *field, const json_t *map)
{
    if (!json_is_object(map))
        return set_type_error(encoder, "a mapping");
    g_autoptr(GSList) keys = NULL;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)map, key, value)
        if (!json_is_null(value))
            keys = g_slist_prepend(keys, (char *)key);
    keys = g_slist_sort(keys, (GCompareFunc)strcmp);

    g_string_append_c(encoder->out, '{');
    for (const GSList *entry = keys; entry; entry = entry->next) {
        append_key(encoder->out, entry->data);
        size_t path_length = push_path_segment(encoder, entry->data);
        if (!encode_value(encoder, field, json_object_get(map, entry->data)))
            return false;
        g_string_truncate(encoder->path, path_length);
    }
    g_string_append_c(encoder->out, '}');
    return true;
}

static bool encode_present_field(Encoder *encoder, const SchemaField *field, const json_t *value)
{
    if (field->cardinality == CARDINALITY_LIST)
        return encode_list(encoder, field, value);
    return field->cardinality == CARDINALITY_MAP ? encode_map(encoder, field, value)
                                                 : encode_value(encoder, field, value);
}

static void encode_absent_field(Encoder *encoder, const SchemaField *field)
{
    static const char *const zero_values[VALUE_OBJECT] = {
        [VALUE_STRING] = "\"\"", [VALUE_INT] = "0", [VALUE_PORT] = "0", [VALUE_QUANTITY] = "\"0\""};
    if (!field->default_json && field->rule != WRITE_ALWAYS && field->rule != WRITE_OR_NULL)
        return;
    append_key(encoder->out, field->key);
    if (field->default_json)
        g_string_append(encoder->out, field->default_json);
    else if (field->rule == WRITE_OR_NULL)
        g_string_append(encoder->out, "null");
    else if (field->type == VALUE_OBJECT)
        encode_object(encoder, field->schema, NULL);
    else
        g_string_append(encoder->out, zero_values[field->type]);
}

/* The first pass omits an empty value (omitempty), so the second pass treats it as absent. */
static bool encode_field(Encoder *encoder, const SchemaField *field, const json_t *value)
{
    GString *out = encoder->out;
    if (value && field->rule != WRITE_NEVER) {
        size_t key_offset = out->len;
        append_key(out, field->key);
        size_t value_offset = out->len;
        size_t path_length = push_path_segment(encoder, field->key);
        if (!encode_present_field(encoder, field, value))
            return false;
        g_string_truncate(encoder->path, path_length);
        if (field->rule != WRITE_UNLESS_EMPTY ||
            !g_strv_contains(NAMES("\"\"", "0", "false", "[]", "{}"), out->str + value_offset))
            return true;
        g_string_truncate(out, key_offset);
    }
    encode_absent_field(encoder, field);
    return true;
}

static bool schema_has_field(const Schema *schema, const char *key)
{
    for (size_t i = 0; i < schema->field_count; i++)
        if (g_str_equal(schema->fields[i].key, key))
            return true;
    return false;
}

/* An empty value may be significant in a field that `schema` does not know, so only null counts as absent there. */
static void record_omitted_fields(Encoder *encoder, const Schema *schema, const json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (schema->pruned ? value_is_empty(value) : json_is_null(value) || schema_has_field(schema, key))
            continue;
        size_t path_length = push_path_segment(encoder, key);
        json_object_set(encoder->omitted_fields, encoder->path->str, value);
        g_string_truncate(encoder->path, path_length);
    }
}

static bool encode_object(Encoder *encoder, const Schema *schema, const json_t *object)
{
    if (object && !json_is_object(object))
        return set_type_error(encoder, "a mapping");
    record_omitted_fields(encoder, schema, object);
    g_string_append_c(encoder->out, '{');
    for (const SchemaField *field = schema->fields; field < schema->fields + schema->field_count; field++)
        if (!encode_field(encoder, field, schema->pruned ? NULL : field_get(object, field->key)))
            return false;
    g_string_append_c(encoder->out, '}');
    return true;
}

/* Encodes the field `key` of `spec`. Returns NULL if it is malformed. */
static char *encode_spec_field(const json_t *spec, const char *key, const char *schema_name, json_t *omitted_fields,
                               GError **err)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) path = g_string_new(key);
    Encoder encoder = {out, path, omitted_fields, err};
    if (!encode_object(&encoder, template_schema_get(schema_name), field_get(spec, key)))
        return NULL;
    return g_string_free(g_steal_pointer(&out), FALSE);
}

bool template_hash_init(TemplateHash *hash, const json_t *spec, GError **err)
{
    *hash = (TemplateHash){0};
    if (!field_get(spec, "template"))
        return error_set_field(err, "template", "is required");
    json_auto_t *omitted_fields = json_object();
    g_autofree char *template = encode_spec_field(spec, "template", "Template", omitted_fields, err);
    g_autofree char *profile =
        template ? encode_spec_field(spec, "nodeProfile", "NodeProfile", omitted_fields, err) : NULL;
    if (!profile)
        return false;
    if (!g_str_equal(profile, "{}"))
        json_object_set_new(omitted_fields, "nodeProfile", json_string(profile));

    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, template, -1);
    g_autofree char *extra = json_object_size(omitted_fields) > 0 ? canonical_json_hash(omitted_fields) : NULL;
    *hash = (TemplateHash){atom_new(digest), atom_new(extra)};
    return true;
}

void template_hash_clear(TemplateHash *hash)
{
    atom_unref(hash->template);
    atom_unref(hash->extra);
    *hash = (TemplateHash){0};
}
