/* The resources that the scheduler reserves for a pod. A resource list is a JSON object that maps each resource name to
 * an integer in milli-units. Each function that returns one returns a new reference. */
#pragma once

#include <jansson.h>

/* Converts an object of quantities, which may be NULL. A malformed or negative quantity counts as 0. */
json_t *resource_list_parse(const json_t *quantities);

/* Adds `addend` to `sum`. Saturates instead of overflowing. */
void resource_list_add(json_t *sum, const json_t *addend);

json_int_t resource_list_get(const json_t *list, const char *name); /* 0 if absent */

/* Formats `milli_value` of the resource `name` as a quantity: "500m", "2Gi". The caller frees the result. */
char *resource_format_quantity(const char *name, json_int_t milli_value);

/* Returns the effective requests of `pod_spec`, including its init containers, sidecars, pod-level resources and
 * overhead, and 1 of the resource "pods". `overrides`, which may be NULL, maps the names of regular containers to
 * resources that replace theirs. */
json_t *pod_requests_compute(const json_t *pod_spec, const json_t *overrides);
