#include "model/string_utils.h"

#include "model/json_fields.h"

bool string_is_set(const char *text)
{
    return text && *text;
}

bool string_is_true(const char *text)
{
    return text && g_strv_contains(NAMES("1", "t", "T", "true", "True", "TRUE"), text);
}

bool string_is_false(const char *text)
{
    return text && g_strv_contains(NAMES("0", "f", "F", "false", "False", "FALSE"), text);
}
