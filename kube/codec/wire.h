/* The API server's two wire formats, protobuf and JSON, and the types that every decoder shares. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define MEDIA_JSON "application/json"
#define MEDIA_PROTOBUF "application/vnd.kubernetes.protobuf"

/* Maximum size in bytes of one object, frame or response. The server accepts 3 MiB per request, and JSON escaping can
 * multiply that by six. Lists are decoded item by item, so the limit does not apply to a page. */
enum { WIRE_MAX_SIZE = 32 << 20 };
#define WIRE_MAX_SIZE_TEXT "32 MiB"

typedef enum { WIRE_JSON, WIRE_PROTOBUF } WireFormat;

typedef struct {
    const char *data;
    size_t size;
} Bytes;

typedef struct {
    WireFormat format;
    Bytes bytes; /* without the protobuf envelope */
} WireObject;

typedef enum {
    WIRE_FOUND,
    WIRE_INCOMPLETE,
    WIRE_MALFORMED, /* invalid, or larger than WIRE_MAX_SIZE */
} WireResult;

/* Removes the first `size` bytes from `input` and returns them. */
static inline Bytes bytes_consume(Bytes *input, size_t size)
{
    Bytes prefix = {input->data, size};
    *input = (Bytes){input->data + size, input->size - size};
    return prefix;
}

WireFormat wire_get_format(const char *content_type);

/* Returns NULL and sets `err` unless `bytes` is a JSON object. */
json_t *wire_parse_json_object(Bytes bytes, GError **err);
