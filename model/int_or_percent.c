#include "model/int_or_percent.h"

#include "model/error.h"

#include <string.h>

bool int_or_percent_parse(const json_t *value, IntOrPercent *out, GError **err)
{
    const char *text = json_string_value(value);
    json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
    if (text && g_ascii_isdigit(*text) && strspn(text, "0123456789") + 1 == json_string_length(value) &&
        g_str_has_suffix(text, "%"))
        number = g_ascii_strtoll(text, NULL, 10);
    if (number < 0 || number > INT32_MAX)
        return error_set_invalid_value(err, "a non-negative integer or a percentage such as \"10%\"", value);
    *out = (IntOrPercent){(int)number, text != NULL};
    return true;
}

static int scale_to_total(IntOrPercent count, int total, int rounding_offset)
{
    return count.is_percent ? (int)MIN(((int64_t)count.value * total + rounding_offset) / 100, INT32_MAX) : count.value;
}

int int_or_percent_scale_up(IntOrPercent count, int total)
{
    return scale_to_total(count, total, 99);
}

int int_or_percent_scale_down(IntOrPercent count, int total)
{
    return scale_to_total(count, total, 0);
}
