#include "cli/output/table.h"

#include "cli/output/terminal.h"

#include <string.h>

enum { WRAP_WIDTH = 30, COLUMN_GAP = 2 };

struct Table {
    TableStyle style;
    size_t column_count;
    size_t *column_widths;
    GPtrArray *cells; /* char *: headings first, then rows; '\n' separates the lines of a cell */
};

Table *table_new(TableStyle style, const char *const *headings)
{
    size_t column_count = g_strv_length((char **)headings);
    Table *table = g_new(Table, 1);
    *table = (Table){style, column_count, g_new0(size_t, column_count), g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < column_count; i++)
        table_add_cell(table, headings[i]);
    return table;
}

void table_free(Table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table->column_widths);
    g_free(table);
}

/* Replaces spaces in `text` with newlines, so that lines are at most WRAP_WIDTH characters where possible. */
static void wrap_text(char *text)
{
    char *last_space = NULL;
    size_t width = 0, width_since_space = 0;
    for (char *cursor = text; *cursor; cursor = g_utf8_next_char(cursor)) {
        width++;
        width_since_space++;
        if (*cursor == ' ') {
            last_space = cursor;
            width_since_space = 0;
        }
        if (width > WRAP_WIDTH && last_space) {
            *last_space = '\n';
            last_space = NULL;
            width = width_since_space;
        }
    }
}

/* Advances *text past its first line, appends that line to `out` unless `out` is NULL, and returns its width. */
static size_t consume_line(const char **text, GString *out)
{
    size_t length = strcspn(*text, "\n");
    size_t width = (size_t)g_utf8_strlen(*text, (gssize)length);
    if (out)
        g_string_append_len(out, *text, (gssize)length);
    *text += length + ((*text)[length] == '\n');
    return width;
}

void table_add_cell(Table *table, const char *text)
{
    GString *cell = g_string_new(NULL);
    text_append_escaped(cell, text ? text : "");
    if (table->style == TABLE_PADDED)
        wrap_text(cell->str);
    size_t *column_width = &table->column_widths[table->cells->len % table->column_count];
    for (const char *rest = cell->str; *rest;) {
        size_t width = consume_line(&rest, NULL);
        *column_width = MAX(*column_width, width);
    }
    g_ptr_array_add(table->cells, g_string_free(cell, FALSE));
}

void table_add_cell_printf(Table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    table_add_cell(table, text);
}

/* Renders the next line of each cell in one row. Returns true if any cell has more lines. */
static bool render_line(const Table *table, const char **remaining_text, GString *out)
{
    bool has_more_lines = false;
    size_t start = out->len;
    g_string_append_printf(out, "%*s", table->style == TABLE_PADDED ? COLUMN_GAP : 0, "");
    for (size_t column = 0; column < table->column_count; column++) {
        size_t width = consume_line(&remaining_text[column], out);
        g_string_append_printf(out, "%*s", (int)(table->column_widths[column] - width + COLUMN_GAP), "");
        has_more_lines = has_more_lines || *remaining_text[column];
    }
    while (table->style == TABLE_PLAIN && out->len > start && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
    return has_more_lines;
}

void table_render(const Table *table, GString *out)
{
    for (size_t row_start = 0; row_start + table->column_count <= table->cells->len; row_start += table->column_count) {
        g_autofree const char **remaining_text =
            g_memdup2(&table->cells->pdata[row_start], table->column_count * sizeof(char *));
        while (render_line(table, remaining_text, out))
            continue;
    }
}

void table_print(const Table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);
    table_render(table, text);
    terminal_print(COLOR_NONE, text->str);
}
