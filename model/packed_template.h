/* A cached ERS holds spec.template as one JSON string, because a parsed value can use 80 times the memory of its text.
 * The API server never returns a string in that field. */
#pragma once

#include <jansson.h>

/* Replaces the template in `spec` with its text. Accepts NULL, and a spec without a template. */
void spec_pack_template(json_t *spec);

/* Returns a new reference to `spec` with a parsed template. Accepts NULL, and a spec that is not packed. */
json_t *spec_unpack_template(const json_t *spec);

/* Returns a deep copy of the template in `spec`, packed or not. Returns NULL if there is none. */
json_t *spec_copy_template(const json_t *spec);
