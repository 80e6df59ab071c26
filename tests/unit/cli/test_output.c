#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/output/yaml_writer.h"
#include "model/json_fields.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

Test(output, formats_age_in_the_largest_nonzero_unit)
{
    static const struct {
        Duration age;
        const char *text;
    } cases[] = {
        {-SECOND, "0 seconds"},
        {786 * MILLISECOND, "786 milliseconds"},
        {45 * SECOND, "45 seconds"},
        {119 * SECOND, "1 minute"},
        {3 * HOUR, "3 hours"},
        {71 * HOUR, "2 days"},
        {13 * G_TIME_SPAN_DAY, "1 week"},
        {364 * G_TIME_SPAN_DAY, "52 weeks"},
        {365 * G_TIME_SPAN_DAY, "1 year"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = text_format_age(cases[i].age);
        cr_expect_str_eq(text, cases[i].text, "%s: got %s", cases[i].text, text);
    }
}

Test(output, escapes_control_characters_and_invalid_utf8)
{
    static const struct {
        const char *name, *text, *expected;
    } cases[] = {
        {"plain and accented text", "Zürich 東京", "Zürich 東京"},
        {"an escape sequence", "\033[2Jx", "\\x1b[2Jx"},
        {"line breaks", "a\r\nb", "a\\x0d\\x0ab"},
        {"a C1 control", "\xc2\x9b!", "\\xc2\\x9b!"},
        {"a right-to-left mark", "\xe2\x80\x8f", "\\xe2\\x80\\x8f"},
        {"a truncated UTF-8 sequence", "x\xe6\x9d", "x\\xe6\\x9d"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) out = g_string_new(NULL);
        text_append_escaped(out, cases[i].text);
        cr_expect_str_eq(out->str, cases[i].expected, "%s: got %s", cases[i].name, out->str);
    }
}

Test(output, progress_bar_is_empty_only_at_zero_and_full_only_at_total)
{
    static const struct {
        int count, total;
        const char *bar;
    } cases[] = {{0, 0, "...."},       {0, 9, "...."}, {1, 5000, "#..."}, {1, 2, "##.."},
                 {4999, 5000, "###."}, {9, 9, "####"}, {3, 0, "####"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *bar = text_format_bar(cases[i].count, cases[i].total, 4, "#", ".");
        cr_expect_str_eq(bar, cases[i].bar, "%d of %d: got %s", cases[i].count, cases[i].total, bar);
    }
}

Test(output, aligns_table_columns)
{
    static const struct {
        const char *name;
        TableStyle style;
        const char *left, *right, *expected;
    } cases[] = {
        {"no rows", TABLE_PADDED, NULL, NULL, "  A  BB  \n"},
        {"padded", TABLE_PADDED, "één", "x", "  A    BB  \n  één  x   \n"},
        {"plain", TABLE_PLAIN, "one", "", "A    BB\none\n"},
        {"a line break in a cell", TABLE_PLAIN, "a\nb", "x", "A       BB\na\\x0ab  x\n"},
        {"a long cell wraps at a space", TABLE_PADDED, "x", "first-container, next-container, z",
         "  A  BB                 \n  x  first-container,   \n     next-container, z  \n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Table) table = table_new(cases[i].style, NAMES("A", "BB"));
        if (cases[i].left) {
            table_add_cell(table, cases[i].left);
            table_add_cell(table, cases[i].right);
        }
        g_autoptr(GString) out = g_string_new(NULL);
        table_render(table, out);
        cr_expect_str_eq(out->str, cases[i].expected, "%s: got\n%s", cases[i].name, out->str);
    }
}

Test(output, yaml_output_preserves_scalar_types)
{
    static const struct {
        const char *json, *yaml;
    } cases[] = {
        {"'agent:1'", "agent:1"},
        {"'100m'", "100m"},
        {"'10%'", "10%"},
        {"''", "\"\""},
        {"'No'", "\"No\""},
        {"'yes'", "\"yes\""},
        {"'0o7'", "\"0o7\""},
        {"'y'", "\"y\""},
        {"'null'", "\"null\""},
        {"'~'", "\"~\""},
        {"'0755'", "\"0755\""},
        {"'1e3'", "\"1e3\""},
        {"'0x1F'", "\"0x1F\""},
        {"'1_000'", "\"1_000\""},
        {"'12:30'", "\"12:30\""},
        {"'-.inf'", "\"-.inf\""},
        {"'2027-01-02T03:04:05Z'", "\"2027-01-02T03:04:05Z\""},
        {"'a: b'", "'a: b'"},
        {"'\\u001b'", "\"\\e\""},
        {"'a\\nb\\n'", "|\n  a\n  b"},
        {"'a\\u202eb'", "\"a\\u202Eb\""},
        {"7", "7"},
        {"0.1", "0.1"},
        {"true", "true"},
        {"null", "null"},
        {"{}", "{}"},
        {"[]", "[]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *value = test_parse_json("{'k': %s}", cases[i].json);
        g_autoptr(GString) out = g_string_new(NULL);
        yaml_writer_append(out, value);
        g_autofree char *expected = g_strdup_printf("k: %s\n", cases[i].yaml);
        cr_expect_str_eq(out->str, expected, "%s: got %s", cases[i].json, out->str);
    }
}
