/* Splits JSON text by nesting depth without parsing it. Tracks only strings and brackets; jansson validates the rest.
 * Private to kube/. */
#pragma once

#include "kube/codec/wire.h"

/* Zero-initialize before the first call. */
typedef struct {
    size_t scanned_size; /* bytes of the unconsumed input that are already scanned */
    int depth;
    bool in_string, after_backslash;
} JsonScanner;

/* Consumes `input` through the next object or array that is nested in `depth` brackets, and returns it in `value`.
 * Appends the preceding text to `outer_text`, followed by "0" as a placeholder for the value. */
WireResult json_scanner_read_nested(JsonScanner *scanner, int depth, Bytes *input, GString *outer_text, Bytes *value);

/* Appends `json` to `out`, omitting everything nested in more than `depth` brackets. The result may parse even if
 * `json` does not. */
void json_scanner_prune_to_depth(Bytes json, int depth, GString *out);

/* Returns the Bytes of each object or array directly inside `json`, in order. The caller frees the array. */
GArray *json_scanner_split_children(Bytes json);

/* Returns the number of values in `json`. An empty object or array counts as two. */
size_t json_scanner_count_values(Bytes json);
