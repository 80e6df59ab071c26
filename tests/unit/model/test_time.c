#include "model/time.h"

#include <criterion/criterion.h>

Test(duration, parses_go_syntax_and_formats_without_zero_components)
{
    static const struct {
        const char *text;
        Duration value;
        const char *formatted;
    } cases[] = {
        {"0", 0, "0s"},
        {"10m0s", 10 * MINUTE, "10m"},
        {"30m1h", 90 * MINUTE, "1h30m"},
        {"1.5h", 90 * MINUTE, "1h30m"},
        {"+.25s", 250 * MILLISECOND, "250ms"},
        {"1.s", SECOND, "1s"},
        {"-2s", -2 * SECOND, "-2s"},
        {"1us1µs1μs", 3, "3us"},
        {"1ns", 1, "1us"},
        {"2562047h", 2562047 * HOUR, "2562047h"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Duration value = -1;
        cr_expect(duration_parse(cases[i].text, &value, NULL) && value == cases[i].value, "%s", cases[i].text);
        g_autofree char *formatted = duration_format(cases[i].value);
        cr_expect_str_eq(formatted, cases[i].formatted, "%s: got %s", cases[i].text, formatted);
    }
}

Test(duration, rejects_invalid_syntax)
{
    static const char *const cases[] = {
        "",    "-",   "5", "00", "1d",  "1S",       "1e3s",
        "1 s", " 1s", "s", ".s", "1h5", "2562048h", "99999999999999999999999999999999999999999h"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Duration value;
        cr_expect_not(duration_parse(cases[i], &value, NULL), "\"%s\"", cases[i]);
    }
}

Test(time, formats_in_utc_with_second_precision)
{
    g_autofree char *formatted = time_format(time_parse("2024-03-01T01:30:15.75+02:00"));
    cr_expect_str_eq(formatted, "2024-02-29T23:30:15Z");
    cr_expect_eq(time_parse("yesterday"), 0);
}
