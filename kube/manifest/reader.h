/* Reads YAML and JSON files with kubectl's semantics. The path "-" means standard input.
 * Errors have the format "file:line: field: message". */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* A parsed document with the line numbers of its fields. Reference-counted. */
typedef struct Manifest Manifest;

Manifest *manifest_ref(Manifest *manifest);
void manifest_unref(Manifest *manifest); /* accepts NULL */

/* Returns a borrowed value. YAML aliases share values, so make a deep copy before modifying it. */
json_t *manifest_get_value(const Manifest *manifest);

/* Prefixes "file:line: " to an error whose field path (model/error.h) is relative to the manifest's value. The line is
 * that of the field, or of its nearest existing ancestor. Returns false. */
bool manifest_add_error_location(const Manifest *manifest, GError **err);

/* Reads a configuration file that contains one mapping. An empty file yields an empty mapping. */
Manifest *manifest_read_file(const char *path, GError **err);

typedef struct {
    /* `manifest` is borrowed, and its value is a mapping with a `kind`. Returning false stops the iteration, and the
     * manifest's location is added to the error. */
    bool (*visit)(void *data, Manifest *manifest, GError **err);
    void *data;
    /* NULL-terminated paths of second-level fields to omit, such as "status.images". Optional. */
    const char *const *skipped_fields;
    /* Returns whether to visit `object`. Duplicate keys in a filtered-out object are ignored. Optional. */
    bool (*filter)(const json_t *object);
} ManifestVisitor;

/* Visits each API object in the file: every document, with each List replaced by its items. Only one object is in
 * memory at a time. */
bool manifest_for_each_object(const char *path, const ManifestVisitor *visitor, GError **err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_unref)
