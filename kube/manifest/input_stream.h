/* Buffered reading of a file as UTF-8. A byte order mark is removed; a UTF-16 mark enables transcoding. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    const char *name; /* file name for error messages */
    FILE *file;
    int utf16_byte_order; /* G_LITTLE_ENDIAN, G_BIG_ENDIAN, or 0 for UTF-8 */
    GString *buffer;      /* the unconsumed input starts at `offset` */
    size_t offset;
    int line;            /* line number of the next unconsumed byte */
    size_t pending_size; /* bytes consumed since the parser's last event; the parser resets it */
} InputStream;

/* `path` must outlive `stream`. Call input_stream_clear even if this fails. */
bool input_stream_init(InputStream *stream, const char *path, GError **err);
void input_stream_clear(InputStream *stream);

/* Reads until `min_size` unconsumed bytes are buffered or the file ends. Fails if `pending_size` exceeds the size limit
 * for one value. */
bool input_stream_fill_buffer(InputStream *stream, size_t min_size, GError **err);
void input_stream_consume(InputStream *stream, size_t length);

static inline const char *input_stream_get_data(const InputStream *stream)
{
    return stream->buffer->str + stream->offset;
}

static inline size_t input_stream_get_size(const InputStream *stream)
{
    return stream->buffer->len - stream->offset;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InputStream, input_stream_clear)
