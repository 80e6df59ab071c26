/* Accessors for the metadata and conditions of an API object's JSON. Results are borrowed, and are NULL or 0 if the
 * field is absent. */
#pragma once

#include "model/json_fields.h"

const char *object_get_name(const json_t *object);
const char *object_get_namespace(const json_t *object);
const char *object_get_uid(const json_t *object);
uint64_t object_get_resource_version(const json_t *object); /* comparable only within one resource type */
json_int_t object_get_generation(const json_t *object);
Time object_get_creation_time(const json_t *object);
bool object_is_deleting(const json_t *object);
const char *object_get_label(const json_t *object, const char *key);
const char *object_get_annotation(const json_t *object, const char *key);

/* If an informer cannot decode part of an object, it stores "<path>: <reason>" under this key of the spec. Such a spec
 * is incomplete, and must not be used to build objects. */
#define SPEC_DECODE_ERROR_KEY "unreadable"
static inline const char *spec_get_decode_error(const json_t *spec)
{
    return field_get_string(spec, SPEC_DECODE_ERROR_KEY);
}

bool namespace_name_is_valid(const char *name);

/* Returns true only if the annotation's value is exactly "true". */
bool object_annotation_is_true(const json_t *object, const char *annotation);

/* Returns the UID in the controller owner reference. */
const char *object_get_owner_uid(const json_t *object);

/* Returns a new controller owner reference to `owner`, an object of `kind` in EDS_API_VERSION. */
json_t *object_new_owner_reference(const json_t *owner, const char *kind);

/* Returns the entry of status.conditions with `type`. The condition_* functions accept NULL. */
json_t *object_get_condition(const json_t *object, const char *type);
bool condition_is_true(const json_t *condition);
Time condition_get_transition_time(const json_t *condition);
