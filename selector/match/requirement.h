/* Label requirements (a key, an operator and values), from which label selectors, node affinity and nodeProfile are
 * built. */
#pragma once

#include "model/json_fields.h"

typedef enum { OP_IN, OP_NOT_IN, OP_EXISTS, OP_DOES_NOT_EXIST, OP_GT, OP_LT } Operator;

/* A value of the wrong JSON type is an error in both modes. */
typedef enum {
    PARSE_STRICT,  /* for EDS fields: an unknown field or a malformed term is an error */
    PARSE_LENIENT, /* for a pod template, which may have newer fields; a malformed node term matches no node */
} ParseMode;

/* Determines which keys and operators are valid. */
typedef enum { REQUIREMENT_LABEL_SELECTOR, REQUIREMENT_NODE_LABEL, REQUIREMENT_NODE_FIELD } RequirementKind;

/* A conjunction of requirements. Free it with g_array_unref(). */
typedef GArray Requirements;

Requirements *requirements_new(void);

/* `values` is NULL-terminated. Does not validate its arguments. */
void requirements_add(Requirements *requirements, const char *key, Operator op, const char *const *values);

/* Appends the {key, operator, values} entries of the array object[field]. */
bool requirements_read(Requirements *requirements, const json_t *object, const char *field, RequirementKind kind,
                       ParseMode mode, GError **err);

/* Returns the requirements of the label selector `selector`, or NULL if it is malformed. */
Requirements *requirements_parse_selector(const json_t *selector, ParseMode mode, GError **err);

bool requirements_match(const Requirements *requirements, const Labels *labels);

/* Returns true if an empty set of labels does not satisfy `requirements`. */
bool requirements_require_label(const Requirements *requirements);

/* Formats in the syntax of kubectl's --selector. If `labels` is not NULL, formats only the first requirement that
 * `labels` does not satisfy. The caller frees the result. */
char *requirements_format(const Requirements *requirements, const Labels *labels);

/* Fails if `object` is neither NULL nor an object, or, with PARSE_STRICT, if it has a key not in `known_fields`. */
bool validate_object_fields(ParseMode mode, const json_t *object, const char *const *known_fields, GError **err);

typedef bool StringValidator(const char *text, GError **err);
StringValidator validate_label_key, validate_label_value, validate_namespace;

/* Returns a copy of the string array object[field], an empty array if the field is absent, or NULL on error. Checks
 * each string with `validate` unless that is NULL. The caller frees the result. */
GStrv read_string_array(const json_t *object, const char *field, StringValidator *validate, GError **err);

/* Parses all of `text` as a decimal integer. Returns false if `text` is NULL or malformed. */
bool parse_int64(const char *text, int64_t *out);
