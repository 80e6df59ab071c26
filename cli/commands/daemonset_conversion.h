/* Converts a DaemonSet to the ExtendedDaemonSet with the closest equivalent behavior. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Returns a new EDS, or NULL if `daemonset` is invalid. */
json_t *daemonset_convert_to_eds(const json_t *daemonset, GError **err);

/* Fails if the controller would reject `eds`. */
bool eds_validate(const json_t *eds, GError **err);
