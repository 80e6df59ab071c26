#include "kube/codec/framing.h"

#include <string.h>

static const char MAGIC[4] = "k8s";

/* Field numbers. Every field of these messages is length-delimited. */
enum { ENVELOPE_OBJECT = 2, EVENT_TYPE = 1, EVENT_OBJECT = 2, EXTENSION_RAW = 1, LIST_METADATA = 1, LIST_ITEM = 2 };

static WireResult read_varint(Bytes *input, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (input->size == 0)
            return WIRE_INCOMPLETE;
        uint8_t byte = (uint8_t)*bytes_consume(input, 1).data;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return WIRE_FOUND;
    }
    return WIRE_MALFORMED;
}

static WireResult read_field_header(Bytes *input, uint64_t *number, uint64_t *size)
{
    enum { LENGTH_DELIMITED = 2 };
    uint64_t tag;
    WireResult result = read_varint(input, &tag);
    if (result != WIRE_FOUND)
        return result;
    *number = tag >> 3;
    return (tag & 7) == LENGTH_DELIMITED ? read_varint(input, size) : WIRE_MALFORMED;
}

/* Advances `input` to the value of field `field_number`. The value itself may be incomplete. */
static WireResult seek_field(Bytes *input, uint64_t field_number, uint64_t *size)
{
    for (;;) {
        uint64_t number;
        WireResult result = read_field_header(input, &number, size);
        if (result != WIRE_FOUND || number == field_number)
            return result;
        if (*size > input->size)
            return WIRE_INCOMPLETE;
        bytes_consume(input, *size);
    }
}

static bool find_field(Bytes message, uint64_t number, Bytes *value)
{
    uint64_t size;
    if (seek_field(&message, number, &size) != WIRE_FOUND || size > message.size)
        return false;
    *value = bytes_consume(&message, size);
    return true;
}

static WireResult read_envelope_header(Bytes *input, uint64_t *size)
{
    if (input->size < sizeof MAGIC)
        return WIRE_INCOMPLETE;
    if (memcmp(bytes_consume(input, sizeof MAGIC).data, MAGIC, sizeof MAGIC) != 0)
        return WIRE_MALFORMED;
    return seek_field(input, ENVELOPE_OBJECT, size);
}

bool wire_unwrap_object(WireFormat format, Bytes body, WireObject *object)
{
    uint64_t size = body.size;
    if (format == WIRE_PROTOBUF && (read_envelope_header(&body, &size) != WIRE_FOUND || size > body.size))
        return false;
    *object = (WireObject){format, bytes_consume(&body, size)};
    return true;
}

static WireResult parse_event_type(Bytes name, EventType *type)
{
    static const char *const names[] = {[EVENT_ADDED] = "ADDED",
                                        [EVENT_MODIFIED] = "MODIFIED",
                                        [EVENT_DELETED] = "DELETED",
                                        [EVENT_BOOKMARK] = "BOOKMARK",
                                        [EVENT_ERROR] = "ERROR"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (name.size == strlen(names[i]) && memcmp(name.data, names[i], name.size) == 0) {
            *type = (EventType)i;
            return WIRE_FOUND;
        }
    }
    return WIRE_MALFORMED;
}

static WireResult read_protobuf_event(Bytes *input, WatchEvent *event)
{
    uint32_t size;
    if (input->size < sizeof size)
        return WIRE_INCOMPLETE;
    memcpy(&size, input->data, sizeof size);
    size = GUINT32_FROM_BE(size);
    if (size > WIRE_MAX_SIZE)
        return WIRE_MALFORMED;
    if (size > input->size - sizeof size)
        return WIRE_INCOMPLETE;
    bytes_consume(input, sizeof size);
    Bytes frame = bytes_consume(input, size);
    Bytes type;
    Bytes body;
    if (!find_field(frame, EVENT_TYPE, &type) || !find_field(frame, EVENT_OBJECT, &body) ||
        !find_field(body, EXTENSION_RAW, &body) || !wire_unwrap_object(WIRE_PROTOBUF, body, &event->object))
        return WIRE_MALFORMED;
    return parse_event_type(type, &event->type);
}

/* Extracts the object without parsing it, so that an object that jansson rejects does not invalidate the event or the
 * stream. */
static WireResult read_json_event(WatchReader *reader, Bytes *input, WatchEvent *event)
{
    const char *end = memchr(input->data + reader->scanned_size, '\n', input->size - reader->scanned_size);
    reader->scanned_size = end ? 0 : input->size;
    if (!end)
        return input->size > WIRE_MAX_SIZE ? WIRE_MALFORMED : WIRE_INCOMPLETE;
    Bytes line = bytes_consume(input, (size_t)(end - input->data) + 1);
    JsonScanner scanner = {0};
    g_autoptr(GString) outer_text = g_string_new(NULL);
    event->object.format = WIRE_JSON;
    if (json_scanner_read_nested(&scanner, 1, &line, outer_text, &event->object.bytes) != WIRE_FOUND)
        return WIRE_MALFORMED;
    g_string_append_len(outer_text, line.data, (gssize)line.size);
    json_auto_t *frame = json_loadb(outer_text->str, outer_text->len, 0, NULL);
    const json_t *type = json_object_get(frame, "type");
    return parse_event_type((Bytes){json_string_value(type), json_string_length(type)}, &event->type);
}

WireResult wire_read_event(WatchReader *reader, WireFormat format, Bytes *input, WatchEvent *event)
{
    return format == WIRE_PROTOBUF ? read_protobuf_event(input, event) : read_json_event(reader, input, event);
}

static WireResult read_protobuf_item(PageReader *reader, Bytes *input, Bytes *item)
{
    Bytes lookahead = *input;
    WireResult result = reader->envelope_read ? WIRE_FOUND : read_envelope_header(&lookahead, &reader->remaining_size);
    if (result != WIRE_FOUND)
        return result;
    reader->envelope_read = true;
    *input = lookahead;
    while (reader->remaining_size > 0) {
        uint64_t number;
        uint64_t size;
        result = read_field_header(&lookahead, &number, &size);
        if (result != WIRE_FOUND)
            return result;
        size_t header_size = input->size - lookahead.size;
        if (size > WIRE_MAX_SIZE || header_size + size > reader->remaining_size)
            return WIRE_MALFORMED;
        if (size > lookahead.size)
            return WIRE_INCOMPLETE;
        *item = bytes_consume(&lookahead, size);
        reader->remaining_size -= header_size + size;
        *input = lookahead;
        if (number == LIST_ITEM)
            return WIRE_FOUND;
        if (number == LIST_METADATA)
            g_string_overwrite_len(g_string_truncate(reader->metadata, 0), 0, item->data, (gssize)item->size);
    }
    return WIRE_INCOMPLETE;
}

WireResult wire_read_item(PageReader *reader, WireFormat format, Bytes *input, WireObject *item)
{
    if (!reader->metadata)
        reader->metadata = g_string_new(NULL);
    item->format = format;
    if (format == WIRE_PROTOBUF)
        return read_protobuf_item(reader, input, &item->bytes);
    /* In a list, only the items are objects or arrays at depth 2. */
    return json_scanner_read_nested(&reader->scanner, 2, input, reader->metadata, &item->bytes);
}

bool page_reader_is_complete(const PageReader *reader, WireFormat format)
{
    if (format == WIRE_PROTOBUF)
        return reader->envelope_read && reader->remaining_size == 0;
    return reader->metadata && reader->metadata->len > 0 && reader->scanner.depth == 0;
}

void page_reader_clear(PageReader *reader)
{
    if (reader->metadata)
        g_string_free(reader->metadata, true);
    *reader = (PageReader){0};
}
