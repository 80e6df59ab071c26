#include "model/int_or_percent.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

Test(int_or_percent, scales_to_a_total)
{
    static const struct {
        const char *json;
        int total, rounded_down, rounded_up;
    } cases[] = {
        {"3", 1, 3, 3},     {"'0%'", 50, 0, 0},  {"'2%'", 49, 0, 1},
        {"'2%'", 50, 1, 1}, {"'150%'", 3, 4, 5}, {"'2147483647%'", 5000, INT32_MAX, INT32_MAX},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *value = test_parse_json("%s", cases[i].json);
        IntOrPercent count = {0};
        cr_expect(int_or_percent_parse(value, &count, NULL), "%s", cases[i].json);
        cr_expect_eq(int_or_percent_scale_down(count, cases[i].total), cases[i].rounded_down, "%s of %d", cases[i].json,
                     cases[i].total);
        cr_expect_eq(int_or_percent_scale_up(count, cases[i].total), cases[i].rounded_up, "%s of %d", cases[i].json,
                     cases[i].total);
    }
}

Test(int_or_percent, rejects_invalid_values)
{
    static const char *const cases[] = {"-1",     "1.5",   "2147483648", "'5'",  "'%'",           "'-1%'",
                                        "'1.5%'", "'5 %'", "'5%%'",      "true", "'2147483648%'", "''"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *value = test_parse_json("%s", cases[i]);
        IntOrPercent count;
        cr_expect_not(int_or_percent_parse(value, &count, NULL), "%s", cases[i]);
    }
}
