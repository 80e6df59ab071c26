/* Reads fields of an API object's JSON for display. Every function accepts a NULL `object`. */
#pragma once

#include "model/object_meta.h"

json_t *status_get_field(const json_t *object, const char *key);
int status_get_int(const json_t *object, const char *key); /* 0 if absent */

/* Returns spec.template.spec.containers. */
json_t *template_get_containers(const json_t *object);

/* Returns the images of those containers, joined by commas. The caller frees the result. */
char *template_format_images(const json_t *object);
