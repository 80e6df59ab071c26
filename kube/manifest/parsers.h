/* The JSON and YAML parsers, which emit events to a ValueBuilder. libyaml can parse most JSON, but is several times
 * slower than yajl. */
#pragma once

#include "kube/manifest/input_stream.h"
#include "kube/manifest/value_builder.h"

/* Parses the JSON values at the start of `stream`, if any, and leaves the remainder unconsumed. */
bool parse_json_prefix(InputStream *stream, ValueBuilder *builder, GError **err);

/* Parses to the end of `stream`. */
bool parse_yaml(InputStream *stream, ValueBuilder *builder, GError **err);
