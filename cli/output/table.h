/* A table with left-aligned columns and no borders. Cell text is escaped for terminal output. */
#pragma once

#include <glib.h>

typedef enum {
    TABLE_PLAIN,  /* two spaces between columns; one line per row */
    TABLE_PADDED, /* DataDog's format: two spaces around each column; cells over 30 characters wrap at spaces */
} TableStyle;

typedef struct Table Table;

/* `headings` is NULL-terminated. */
Table *table_new(TableStyle style, const char *const *headings);
void table_free(Table *table);

/* Append one cell, in row-major order. */
void table_add_cell_printf(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_add_cell(Table *table, const char *text); /* NULL adds an empty cell */

void table_render(const Table *table, GString *out);
void table_print(const Table *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
