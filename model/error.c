#include "model/error.h"

bool error_set(GError **err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(err, g_error_new_valist(EDS_ERROR, EDS_ERROR_GENERIC, format, args));
    va_end(args);
    return false;
}

bool error_set_invalid_value(GError **err, const char *expected, const json_t *value)
{
    char text[41] = ""; /* ASCII, so that truncation cannot split a UTF-8 sequence */
    char *json = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    bool truncated = g_strlcpy(text, json ?: "an invalid value", sizeof text) >= sizeof text;
    free(json);
    return error_set(err, "expected %s, got %s%s", expected, text, truncated ? "..." : "");
}

bool error_prepend_path(GError **err, const char *format, ...)
{
    if (!err || !*err)
        return false;
    va_list args;
    va_start(args, format);
    g_autofree char *segment = g_strdup_vprintf(format, args);
    va_end(args);
    const char *separator = ": ";
    if (g_error_matches(*err, EDS_ERROR, EDS_ERROR_FIELD))
        separator = (*err)->message[0] == '[' ? "" : ".";
    g_prefix_error(err, "%s%s", segment, separator);
    (*err)->domain = EDS_ERROR;
    (*err)->code = EDS_ERROR_FIELD;
    return false;
}

bool error_set_field(GError **err, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(err, g_error_new_valist(EDS_ERROR, EDS_ERROR_GENERIC, format, args));
    va_end(args);
    return error_prepend_path(err, "%s", key);
}
