#include "controller/log.h"

#include <criterion/criterion.h>

#define NOW (1700000000 * SECOND + 42 * MILLISECOND)

Test(log, arbitrary_bytes_are_escaped_to_one_ascii_line)
{
    static const struct {
        const char *name, *text, *escaped;
    } cases[] = {
        {"plain", "a b", "a b"},
        {"empty", "", ""},
        {"quotes", "\"a\\", "\\\"a\\\\"},
        {"line breaks", "a\r\nb", "a\\r\\nb"},
        {"terminal escape sequence", "\x1b[2J", "\\u001B[2J"},
        {"Unicode line separator", "\xe2\x80\xa8", "\\u2028"},
        {"invalid UTF-8", "a\xff", "a\\uFFFD"},
        {"printf format specifiers", "%s%n", "%s%n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *fields[] = {cases[i].text, "absent", NULL, "key", cases[i].text};
        const char *escaped = cases[i].escaped;
        g_autofree char *json = log_format_line(LOG_JSON, LOG_WARN, NOW, fields, G_N_ELEMENTS(fields));
        g_autofree char *expected_json =
            g_strdup_printf("{\"level\":\"WARN\",\"ts\":\"2023-11-14T22:13:20.042Z\",\"msg\":\"%s\",\"key\":\"%s\"}\n",
                            escaped, escaped);
        cr_expect_str_eq(json, expected_json, "%s: %s", cases[i].name, json);

        g_autofree char *console = log_format_line(LOG_CONSOLE, LOG_WARN, NOW, fields, G_N_ELEMENTS(fields));
        g_autofree char *expected_console =
            g_strdup_printf("2023-11-14T22:13:20.042Z WARN  %s key=\"%s\"\n", escaped, escaped);
        cr_expect_str_eq(console, expected_console, "%s: %s", cases[i].name, console);
    }
}
