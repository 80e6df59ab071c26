#include "kube/manifest/input_stream.h"

#include "model/error.h"

#include <errno.h>
#include <string.h>

enum { CHUNK_UNITS = 32 * 1024, MAX_VALUE_MIB = 16 };

static bool check_file_error(const InputStream *stream, GError **err)
{
    return (stream->file && !ferror(stream->file)) || error_set(err, "%s: %s", stream->name, g_strerror(errno));
}

static size_t read_code_units(const InputStream *stream, gunichar2 *units, size_t count)
{
    count = fread(units, sizeof *units, count, stream->file);
    for (size_t i = 0; i < count && stream->utf16_byte_order != G_BYTE_ORDER; i++)
        units[i] = GUINT16_SWAP_LE_BE(units[i]);
    return count;
}

static bool read_utf16(InputStream *stream, GError **err)
{
    gunichar2 units[CHUNK_UNITS + 1];
    size_t count = read_code_units(stream, units, CHUNK_UNITS);
    if (count > 0 && (units[count - 1] & 0xfc00) == 0xd800) /* do not split a surrogate pair */
        count += read_code_units(stream, units + count, 1);
    long converted_count = 0;
    g_autofree char *text = g_utf16_to_utf8(units, (long)count, &converted_count, NULL, NULL);
    if (!text || (size_t)converted_count != count)
        return error_set(err, "%s: invalid UTF-16 text after a UTF-16 byte order mark", stream->name);
    g_string_append(stream->buffer, text);
    return true;
}

static void read_bytes(InputStream *stream, size_t count)
{
    size_t length = stream->buffer->len;
    g_string_set_size(stream->buffer, length + count);
    g_string_truncate(stream->buffer, length + fread(stream->buffer->str + length, 1, count, stream->file));
}

bool input_stream_init(InputStream *stream, const char *path, GError **err)
{
    bool is_stdin = g_str_equal(path, "-");
    *stream = (InputStream){.name = is_stdin ? "<stdin>" : path, .buffer = g_string_new(NULL), .line = 1};
    stream->file = is_stdin ? stdin : fopen(path, "rbe");
    if (!check_file_error(stream, err))
        return false;
    read_bytes(stream, 2);
    if (g_str_equal(input_stream_get_data(stream), "\xff\xfe"))
        stream->utf16_byte_order = G_LITTLE_ENDIAN;
    else if (g_str_equal(input_stream_get_data(stream), "\xfe\xff"))
        stream->utf16_byte_order = G_BIG_ENDIAN;
    else
        read_bytes(stream, 1);
    if (stream->utf16_byte_order || g_str_equal(input_stream_get_data(stream), "\xef\xbb\xbf"))
        g_string_truncate(stream->buffer, 0);
    return check_file_error(stream, err);
}

void input_stream_clear(InputStream *stream)
{
    if (stream->file && stream->file != stdin)
        (void)fclose(stream->file);
    g_string_free(stream->buffer, true);
}

bool input_stream_fill_buffer(InputStream *stream, size_t min_size, GError **err)
{
    if (stream->pending_size > (size_t)MAX_VALUE_MIB << 20)
        return error_set(err, "%s:%d: a value exceeds the size limit of %d MiB", stream->name, stream->line,
                         MAX_VALUE_MIB);
    while (input_stream_get_size(stream) < min_size && !feof(stream->file)) {
        g_string_erase(stream->buffer, 0, (gssize)stream->offset);
        stream->offset = 0;
        if (!stream->utf16_byte_order)
            read_bytes(stream, CHUNK_UNITS * sizeof(gunichar2));
        else if (!read_utf16(stream, err))
            return false;
        if (!check_file_error(stream, err))
            return false;
    }
    return true;
}

void input_stream_consume(InputStream *stream, size_t length)
{
    const char *cursor = input_stream_get_data(stream);
    const char *end = cursor + length;
    for (; (cursor = memchr(cursor, '\n', (size_t)(end - cursor))); cursor++)
        stream->line++;
    stream->offset += length;
    stream->pending_size += length;
}
