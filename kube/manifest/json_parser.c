#include "kube/manifest/parsers.h"

#include "kube/manifest/yaml_scalar.h"

#include <string.h>
#include <yajl/yajl_parse.h>

/* A YAML document can also start with a bracket, so input counts as JSON only if this many bytes parse as JSON. */
enum { PROBE_BYTES = 64 * 1024 };

typedef struct {
    InputStream *stream;
    ValueBuilder *builder;
    yajl_handle parser;
    size_t consumed_size; /* bytes consumed from the chunk that yajl is parsing */
    GError **err;
    bool complete;
} JsonReader;

/* Advances the stream to yajl's position, and returns the line number there. */
static int advance_stream(JsonReader *reader)
{
    size_t parsed_size = yajl_get_bytes_consumed(reader->parser);
    input_stream_consume(reader->stream, parsed_size - reader->consumed_size);
    reader->consumed_size = parsed_size;
    return reader->stream->line;
}

static EventOrigin begin_event(JsonReader *reader)
{
    int line = advance_stream(reader);
    reader->stream->pending_size = 0;
    return (EventOrigin){.line = line};
}

static bool try_skip_value(JsonReader *reader)
{
    if (!value_builder_is_skipping(reader->builder))
        return false;
    begin_event(reader);
    value_builder_skip_value(reader->builder);
    return true;
}

static int add_scalar(JsonReader *reader, json_t *value)
{
    EventOrigin origin = begin_event(reader);
    if (!value)
        return value_builder_set_error(reader->builder, origin.line, reader->err, "not valid UTF-8 text");
    return value_builder_add_scalar(reader->builder, value, origin, reader->err);
}

static int on_null(void *data)
{
    return try_skip_value(data) || add_scalar(data, json_null());
}

static int on_boolean(void *data, int value)
{
    return try_skip_value(data) || add_scalar(data, json_boolean(value));
}

static int on_number(void *data, const char *text, size_t length)
{
    if (try_skip_value(data))
        return true;
    g_autofree char *number = g_strndup(text, length);
    return add_scalar(data, yaml_scalar_parse_plain(number));
}

static int on_string(void *data, const unsigned char *text, size_t length)
{
    return try_skip_value(data) || add_scalar(data, json_stringn((const char *)text, length));
}

static int on_key(void *data, const unsigned char *text, size_t length)
{
    JsonReader *reader = data;
    return value_builder_add_key(reader->builder, (const char *)text, length, begin_event(reader).line, reader->err);
}

static int on_object_start(void *data)
{
    JsonReader *reader = data;
    return value_builder_begin_container(reader->builder, JSON_OBJECT, begin_event(reader), reader->err);
}

static int on_array_start(void *data)
{
    JsonReader *reader = data;
    return value_builder_begin_container(reader->builder, JSON_ARRAY, begin_event(reader), reader->err);
}

/* Stops yajl after one top-level value, because the remaining input may be YAML. */
static int on_container_end(void *data)
{
    JsonReader *reader = data;
    if (!value_builder_end_container(reader->builder, reader->err))
        return false;
    reader->complete = value_builder_is_at_top_level(reader->builder);
    return !reader->complete;
}

static const yajl_callbacks CALLBACKS = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object_start,
    .yajl_map_key = on_key,
    .yajl_end_map = on_container_end,
    .yajl_start_array = on_array_start,
    .yajl_end_array = on_container_end,
};

static bool set_syntax_error(const JsonReader *reader)
{
    unsigned char *message = yajl_get_error(reader->parser, false, NULL, 0);
    value_builder_set_error(reader->builder, reader->stream->line, reader->err, "JSON %s", g_strchomp((char *)message));
    yajl_free_error(reader->parser, message);
    return false;
}

static bool feed_parser(JsonReader *reader)
{
    InputStream *stream = reader->stream;
    yajl_status status = yajl_status_ok;
    while (status == yajl_status_ok) {
        /* yajl rescans an incomplete string with every chunk, so the chunk size grows with the string. */
        if (!input_stream_fill_buffer(stream, stream->pending_size + 1, reader->err))
            return false;
        if (input_stream_get_size(stream) == 0)
            return value_builder_set_error(reader->builder, stream->line, reader->err,
                                           "unexpected end of file in a JSON value");
        reader->consumed_size = 0;
        status = yajl_parse(reader->parser, (const unsigned char *)input_stream_get_data(stream),
                            input_stream_get_size(stream));
        advance_stream(reader);
    }
    return status == yajl_status_error ? set_syntax_error(reader) : reader->complete;
}

static bool parse_value(InputStream *stream, ValueBuilder *builder, GError **err)
{
    JsonReader reader = {.stream = stream, .builder = builder, .err = err};
    reader.parser = yajl_alloc(&CALLBACKS, NULL, &reader);
    yajl_config(reader.parser, yajl_dont_validate_strings, true); /* jansson validates the stored strings */
    bool parsed = feed_parser(&reader);
    yajl_free(reader.parser);
    return parsed;
}

static bool starts_as_json(const char *text, size_t length)
{
    if (*text != '{' && *text != '[')
        return false;
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    yajl_config(parser, yajl_allow_trailing_garbage, true);
    yajl_status status = yajl_parse(parser, (const unsigned char *)text, length);
    yajl_free(parser);
    return status == yajl_status_ok;
}

bool parse_json_prefix(InputStream *stream, ValueBuilder *builder, GError **err)
{
    while (input_stream_fill_buffer(stream, PROBE_BYTES, err)) {
        size_t whitespace_length = strspn(input_stream_get_data(stream), " \t\r\n");
        if (!starts_as_json(input_stream_get_data(stream) + whitespace_length,
                            input_stream_get_size(stream) - whitespace_length)) {
            if (whitespace_length == input_stream_get_size(stream))
                input_stream_consume(stream, whitespace_length); /* libyaml rejects a trailing tab */
            return true;
        }
        if (!parse_value(stream, builder, err))
            return false;
    }
    return false;
}
