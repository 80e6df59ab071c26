/* Decodes the messages of api.proto, from protobuf or JSON, into an arena. Private to kube/. */
#pragma once

#include "kube/api.pb-c.h"
#include "kube/codec/arena.h"
#include "kube/codec/wire.h"

/* Returns NULL if `bytes` is malformed. */
void *message_from_protobuf(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes bytes);

/* The message borrows strings from `object`. A null field counts as absent. An error includes the field path. */
void *message_from_json(Arena *arena, const ProtobufCMessageDescriptor *type, const json_t *object, GError **err);
