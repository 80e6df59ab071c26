/* Macros for wire-format test data. Protobuf is written in octal escapes, as tag, length and value. */
#pragma once

#include "kube/codec/wire.h"

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

/* The magic number and the type metadata that precede an object. */
#define ENVELOPE "k8s\0\012\004\012\002v1"
