#include "cli/output/terminal.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool terminal_supports_color(void)
{
    const char *no_color = g_getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void text_append_escaped(GString *out, const char *text)
{
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        /* g_unichar_isprint also rejects format characters, such as the bidirectional overrides. */
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

G_GNUC_PRINTF(2, 0) static void append_line(GString *out, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    text_append_escaped(out, text);
    g_string_append_c(out, '\n');
}

void text_append_line(GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append_line(out, format, args);
    va_end(args);
}

G_GNUC_PRINTF(2, 0) static void write_line(FILE *stream, const char *format, va_list args)
{
    g_autoptr(GString) line = g_string_new(NULL);
    append_line(line, format, args);
    fputs(line->str, stream);
    fflush(stream);
}

void print_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(stdout, format, args);
    va_end(args);
}

void print_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(stderr, format, args);
    va_end(args);
}

void terminal_print(Color color, const char *text)
{
    if (color != COLOR_NONE && terminal_supports_color()) {
        size_t first_line_length = strcspn(text, "\n");
        printf("\033[%dm%.*s\033[0m", (int)color, (int)first_line_length, text);
        text += first_line_length;
    }
    fputs(text, stdout);
    fflush(stdout);
}

char *text_format_bar(int count, int total, int width, const char *filled_symbol, const char *empty_symbol)
{
    int64_t filled_width = 0;
    if (count > 0)
        filled_width = count >= total ? width : MAX((int64_t)count * width / total, 1);
    GString *bar = g_string_new(NULL);
    for (int i = 0; i < width; i++)
        g_string_append(bar, i < filled_width ? filled_symbol : empty_symbol);
    return g_string_free(bar, FALSE);
}

char *text_format_age(Duration age)
{
    static const struct {
        const char *name;
        Duration length;
    } units[] = {{"year", 365 * G_TIME_SPAN_DAY},
                 {"week", 7 * G_TIME_SPAN_DAY},
                 {"day", G_TIME_SPAN_DAY},
                 {"hour", HOUR},
                 {"minute", MINUTE},
                 {"second", SECOND},
                 {"millisecond", MILLISECOND}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        int64_t count = age / units[i].length;
        if (count > 0)
            return g_strdup_printf("%" G_GINT64_FORMAT " %s%s", count, units[i].name, text_get_plural_suffix(count));
    }
    return g_strdup("0 seconds");
}

const char *text_get_plural_suffix(int64_t count)
{
    return count == 1 ? "" : "s";
}
