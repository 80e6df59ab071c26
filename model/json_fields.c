#include "model/json_fields.h"

#include <string.h>

json_t *field_get(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

bool value_is_empty(const json_t *value)
{
    return !json_is_number(value) && !json_is_boolean(value) &&
           json_string_length(value) + json_array_size(value) + json_object_size(value) == 0;
}

const char *field_get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool set_type_error(const char *key, const char *expected, GError **err)
{
    return error_set_field(err, key, "expected %s", expected);
}

static bool set_value_error(const json_t *object, const char *key, const char *expected, GError **err)
{
    error_set_invalid_value(err, expected, field_get(object, key));
    return error_prepend_path(err, "%s", key);
}

/* Rejects a string with an embedded NUL, which would silently truncate it. */
static bool is_c_string(const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool read_typed_field(const json_t *object, const char *key, json_type type, json_t **out, GError **err)
{
    json_t *value = field_get(object, key);
    if (value && json_typeof(value) != type)
        return set_type_error(key, type == JSON_OBJECT ? "a mapping" : "a list", err);
    if (value)
        *out = value;
    return true;
}

bool field_read_object(const json_t *object, const char *key, json_t **out, GError **err)
{
    return read_typed_field(object, key, JSON_OBJECT, out, err);
}

bool field_read_array(const json_t *object, const char *key, json_t **out, GError **err)
{
    return read_typed_field(object, key, JSON_ARRAY, out, err);
}

bool field_read_strings(const json_t *object, const char *key, json_t **out, GError **err)
{
    const json_t *list = field_get(object, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!is_c_string(json_array_get(list, i))) {
            error_set(err, "expected a string");
            return error_prepend_path(err, "%s[%zu]", key, i);
        }
    }
    return field_read_array(object, key, out, err);
}

bool field_read_string(const json_t *object, const char *key, const char **out, GError **err)
{
    const json_t *value = field_get(object, key);
    if (value && !is_c_string(value))
        return set_type_error(key, "a string", err);
    if (value)
        *out = json_string_value(value);
    return true;
}

bool field_read_bool(const json_t *object, const char *key, bool *out, GError **err)
{
    const json_t *value = field_get(object, key);
    if (value && !json_is_boolean(value))
        return set_type_error(key, "true or false", err);
    if (value)
        *out = json_is_true(value);
    return true;
}

bool field_read_int(const json_t *object, const char *key, int min, int *out, GError **err)
{
    const json_t *value = field_get(object, key);
    if (!value)
        return true;
    json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < min || number > INT32_MAX) {
        g_autofree char *expected = g_strdup_printf("an integer of at least %d", min);
        return set_value_error(object, key, expected, err);
    }
    *out = (int)number;
    return true;
}

bool field_read_int_or_percent(const json_t *object, const char *key, IntOrPercent *out, GError **err)
{
    const json_t *value = field_get(object, key);
    return !value || int_or_percent_parse(value, out, err) || error_prepend_path(err, "%s", key);
}

bool field_read_duration(const json_t *object, const char *key, Duration *out, GError **err)
{
    const json_t *value = field_get(object, key);
    if (!value)
        return true;
    if (!is_c_string(value))
        return set_value_error(object, key, "a duration such as 90s, 10m or 1h30m", err);
    if (!duration_parse(json_string_value(value), out, err))
        return error_prepend_path(err, "%s", key);
    return *out >= 0 || set_value_error(object, key, "a non-negative duration", err);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **field_get_sorted_keys(const json_t *object)
{
    const char **keys = g_new0(const char *, json_object_size(object) + 1);
    size_t count = 0;
    for (void *iter = json_object_iter((json_t *)object); iter; iter = json_object_iter_next((json_t *)object, iter))
        keys[count++] = json_object_iter_key(iter);
    qsort(keys, count, sizeof *keys, compare_keys);
    return keys;
}

bool field_read_labels(const json_t *object, const char *key, Labels *out, GError **err)
{
    json_t *map = NULL;
    if (!field_read_object(object, key, &map, err))
        return false;
    g_autofree const char **names = field_get_sorted_keys(map);
    for (size_t i = 0; names[i]; i++) {
        const char *name = names[i];
        const char *text = "";
        if (!field_read_string(map, name, &text, err))
            return error_prepend_path(err, "%s", key);
        labels_set(out, name, text);
    }
    return true;
}

static char *format_allowed_values(const char *const *names)
{
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    return g_strconcat("one of ", list, NULL);
}

bool field_read_enum(const json_t *object, const char *key, const char *const *names, int *out, GError **err)
{
    const json_t *value = field_get(object, key);
    for (int i = 0; is_c_string(value) && names[i]; i++) {
        if (g_str_equal(names[i], json_string_value(value))) {
            *out = i;
            return true;
        }
    }
    if (!value)
        return true;
    g_autofree char *expected = format_allowed_values(names);
    return set_value_error(object, key, expected, err);
}

bool field_validate_keys(const json_t *object, const char *const *names, GError **err)
{
    if (object && !json_is_object(object))
        return error_set(err, "expected a mapping");
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        if (!g_strv_contains(names, key)) {
            g_autofree char *expected = format_allowed_values(names);
            return error_set_field(err, key, "unknown field; expected %s", expected);
        }
    }
    return true;
}
