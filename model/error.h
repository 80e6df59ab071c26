/* Errors that accumulate a field path as they propagate: "spec.strategy.canary.steps[1].replicas: expected…". Every
 * function returns false, and accepts a NULL `err`. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define EDS_ERROR g_quark_from_static_string("eds")

typedef enum {
    EDS_ERROR_GENERIC,
    EDS_ERROR_FIELD, /* the message starts with a path, which ends at the first ": " */
} EdsError;

bool error_set(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets the error "expected <expected>, got <value>", with `value` truncated. `value` must not be a credential. */
bool error_set_invalid_value(GError **err, const char *expected, const json_t *value);

/* Prepends one segment to the field path: "canary", "steps[%zu]" or "[%zu]". */
bool error_prepend_path(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Equivalent to error_set followed by error_prepend_path with `key`. */
bool error_set_field(GError **err, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
