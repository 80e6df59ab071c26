/* Typed accessors for the fields of a JSON object. If the field is absent or null, or `object` is NULL, `*out` is
 * unchanged and keeps the caller's default. An error's path is `key`. Strings and values are borrowed from `object`. */
#pragma once

#include "model/error.h"
#include "model/int_or_percent.h"
#include "model/labels.h"
#include "model/time.h"

#include <jansson.h>

/* Returns the field's value, or NULL if it is absent or null. */
json_t *field_get(const json_t *object, const char *key);

/* Returns true if `value` is NULL, null, "", [] or {}. */
bool value_is_empty(const json_t *value);

/* Returns a NULL-terminated array of the keys, sorted bytewise. The caller frees the array, but not the keys. */
const char **field_get_sorted_keys(const json_t *object);

/* Returns NULL unless the field is a string. Reports no error: for objects that the API server has validated. */
const char *field_get_string(const json_t *object, const char *key);

bool field_read_object(const json_t *object, const char *key, json_t **out, GError **err);
bool field_read_array(const json_t *object, const char *key, json_t **out, GError **err);
bool field_read_strings(const json_t *object, const char *key, json_t **out, GError **err); /* a list of strings */
bool field_read_string(const json_t *object, const char *key, const char **out, GError **err);
bool field_read_bool(const json_t *object, const char *key, bool *out, GError **err);
bool field_read_int(const json_t *object, const char *key, int min, int *out, GError **err);
bool field_read_int_or_percent(const json_t *object, const char *key, IntOrPercent *out, GError **err);
bool field_read_duration(const json_t *object, const char *key, Duration *out, GError **err); /* non-negative */
bool field_read_labels(const json_t *object, const char *key, Labels *out, GError **err);     /* adds to *out */

/* Sets `*out` to the index of the field's value in `names`, a NULL-terminated array. */
bool field_read_enum(const json_t *object, const char *key, const char *const *names, int *out, GError **err);

/* Fails unless `object` is NULL or an object whose keys are all in `names`, so that a misspelled key is never
 * ignored. */
bool field_validate_keys(const json_t *object, const char *const *names, GError **err);

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
