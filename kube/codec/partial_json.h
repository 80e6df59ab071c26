/* Parses a JSON object for an informer, omitting the fields that cannot be parsed. Private to kube/. */
#pragma once

#include "kube/codec/wire.h"

/* A parsed value can use 80 times the memory of its text, and every EDS retains its template. */
enum { MAX_JSON_VALUES = 100000 };

/* Omits each field of spec, status or metadata that has more than `max_values` values or that jansson rejects, and
 * records the error in the spec (see spec_get_decode_error). An update that makes an object unparsable is therefore
 * still delivered, and the error can be reported in its status. */
json_t *partial_json_parse_object(Bytes bytes, size_t max_values, GError **err);
