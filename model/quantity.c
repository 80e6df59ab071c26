#include "model/quantity.h"

#include "model/error.h"

#include <string.h>

#define DIGITS "0123456789"
#define DECIMAL_SUFFIXES "num kMGTPE" /* from 1e-9, in steps of 1e3 */
#define BINARY_SUFFIXES "KMGTPE"
#define NANO 1000000000
#define MAX_QUANTITY ((Quantity)NANO * NANO * NANO * NANO)

typedef enum { FORMAT_DECIMAL_SI, FORMAT_BINARY_SI, FORMAT_DECIMAL_EXPONENT } QuantityFormat;

/* The components of a quantity: digits * 10^exponent * 1024^binary_exponent. `digits` is a string, because the
 * precision is unlimited. */
typedef struct {
    bool negative;
    GString *digits;
    size_t fraction_length;
    int64_t exponent;
    int binary_exponent;
    QuantityFormat format;
} ParsedQuantity;

static void parsed_quantity_clear(ParsedQuantity *parsed)
{
    if (parsed->digits)
        g_string_free(parsed->digits, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ParsedQuantity, parsed_quantity_clear)

static bool parse_suffix(const char *suffix, ParsedQuantity *out)
{
    if (!*suffix)
        return true;
    const char *decimal = strchr(DECIMAL_SUFFIXES, *suffix);
    if (decimal && *suffix != ' ' && !suffix[1]) {
        out->exponent = 3 * ((int64_t)strcspn(DECIMAL_SUFFIXES, suffix) - 3);
        return true;
    }
    if (strchr(BINARY_SUFFIXES, *suffix) && g_str_equal(suffix + 1, "i")) {
        out->format = FORMAT_BINARY_SI;
        out->binary_exponent = (int)strcspn(BINARY_SUFFIXES, suffix) + 1;
        return true;
    }
    out->format = FORMAT_DECIMAL_EXPONENT;
    return g_ascii_tolower(*suffix) == 'e' && suffix[1] &&
           g_ascii_string_to_signed(suffix + 1, 10, INT32_MIN, INT32_MAX, &out->exponent, NULL);
}

static bool parse_components(const char *text, ParsedQuantity *out, GError **err)
{
    const char *integer = text + (*text == '-' || *text == '+');
    integer += strspn(integer, "0");
    size_t integer_length = strspn(integer, DIGITS);
    const char *fraction = integer + integer_length + (integer[integer_length] == '.');
    out->negative = *text == '-';
    out->fraction_length = strspn(fraction, DIGITS);
    out->digits = integer_length ? g_string_new_len(integer, (gssize)integer_length) : g_string_new("0");
    g_string_append_len(out->digits, fraction, (gssize)out->fraction_length);
    if (!*text || !parse_suffix(fraction + out->fraction_length, out))
        return error_set(err, "expected a quantity such as 500m, 2 or 1.5Gi");
    out->exponent -= (int64_t)out->fraction_length;
    return true;
}

/* digits = digits * factor + carry */
static void multiply_add(GString *digits, int factor, int carry)
{
    for (size_t i = digits->len; i-- > 0; carry /= 10) {
        carry += (digits->str[i] - '0') * factor;
        digits->str[i] = (char)('0' + carry % 10);
    }
    for (; carry > 0; carry /= 10)
        g_string_prepend_c(digits, (char)('0' + carry % 10));
}

/* Rounds `parsed` away from zero to a multiple of 1e-9, and strips leading and trailing zeros from its digits. */
static void normalize_digits(ParsedQuantity *parsed)
{
    GString *digits = parsed->digits;
    for (; parsed->binary_exponent > 0; parsed->binary_exponent--)
        multiply_add(digits, 1024, 0);
    if (parsed->exponent < -9) {
        size_t kept_length = (size_t)MAX((int64_t)digits->len + parsed->exponent + 9, 0);
        bool inexact = kept_length + strspn(digits->str + kept_length, "0") < digits->len;
        multiply_add(g_string_truncate(digits, kept_length), 1, inexact);
        parsed->exponent = -9;
    }
    g_string_erase(digits, 0, (gssize)strspn(digits->str, "0"));
    for (; digits->len > 0 && digits->str[digits->len - 1] == '0'; parsed->exponent++)
        g_string_truncate(digits, digits->len - 1);
}

static Quantity get_magnitude(const ParsedQuantity *normalized)
{
    Quantity value = 0;
    for (size_t i = 0; i < normalized->digits->len && value < MAX_QUANTITY; i++)
        value = value * 10 + (normalized->digits->str[i] - '0');
    for (int64_t power = -9; power < normalized->exponent && value > 0 && value < MAX_QUANTITY; power++)
        value *= 10;
    return MIN(value, normalized->format == FORMAT_BINARY_SI ? (Quantity)INT64_MAX * NANO : MAX_QUANTITY);
}

bool quantity_parse(const char *text, Quantity *out, GError **err)
{
    g_auto(ParsedQuantity) parsed = {0};
    if (!parse_components(text, &parsed, err))
        return false;
    normalize_digits(&parsed);
    *out = parsed.negative ? -get_magnitude(&parsed) : get_magnitude(&parsed);
    return true;
}

/* Returns "", an invalid quantity, unless `value` is a number or a string without an embedded NUL. */
static char *format_json_value(const json_t *value)
{
    char real[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return g_strdup(g_ascii_formatd(real, sizeof real, "%.15g", json_real_value(value)));
    const char *text = json_string_value(value);
    return g_strdup(text && strlen(text) == json_string_length(value) ? text : "");
}

bool quantity_from_json(const json_t *value, Quantity *out, GError **err)
{
    g_autofree char *text = format_json_value(value);
    return quantity_parse(text, out, err);
}

static int64_t divide_rounding_up(Quantity quantity, int unit)
{
    Quantity rounded = (quantity + (quantity < 0 ? 1 - unit : unit - 1)) / unit;
    return (int64_t)CLAMP(rounded, INT64_MIN, INT64_MAX);
}

int64_t quantity_to_units(Quantity quantity)
{
    return divide_rounding_up(quantity, NANO);
}

int64_t quantity_to_milli(Quantity quantity)
{
    return divide_rounding_up(quantity, NANO / 1000);
}

/* Kubernetes' ParseQuantity preserves the input string if this heuristic accepts it, even if it is not canonical. */
static bool is_treated_as_canonical(const ParsedQuantity *parsed)
{
    const GString *digits = parsed->digits;
    if (parsed->format == FORMAT_BINARY_SI)
        return parsed->fraction_length == 0 && (int64_t)digits->len <= 14 - 3 * parsed->binary_exponent &&
               g_ascii_strtoull(digits->str, NULL, 10) % 8 != 0;
    return digits->len <= 18 && digits->str[0] != '0' && !g_str_has_suffix(digits->str, "000") &&
           parsed->exponent % 3 == 0 && parsed->exponent >= -9;
}

static char *format_binary(const char *sign, int64_t units)
{
    int binary_exponent = 0;
    for (; units % 1024 == 0; units /= 1024)
        binary_exponent++;
    if (binary_exponent == 0)
        return g_strdup_printf("%s%" G_GINT64_FORMAT, sign, units);
    return g_strdup_printf("%s%" G_GINT64_FORMAT "%ci", sign, units, BINARY_SUFFIXES[binary_exponent - 1]);
}

static char *format_decimal(const char *sign, ParsedQuantity *normalized)
{
    GString *text = g_string_prepend(normalized->digits, sign);
    for (; normalized->exponent % 3 != 0; normalized->exponent--)
        g_string_append_c(text, '0');
    if (normalized->exponent != 0 && normalized->format == FORMAT_DECIMAL_EXPONENT)
        g_string_append_printf(text, "e%" G_GINT64_FORMAT, normalized->exponent);
    else if (normalized->exponent != 0 && normalized->exponent <= 18)
        g_string_append_c(text, DECIMAL_SUFFIXES[normalized->exponent / 3 + 3]);
    return g_strdup(text->str);
}

char *quantity_canonicalize(const json_t *value, GError **err)
{
    g_autofree char *text = format_json_value(value);
    g_auto(ParsedQuantity) parsed = {0};
    if (!parse_components(text, &parsed, err))
        return NULL;
    if (is_treated_as_canonical(&parsed))
        return g_steal_pointer(&text);
    normalize_digits(&parsed);
    Quantity magnitude = get_magnitude(&parsed);
    const char *sign = parsed.negative ? "-" : "";
    if (magnitude == 0)
        return g_strdup("0");
    if (parsed.format == FORMAT_BINARY_SI && magnitude % NANO == 0 && magnitude / NANO >= 1024)
        return format_binary(sign, quantity_to_units(magnitude));
    return format_decimal(sign, &parsed);
}
