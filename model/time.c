#include "model/time.h"

#include "model/error.h"

#include <string.h>

#define DIGITS "0123456789"

Time time_parse(const char *text)
{
    g_autoptr(GDateTime) parsed = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    return parsed ? g_date_time_to_unix(parsed) * SECOND + g_date_time_get_microsecond(parsed) : 0;
}

char *time_format_microseconds(Time time)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) utc = g_date_time_add(epoch, time);
    return utc ? g_date_time_format_iso8601(utc) : g_strdup("");
}

char *time_format(Time time)
{
    return time_format_microseconds(time_truncate_to_seconds(time));
}

static int64_t get_unit_nanoseconds(const char *text, size_t length)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {{"ns", 1},       {"us", 1000},         {"µs", 1000},         {"μs", 1000},
                 {"ms", 1000000}, {"s", SECOND * 1000}, {"m", MINUTE * 1000}, {"h", HOUR * 1000}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strlen(units[i].name) == length && memcmp(units[i].name, text, length) == 0)
            return units[i].nanoseconds;
    return 0;
}

/* Parses one number with its unit, adds the nanoseconds to `*total`, and advances `*text`. */
static bool parse_duration_term(const char **text, __int128 *total)
{
    const char *integer = *text;
    size_t integer_length = strspn(integer, DIGITS);
    const char *fraction = integer + integer_length + (integer[integer_length] == '.');
    size_t fraction_length = strspn(fraction, DIGITS);
    const char *unit_name = fraction + fraction_length;
    *text = unit_name + strcspn(unit_name, DIGITS ".");
    int64_t unit = get_unit_nanoseconds(unit_name, (size_t)(*text - unit_name));
    if (!unit || integer_length + fraction_length == 0)
        return false;

    __int128 value = 0;
    for (size_t i = 0; i < integer_length && value <= INT64_MAX; i++)
        value = value * 10 + (integer[i] - '0');
    int64_t fraction_nanoseconds = 0;
    for (size_t i = fraction_length; i-- > 0;)
        fraction_nanoseconds = (fraction_nanoseconds + (fraction[i] - '0') * unit) / 10;
    *total += value * unit + fraction_nanoseconds;
    return *total <= INT64_MAX;
}

bool duration_parse(const char *text, Duration *out, GError **err)
{
    const char *remainder = text + (*text == '-' || *text == '+');
    __int128 nanoseconds = 0;
    if (strcmp(remainder, "0") != 0) {
        do {
            if (!parse_duration_term(&remainder, &nanoseconds)) {
                json_auto_t *value = json_string(text);
                return error_set_invalid_value(err, "a duration such as 90s, 10m or 1h30m", value);
            }
        } while (*remainder);
    }
    *out = (Duration)((nanoseconds + 999) / 1000) * (*text == '-' ? -1 : 1);
    return true;
}

char *duration_format(Duration duration)
{
    static const struct {
        const char *name;
        Duration length;
    } units[] = {{"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", MILLISECOND}, {"us", 1}};
    GString *text = g_string_new(duration < 0 ? "-" : "");
    Duration remainder = ABS(duration);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (remainder >= units[i].length)
            g_string_append_printf(text, "%" G_GINT64_FORMAT "%s", remainder / units[i].length, units[i].name);
        remainder %= units[i].length;
    }
    if (duration == 0)
        g_string_append(text, "0s");
    return g_string_free(text, FALSE);
}
