#include "kube/manifest/parsers.h"

#include "kube/manifest/yaml_scalar.h"
#include "model/json_fields.h"

#include <string.h>
#include <yaml.h>

typedef struct {
    InputStream *stream;
    ValueBuilder *builder;
    const yaml_parser_t *parser;
    int first_line;
    int input_line; /* line number of the input last passed to libyaml */
    GError **err;
    bool read_failed; /* read_input_line has set `err` */
} YamlReader;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

/* libyaml takes quadratic time in the number of %TAG directives. */
static bool check_directives(const YamlReader *reader)
{
    enum { MAX_DIRECTIVES = 100 };
    return reader->parser->tag_directives.top - reader->parser->tag_directives.start <= MAX_DIRECTIVES ||
           value_builder_set_error(reader->builder, reader->stream->line, reader->err, "more than %d %%TAG directives",
                                   MAX_DIRECTIVES);
}

/* Passes libyaml one line per call, because it reports no line number for an encoding error. */
static int read_input_line(void *data, unsigned char *buffer, size_t size, size_t *read_size)
{
    YamlReader *reader = data;
    InputStream *stream = reader->stream;
    reader->read_failed = !check_directives(reader) || !input_stream_fill_buffer(stream, size, reader->err);
    if (reader->read_failed)
        return false;
    /* Concatenated files can have a byte order mark at the start of any line. */
    if (stream->line != reader->input_line && strncmp(input_stream_get_data(stream), "\xef\xbb\xbf", 3) == 0)
        input_stream_consume(stream, 3);
    size = MIN(size, input_stream_get_size(stream));
    const unsigned char *end = memccpy(buffer, input_stream_get_data(stream), '\n', size);
    *read_size = end ? (size_t)(end - buffer) : size;
    reader->input_line = stream->line;
    input_stream_consume(stream, *read_size);
    return true;
}

static int get_mark_line(const YamlReader *reader, yaml_mark_t mark)
{
    return reader->first_line + (int)mark.line;
}

static bool set_syntax_error(const YamlReader *reader)
{
    const yaml_parser_t *parser = reader->parser;
    if (reader->read_failed)
        return false;
    if (parser->error == YAML_READER_ERROR)
        return error_set(reader->err, "%s:%d: %s; save the file as UTF-8", reader->stream->name, reader->input_line,
                         parser->problem);
    int line = get_mark_line(reader, parser->problem_mark);
    if (!parser->context)
        return value_builder_set_error(reader->builder, line, reader->err, "%s", parser->problem);
    bool at_tab = parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t';
    return value_builder_set_error(reader->builder, line, reader->err, "%s %s from line %d%s", parser->problem,
                                   parser->context, get_mark_line(reader, parser->context_mark),
                                   at_tab ? "; indent with spaces, not tabs" : "");
}

/* Returns whether the scalar's type is resolved from its text. */
static bool is_plain_scalar(const yaml_event_t *event)
{
    const char *tag = (const char *)event->data.scalar.tag;
    if (tag)
        return g_strv_contains(NAMES(YAML_NULL_TAG, YAML_BOOL_TAG, YAML_INT_TAG, YAML_FLOAT_TAG), tag);
    return event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool add_scalar(const YamlReader *reader, const yaml_event_t *event, int line)
{
    ValueBuilder *builder = reader->builder;
    const char *text = (const char *)event->data.scalar.value;
    EventOrigin origin = {line, (const char *)event->data.scalar.anchor};
    if (value_builder_is_skipping(builder) && !origin.anchor) {
        if (value_builder_expects_key(builder))
            return value_builder_add_key(builder, text, event->data.scalar.length, line, reader->err);
        value_builder_skip_value(builder);
        return true;
    }
    if (!is_plain_scalar(event))
        return value_builder_add_scalar(builder, json_stringn_nocheck(text, event->data.scalar.length), origin,
                                        reader->err);
    if (value_builder_expects_key(builder) && g_str_equal(text, "<<")) {
        value_builder_add_merge_key(builder);
        return true;
    }
    json_t *value = yaml_scalar_parse_plain(text);
    if (!value)
        return value_builder_set_error(builder, line, reader->err, "%s is not a number that JSON can represent", text);
    return value_builder_add_scalar(builder, value, origin, reader->err);
}

static bool add_event(const YamlReader *reader, const yaml_event_t *event)
{
    ValueBuilder *builder = reader->builder;
    int line = get_mark_line(reader, event->start_mark);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(reader, event, line);
    case YAML_ALIAS_EVENT:
        return value_builder_add_alias(builder, (EventOrigin){line, (const char *)event->data.alias.anchor},
                                       reader->err);
    case YAML_MAPPING_START_EVENT:
        return value_builder_begin_container(
            builder, JSON_OBJECT, (EventOrigin){line, (const char *)event->data.mapping_start.anchor}, reader->err);
    case YAML_SEQUENCE_START_EVENT:
        return value_builder_begin_container(
            builder, JSON_ARRAY, (EventOrigin){line, (const char *)event->data.sequence_start.anchor}, reader->err);
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
        return value_builder_end_container(builder, reader->err);
    default:
        return true;
    }
}

bool parse_yaml(InputStream *stream, ValueBuilder *builder, GError **err)
{
    g_auto(yaml_parser_t) parser = {0};
    YamlReader reader = {
        .stream = stream, .builder = builder, .parser = &parser, .first_line = stream->line, .err = err};
    yaml_parser_initialize(&parser);
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input(&parser, read_input_line, &reader);
    for (;;) {
        g_auto(yaml_event_t) event = {0};
        stream->pending_size = 0;
        if (!yaml_parser_parse(&parser, &event))
            return set_syntax_error(&reader);
        if (event.type == YAML_STREAM_END_EVENT)
            return true;
        if (!add_event(&reader, &event))
            return false;
    }
}
