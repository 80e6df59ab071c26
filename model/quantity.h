/* Kubernetes resource quantities ("500m", "1.5Gi", "1e3"), compared by value. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* In units of 1e-9, rounded up as the API server does. The magnitude saturates at 1e36 of these units. */
typedef __int128 Quantity;

bool quantity_parse(const char *text, Quantity *out, GError **err);

/* Accepts a JSON string or number. */
bool quantity_from_json(const json_t *value, Quantity *out, GError **err);

/* Both round away from zero, and clamp to the range of int64_t. */
int64_t quantity_to_units(Quantity quantity);
int64_t quantity_to_milli(Quantity quantity);

/* Returns the string that Kubernetes serializes for `value`, a JSON string or number: "0.5" becomes "500m", and "+1" is
 * unchanged. Returns NULL if `value` is malformed. The caller frees the result. */
char *quantity_canonicalize(const json_t *value, GError **err);
