/* Terminal output. Names, labels and messages are untrusted input, so all text is escaped here before it is printed. */
#pragma once

#include "model/time.h"

typedef enum { COLOR_NONE, COLOR_RED = 31, COLOR_GREEN = 32, COLOR_YELLOW = 33 } Color;

/* Returns true if stdout is a terminal, TERM is not "dumb" and NO_COLOR is unset or empty. */
bool terminal_supports_color(void);

/* Prints `text`, which must already be escaped, to stdout. The first line has `color` if the terminal supports it. */
void terminal_print(Color color, const char *text);

/* Print one escaped line to stdout and to stderr, respectively. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Appends `text` with control characters (including newlines) and invalid UTF-8 escaped as "\x1b". */
void text_append_escaped(GString *out, const char *text);

/* Appends one escaped line and a newline. */
void text_append_line(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns a progress bar of `width` symbols for `count` out of `total`. The bar is empty only if `count` is 0, and
 * full only if `count` reaches `total`. The caller frees it. */
char *text_format_bar(int count, int total, int width, const char *filled_symbol, const char *empty_symbol);

/* Formats `age` in its largest non-zero unit: "45 seconds", "1 week". The caller frees the result. */
char *text_format_age(Duration age);

/* Returns "" if `count` is 1, and "s" otherwise. */
const char *text_get_plural_suffix(int64_t count);
