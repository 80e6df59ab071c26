/* Compact JSON with sorted keys, so that equal values serialize to equal bytes. The caller frees each returned string
 * with g_free. */
#pragma once

#include <glib.h>
#include <jansson.h>

char *canonical_json_format(const json_t *value);
void canonical_json_append(GString *out, const json_t *value);

/* Returns the hexadecimal MD5 of the canonical JSON of `value`. For change detection only, not for security. */
char *canonical_json_hash(const json_t *value);
