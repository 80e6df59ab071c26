/* Rejects the pod templates that the API server accepts for a Pod but not for a DaemonSet. */
#pragma once

#include "model/error.h"

/* Validates spec.template; the field path in `err` is relative to `spec`. Call it only for the spec of an EDS or a
 * DaemonSet: a stored revision must stay usable. */
bool template_validate(const json_t *spec, GError **err);
