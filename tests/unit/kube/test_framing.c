#include "kube/codec/metadata.h"
#include "tests/unit/kube/wire_literals.h"

#include <criterion/criterion.h>

#define ADDED_ABC "\0\0\0\032\012\005ADDED\022\021\012\017" ENVELOPE "\022\003abc"
#define BOOKMARK_X "\0\0\0\033\012\010BOOKMARK\022\017\012\015" ENVELOPE "\022\001x"
#define LIST_OF_TWO ENVELOPE "\022\022\012\007\022\00242\032\001t\022\003abc\022\002de"

typedef struct {
    const char *name;
    WireFormat format;
    Bytes stream;
    const char *expected;
} FramingCase;

typedef struct {
    WatchReader watch;
    PageReader page;
    GString *output;
} ReadState;

typedef WireResult ReadFunction(ReadState *state, WireFormat format, Bytes *input);

static WireResult read_event(ReadState *state, WireFormat format, Bytes *input)
{
    WatchEvent event;
    WireResult result = wire_read_event(&state->watch, format, input, &event);
    if (result == WIRE_FOUND)
        g_string_append_printf(state->output, "%d:%.*s ", event.type, (int)event.object.bytes.size,
                               event.object.bytes.data);
    return result;
}

static WireResult read_item(ReadState *state, WireFormat format, Bytes *input)
{
    WireObject item;
    WireResult result = wire_read_item(&state->page, format, input, &item);
    if (result == WIRE_FOUND)
        g_string_append_printf(state->output, "%.*s ", (int)item.bytes.size, item.bytes.data);
    return result;
}

/* Copies each chunk to its own allocation, so that ASan detects any read past its end. */
static char *read_in_chunks(const FramingCase *test_case, ReadFunction *read_next, size_t chunk_size)
{
    ReadState state = {.output = g_string_new(NULL)};
    WireResult result = WIRE_INCOMPLETE;
    for (size_t consumed_size = 0, received_size = 0;
         received_size < test_case->stream.size && result != WIRE_MALFORMED;) {
        received_size = MIN(received_size + chunk_size, test_case->stream.size);
        g_autofree char *buffer = g_memdup2(test_case->stream.data + consumed_size, received_size - consumed_size);
        Bytes input = {buffer, received_size - consumed_size};
        do
            result = read_next(&state, test_case->format, &input);
        while (result == WIRE_FOUND);
        consumed_size = received_size - input.size;
    }
    uint64_t version = 0;
    g_autofree char *continue_token = NULL;
    if (result == WIRE_MALFORMED)
        g_string_append(state.output, "malformed");
    else if (page_reader_get_metadata(&state.page, test_case->format, &version, &continue_token))
        g_string_append_printf(state.output, "version %d, next %s", (int)version,
                               continue_token ? continue_token : "none");
    page_reader_clear(&state.page);
    return g_strchomp(g_string_free(state.output, false));
}

static void expect_output_for_every_chunk_size(const FramingCase *test_case, ReadFunction *read_next)
{
    for (size_t chunk_size = 1; chunk_size <= test_case->stream.size; chunk_size++) {
        g_autofree char *actual = read_in_chunks(test_case, read_next, chunk_size);
        cr_assert_str_eq(actual, test_case->expected, "%s, in chunks of %zu: %s", test_case->name, chunk_size, actual);
    }
}

Test(framing, watch_events_are_read_at_any_chunk_size)
{
    const FramingCase cases[] = {
        {"protobuf", WIRE_PROTOBUF, BYTES(ADDED_ABC BOOKMARK_X), "0:abc 3:x"},
        {"a truncated frame", WIRE_PROTOBUF, BYTES(ADDED_ABC "\0\0\0\032\012\005AD"), "0:abc"},
        {"a frame larger than the limit", WIRE_PROTOBUF, BYTES(ADDED_ABC "\177\0\0\0"), "0:abc malformed"},
        {"a field longer than its frame", WIRE_PROTOBUF, BYTES("\0\0\0\003\012\177A"), "malformed"},
        {"an empty frame", WIRE_PROTOBUF, BYTES("\0\0\0\0"), "malformed"},
        {"JSON", WIRE_JSON,
         BYTES("{\"type\":\"MODIFIED\",\"object\":{\"a\":[1]}}\n{\"type\":\"ERROR\",\"object\":{}}\n"),
         "1:{\"a\":[1]} 4:{}"},
        {"type after object, and brackets in a string", WIRE_JSON,
         BYTES("{\"object\": {\"a\":\"}\\\"\\\\\"}, \"type\": \"DELETED\"}\r\n"), "2:{\"a\":\"}\\\"\\\\\"}"},
        {"an object that jansson rejects", WIRE_JSON, BYTES("{\"type\":\"ADDED\",\"object\":{\"\\u0000\":1}}\n"),
         "0:{\"\\u0000\":1}"},
        {"a truncated line", WIRE_JSON, BYTES("{\"type\":\"ADDED\",\"object\":{}"), ""},
        {"an unknown type", WIRE_JSON, BYTES("{\"type\":\"ADD\",\"object\":{}}\n"), "malformed"},
        {"an HTML page", WIRE_JSON, BYTES("<html>\n"), "malformed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_output_for_every_chunk_size(&cases[i], read_event);
}

/* Treating a truncated page as complete would make an informer remove objects that exist. */
Test(framing, pages_are_read_at_any_chunk_size_and_truncation_is_detected)
{
    const FramingCase cases[] = {
        {"protobuf", WIRE_PROTOBUF, BYTES(LIST_OF_TWO "\032\0\042\0"), "abc de version 42, next t"},
        {"protobuf with no items", WIRE_PROTOBUF, BYTES(ENVELOPE "\022\005\012\003\022\0017"), "version 7, next none"},
        {"protobuf truncated between items", WIRE_PROTOBUF, {LIST_OF_TWO, sizeof LIST_OF_TWO - 5}, "abc"},
        {"an item longer than its list", WIRE_PROTOBUF, BYTES(ENVELOPE "\022\002\022\003abc"), "malformed"},
        {"no magic number", WIRE_PROTOBUF, BYTES("<html>"), "malformed"},
        {"JSON", WIRE_JSON,
         BYTES("{\"items\":[{\"a\":[{}]}, "
               "{\"b\":\"]}\"}],\"metadata\":{\"continue\":\"t\",\"resourceVersion\":\"9\"}}\n"),
         "{\"a\":[{}]} {\"b\":\"]}\"} version 9, next t"},
        {"JSON with no items", WIRE_JSON,
         BYTES("{\"metadata\":{\"resourceVersion\":\"9\",\"continue\":\"\"},\"items\":[]}"), "version 9, next none"},
        {"JSON truncated between items", WIRE_JSON, BYTES("{\"metadata\":{\"resourceVersion\":\"9\"},\"items\":[{}"),
         "{}"},
        {"JSON that is not a list", WIRE_JSON, BYTES("{\"kind\":\"Status\"}"), ""},
        {"an unmatched closing bracket", WIRE_JSON, BYTES("{}}"), "malformed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_output_for_every_chunk_size(&cases[i], read_item);
}

Test(framing, key_is_read_from_an_undecodable_object)
{
    const WireObject cases[] = {
        {WIRE_JSON, BYTES("{\"big\":100000000000000000000,\"spec\":{\"a\":{\"\\u0000\":1}},"
                          "\"metadata\":{\"name\":\"p\",\"namespace\":\"n\",\"resourceVersion\":\"5\"}}")},
        {WIRE_PROTOBUF, BYTES("\012\011\012\001p\032\001n\062\0015\022\001\377")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(ObjectKey) key = object_key_read(cases[i]);
        cr_expect(!g_strcmp0(key.name, "p") && !g_strcmp0(key.namespace, "n") && key.resource_version == 5, "row %zu",
                  i);
    }
}
