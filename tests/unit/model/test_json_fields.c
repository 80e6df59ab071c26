#include "model/json_fields.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

Test(json_fields, error_contains_the_invalid_value_as_truncated_ascii)
{
    static const struct {
        const char *value, *expected;
    } cases[] = {
        {"0", "0"},
        {"'2'", "\"2\""},
        {"{'a': [1]}", "{\"a\":[1]}"},
        {"'éééééééé'", "\"\\u00E9\\u00E9\\u00E9\\u00E9\\u00E9\\u00E9\\u0..."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *object = test_parse_json("{'count':%s}", cases[i].value);
        g_autoptr(GError) error = NULL;
        int count;
        cr_assert_not(field_read_int(object, "count", 1, &count, &error), "%s", cases[i].value);
        g_autofree char *expected =
            g_strconcat("count: expected an integer of at least 1, got ", cases[i].expected, NULL);
        cr_expect_str_eq(error->message, expected, "%s: got %s", cases[i].value, error->message);
    }
}
