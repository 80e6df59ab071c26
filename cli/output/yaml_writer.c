#include "cli/output/yaml_writer.h"

#include <stdbool.h>
#include <string.h>
#include <yaml.h>

/* Strings that must be quoted: a superset of the nulls, booleans, numbers and timestamps of YAML 1.1 and 1.2. libyaml
 * does not resolve types, so it would emit them as plain scalars. */
#define NON_STRING_PATTERN \
    "^(|~|=|<<|null|y|n|yes|no|on|off|true|false|[-+]?\\.(inf|nan)|[-+]?[0-9._][-+0-9a-fxotz_.:, ]*)$"

typedef struct {
    yaml_emitter_t emitter;
    yaml_event_t event;
    GRegex *non_string_regex;
} YamlWriter;

static void emit_event(YamlWriter *writer, int is_initialized)
{
    /* jansson strings are valid UTF-8 and the output is a memory buffer, so only an allocation can fail. */
    if (!is_initialized || !yaml_emitter_emit(&writer->emitter, &writer->event))
        g_error("cannot write YAML");
}

static void write_scalar(YamlWriter *writer, const char *text, size_t length, yaml_scalar_style_t style)
{
    emit_event(writer, yaml_scalar_event_initialize(&writer->event, NULL, NULL, (const yaml_char_t *)text, (int)length,
                                                    true, true, style));
}

static void write_string(YamlWriter *writer, const char *text, size_t length)
{
    yaml_scalar_style_t style = YAML_ANY_SCALAR_STYLE;
    if (strchr(text, '\n'))
        style = YAML_LITERAL_SCALAR_STYLE;
    else if (g_regex_match(writer->non_string_regex, text, 0, NULL))
        style = YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    write_scalar(writer, text, length, style);
}

/* Writes a number, a boolean or null. Uses 15 significant digits if they round-trip, because 17 would print 0.1 as
 * 0.10000000000000001. */
static void write_literal(YamlWriter *writer, const json_t *value)
{
    char text[64] = {0};
    json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    if (json_is_real(value) && g_ascii_strtod(text, NULL) != json_real_value(value))
        g_ascii_formatd(text, sizeof text, "%.16e", json_real_value(value));
    write_scalar(writer, text, strlen(text), YAML_PLAIN_SCALAR_STYLE);
}

static void write_value(YamlWriter *writer, json_t *value)
{
    json_t *child;
    if (json_is_object(value)) {
        const char *key;
        emit_event(writer,
                   yaml_mapping_start_event_initialize(&writer->event, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE));
        json_object_foreach (value, key, child) {
            write_string(writer, key, strlen(key));
            write_value(writer, child);
        }
        emit_event(writer, yaml_mapping_end_event_initialize(&writer->event));
    } else if (json_is_array(value)) {
        size_t i;
        emit_event(writer,
                   yaml_sequence_start_event_initialize(&writer->event, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE));
        json_array_foreach (value, i, child)
            write_value(writer, child);
        emit_event(writer, yaml_sequence_end_event_initialize(&writer->event));
    } else if (json_is_string(value)) {
        write_string(writer, json_string_value(value), json_string_length(value));
    } else {
        write_literal(writer, value);
    }
}

static int append_bytes(void *out, unsigned char *bytes, size_t size)
{
    g_string_append_len(out, (const char *)bytes, (gssize)size);
    return true;
}

/* libyaml treats Unicode format characters, such as the bidirectional overrides, as printable. */
static bool has_format_characters(const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    return text && !g_str_is_ascii(text) && g_regex_match_simple("\\p{Cf}", text, 0, 0);
}

void yaml_writer_append(GString *out, const json_t *value)
{
    g_autoptr(GRegex) non_string_regex = g_regex_new(NON_STRING_PATTERN, G_REGEX_CASELESS, 0, NULL);
    YamlWriter writer = {.non_string_regex = non_string_regex};
    yaml_emitter_initialize(&writer.emitter);
    yaml_emitter_set_output(&writer.emitter, append_bytes, out);
    yaml_emitter_set_unicode(&writer.emitter, !has_format_characters(value));
    yaml_emitter_set_width(&writer.emitter, -1);
    emit_event(&writer, yaml_stream_start_event_initialize(&writer.event, YAML_UTF8_ENCODING));
    emit_event(&writer, yaml_document_start_event_initialize(&writer.event, NULL, NULL, NULL, true));
    write_value(&writer, (json_t *)value);
    emit_event(&writer, yaml_document_end_event_initialize(&writer.event, true));
    yaml_emitter_delete(&writer.emitter);
}
