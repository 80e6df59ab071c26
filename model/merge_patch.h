/* Copy-on-write edits of shared JSON objects, and the JSON merge patch (RFC 7386) between two objects. */
#pragma once

#include <jansson.h>

/* Sets the field at `path`, a NULL-terminated list of keys, in `*object`. Takes ownership of `value`; NULL removes the
 * field. Each shared object along `path` is copied first, so `*object` may be replaced. It is unchanged, and stays the
 * same pointer, if the field already equals `value`. */
void merge_patch_set_field(json_t **object, const char *const *path, json_t *value);

/* Returns a new merge patch that turns the object `from` into the object `to`. */
json_t *merge_patch_create(json_t *from, json_t *to);
