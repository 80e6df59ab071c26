/* Decodes Nodes and Pods, from either wire format, into compact records. Each function returns NULL on error. */
#pragma once

#include "model/node.h"
#include "model/pod.h"

#include <jansson.h>

/* An error includes the field path. */
Node *node_from_json(const json_t *object, GError **err);
Pod *pod_from_json(const json_t *object, GError **err);

/* `bytes` is the message without its envelope. */
Node *node_from_protobuf(const char *bytes, size_t size, GError **err);
Pod *pod_from_protobuf(const char *bytes, size_t size, GError **err);
