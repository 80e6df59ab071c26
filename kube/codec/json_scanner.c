#include "kube/codec/json_scanner.h"

/* Returns the number of brackets that enclose `c`. A bracket does not enclose itself. */
static int scan_character(JsonScanner *scanner, char c)
{
    if (scanner->after_backslash)
        scanner->after_backslash = false;
    else if (c == '"')
        scanner->in_string = !scanner->in_string;
    else if (scanner->in_string)
        scanner->after_backslash = c == '\\';
    else if (c == '{' || c == '[')
        return scanner->depth++;
    else if (c == '}' || c == ']')
        scanner->depth--;
    return scanner->depth;
}

WireResult json_scanner_read_nested(JsonScanner *scanner, int depth, Bytes *input, GString *outer_text, Bytes *value)
{
    while (scanner->depth <= depth && input->size > 0) {
        if (scan_character(scanner, *input->data) < 0 || outer_text->len > WIRE_MAX_SIZE)
            return WIRE_MALFORMED;
        if (scanner->depth <= depth)
            g_string_append_c(outer_text, *bytes_consume(input, 1).data);
        else
            scanner->scanned_size = 1;
    }
    while (scanner->scanned_size < input->size) {
        if (scanner->scanned_size == WIRE_MAX_SIZE)
            return WIRE_MALFORMED;
        scan_character(scanner, input->data[scanner->scanned_size++]);
        if (scanner->depth == depth) {
            *value = bytes_consume(input, scanner->scanned_size);
            scanner->scanned_size = 0;
            g_string_append_c(outer_text, '0');
            return WIRE_FOUND;
        }
    }
    return WIRE_INCOMPLETE;
}

void json_scanner_prune_to_depth(Bytes json, int depth, GString *out)
{
    JsonScanner scanner = {0};
    for (size_t i = 0; i < json.size; i++)
        if (scan_character(&scanner, json.data[i]) <= depth)
            g_string_append_c(out, json.data[i]);
}

GArray *json_scanner_split_children(Bytes json)
{
    GArray *children = g_array_new(false, false, sizeof(Bytes));
    JsonScanner scanner = {0};
    g_autoptr(GString) outer_text = g_string_new(NULL);
    for (Bytes child; json_scanner_read_nested(&scanner, 1, &json, outer_text, &child) == WIRE_FOUND;)
        g_array_append_val(children, child);
    return children;
}

size_t json_scanner_count_values(Bytes json)
{
    JsonScanner scanner = {0};
    size_t count = 1;
    for (const char *c = json.data; c < json.data + json.size; c++) {
        scan_character(&scanner, *c);
        count += !scanner.in_string && (*c == ',' || *c == '{' || *c == '[');
    }
    return count;
}
