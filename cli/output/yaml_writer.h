/* Serializes JSON values as YAML with libyaml's emitter. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Appends one YAML document, without "---", that both YAML 1.1 and YAML 1.2 parsers decode as `value`. */
void yaml_writer_append(GString *out, const json_t *value);
