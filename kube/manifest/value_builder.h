/* Builds JSON values from parser events, and enforces limits on nesting, size and alias expansion. Emits each item of a
 * List as soon as it is complete, and does not build skipped fields. */
#pragma once

#include "kube/manifest/line_map.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct ValueBuilder ValueBuilder;

/* All pointers are borrowed. */
typedef struct {
    json_t *value;
    int line;
    const FieldLine *fields;
    size_t field_count;
    const GError *duplicate_key_error; /* set if kubectl would silently drop one value of a duplicate key */
} ParsedValue;

typedef struct {
    bool (*on_document)(void *data, const ParsedValue *document, GError **err);
    /* Receives each item of a List; `on_document` then receives the List without items. `list` has the fields parsed so
     * far. If NULL, Lists keep their items. */
    bool (*on_item)(void *data, const json_t *list, const ParsedValue *item, GError **err);
    void *data;
    const char *const *skipped_fields; /* see ManifestVisitor */
} ValueHandler;

/* The line number of a parser event, and its YAML anchor or alias name, if any. */
typedef struct {
    int line;
    const char *anchor;
} EventOrigin;

/* `file` and `handler` must outlive the builder. */
ValueBuilder *value_builder_new(const char *file, const ValueHandler *handler);
void value_builder_free(ValueBuilder *builder);

bool value_builder_is_at_top_level(const ValueBuilder *builder);
bool value_builder_expects_key(const ValueBuilder *builder);

/* Returns whether the next value is discarded. */
bool value_builder_is_skipping(const ValueBuilder *builder);

bool value_builder_begin_container(ValueBuilder *builder, json_type type, EventOrigin origin, GError **err);
bool value_builder_end_container(ValueBuilder *builder, GError **err);
bool value_builder_add_key(ValueBuilder *builder, const char *text, size_t length, int line, GError **err);

/* Adds the YAML merge key "<<". The next value is a mapping, or a list of mappings, that supplies defaults. */
void value_builder_add_merge_key(ValueBuilder *builder);

/* Takes ownership of `value`. If a key is expected, the text of `value` becomes the key. */
bool value_builder_add_scalar(ValueBuilder *builder, json_t *value, EventOrigin origin, GError **err);

/* Replaces value_builder_add_scalar when value_builder_is_skipping returns true. */
void value_builder_skip_value(ValueBuilder *builder);

bool value_builder_add_alias(ValueBuilder *builder, EventOrigin origin, GError **err);

/* Sets `err` to "file:line: field: message" for the current field. Returns false. */
bool value_builder_set_error(const ValueBuilder *builder, int line, GError **err, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ValueBuilder, value_builder_free)
