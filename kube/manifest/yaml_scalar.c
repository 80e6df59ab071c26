#include "kube/manifest/yaml_scalar.h"

#include "model/json_fields.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static json_t *parse_integer(const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    unsigned base = 0; /* detect the base from the prefix, as strtoll does */
    if (digits[0] == '0' && digits[1] && strchr("bBoO", digits[1])) {
        base = g_ascii_tolower(digits[1]) == 'b' ? 2 : 8;
        digits += 2;
    }
    char *end = NULL;
    errno = 0;
    json_int_t value = g_ascii_strtoll(digits, &end, base);
    if (!g_ascii_isdigit(*digits) || *end || errno)
        return NULL;
    return json_integer(*text == '-' ? -value : value);
}

/* kubectl sends an integral value, such as 3.0 or 1e3, to the API server as an integer. */
static json_t *parse_real(const char *text)
{
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789+-.eE")])
        return NULL;
    bool is_integral = fabs(value) < 0x1p63 && value == (double)(json_int_t)value;
    return is_integral ? json_integer((json_int_t)value) : json_real(value);
}

static json_t *parse_number(const char *text)
{
    if (text[strspn(text, "0123456789abcdefABCDEFxXoO+-._")])
        return NULL;
    g_autofree char *digits = g_strdup(text);
    char *end = digits;
    for (; *text; text++)
        if (*text != '_')
            *end++ = *text;
    *end = '\0';
    json_t *integer = parse_integer(digits);
    return integer ? integer : parse_real(digits);
}

json_t *yaml_scalar_parse_plain(const char *text)
{
    if (strnlen(text, sizeof "false") < sizeof "false") {
        if (g_strv_contains(NAMES("", "~", "null", "Null", "NULL"), text))
            return json_null();
        if (g_strv_contains(NAMES("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), text))
            return json_true();
        if (g_strv_contains(NAMES("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), text))
            return json_false();
        if (g_strv_contains(NAMES(".inf", ".Inf", ".INF"), text + (*text == '-' || *text == '+')) ||
            g_strv_contains(NAMES(".nan", ".NaN", ".NAN"), text))
            return NULL;
    }
    json_t *number = strchr("0123456789+-.", *text) ? parse_number(text) : NULL;
    return number ? number : json_string(text);
}
