#include "model/quantity.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

Test(quantity, parses_and_rounds_away_from_zero)
{
    static const struct {
        const char *json;
        int64_t milli, units;
    } cases[] = {
        {"'500m'", 500, 1},
        {"'.5'", 500, 1},
        {"'5.'", 5000, 5},
        {"'+1k'", 1000000, 1000},
        {"'-1.5'", -1500, -2},
        {"'1.5Ki'", 1536000, 1536},
        {"'1E3'", 1000000, 1000},
        {"'1e-30'", 1, 1},
        {"'Mi'", 0, 0},
        {"'0e2000000000'", 0, 0},
        {"2", 2000, 2},
        {"0.1", 100, 1},
        {"'1E'", INT64_MAX, 1000000000000000000},
        {"'16Ei'", INT64_MAX, INT64_MAX},
        {"'1e2000000000'", INT64_MAX, INT64_MAX},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *value = test_parse_json("%s", cases[i].json);
        Quantity quantity = 0;
        cr_expect(quantity_from_json(value, &quantity, NULL), "%s", cases[i].json);
        cr_expect_eq(quantity_to_milli(quantity), cases[i].milli, "%s", cases[i].json);
        cr_expect_eq(quantity_to_units(quantity), cases[i].units, "%s", cases[i].json);
    }
}

Test(quantity, rejects_invalid_syntax)
{
    static const char *const cases[] = {"''",    "'1K'",    "'1ki'",   "'1 Gi'",     "'1 '", "'1e'", "'1e1.5'",
                                        "'1mi'", "'1.2.3'", "'1e+-1'", "'1\\u0000'", "true", "[]",   "null"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *value = test_parse_json("%s", cases[i]);
        Quantity quantity;
        cr_expect_not(quantity_from_json(value, &quantity, NULL), "%s", cases[i]);
    }
}

Test(quantity, canonical_form_matches_kubernetes)
{
    static const struct {
        const char *input, *expected;
    } cases[] = {
        {"0.5", "500m"},
        {"1000m", "1"},
        {"2000", "2k"},
        {"-0Mi", "0"},
        {"1.5Gi", "1536Mi"},
        {"1024Mi", "1Gi"},
        {"0.5Ki", "512"},
        {"0.1Ki", "102400m"},
        {"62.5Ki", "64000"},
        {"1.500", "1.500"},
        {"+1", "+1"},
        {"0100Mi", "0100Mi"},
        {"0200Mi", "200Mi"},
        {"13E7", "130e6"},
        {"10e-1", "1"},
        {"0.0000000001", "1n"},
        {"-0.25", "-250m"},
        {"0.9999999999", "1"},
        {"16Ei", "9223372036854775807"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *value = json_string(cases[i].input);
        g_autofree char *actual = quantity_canonicalize(value, NULL);
        cr_expect_str_eq(actual, cases[i].expected, "%s: got %s", cases[i].input, actual);
    }
}
