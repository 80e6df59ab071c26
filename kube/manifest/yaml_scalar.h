/* Resolves the type of a YAML scalar as kubectl does. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Parses an unquoted scalar by the YAML 1.1 rules: `no` is false, `010` is 8, `1e3` is 1000, and a date is a string.
 * Also parses any JSON number. Returns NULL for infinity and NaN, which JSON cannot represent. */
json_t *yaml_scalar_parse_plain(const char *text);
