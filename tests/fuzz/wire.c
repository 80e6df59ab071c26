/* Fuzzes the decoding of watch streams, list pages and responses into records, in JSON and protobuf. Byte 0 selects the
 * format, the input kind and the resource. Byte 1 selects the chunk size, which must not affect the result. */
#include "kube/client/response.h"
#include "kube/informer/object_type.h"
#include "tests/fuzz/fuzz.h"

typedef enum { INPUT_WATCH, INPUT_LIST_PAGE, INPUT_RESPONSE, INPUT_KIND_COUNT } InputKind;

typedef struct {
    InputKind input_kind;
    WireFormat format;
    const ObjectType *object_type; /* NULL: frame the objects without decoding them */
    WatchReader watch;
    PageReader page;
    GString *output;
} StreamReader;

static void check_and_unref_record(const ObjectType *object_type, void *record)
{
    if (!record)
        return;
    g_assert(object_type->get_key(record).name && object_type->is_unchanged(record, record));
    object_type->unref(record);
}

static void decode_object(const ObjectType *object_type, WireObject object)
{
    g_auto(ObjectKey) key = object_key_read(object);
    g_assert(!key.name || *key.name);
    g_autoptr(GError) error = NULL;
    void *record = object_type->decode(object, &error);
    g_assert(!record != !error);
    void *cached_record = object_type->decode_for_cache ? object_type->decode_for_cache(object, NULL) : NULL;
    g_assert(cached_record || !record || !object_type->decode_for_cache);
    check_and_unref_record(object_type, record);
    check_and_unref_record(object_type, cached_record);
}

static WireResult read_next_object(StreamReader *reader, Bytes *input)
{
    WatchEvent event = {0};
    WireResult result = reader->input_kind == INPUT_WATCH
                            ? wire_read_event(&reader->watch, reader->format, input, &event)
                            : wire_read_item(&reader->page, reader->format, input, &event.object);
    if (result != WIRE_FOUND)
        return result;
    g_string_append_len(reader->output, event.object.bytes.data, (gssize)event.object.bytes.size);
    g_string_append_c(reader->output, (char)event.type);
    if (event.type == EVENT_ERROR) {
        g_auto(OwnedResponse) status = response_from_status(event.object, 0, "ab");
        g_assert(!kube_response_is_success(&status.base) && g_utf8_validate(status.base.message, -1, NULL));
    } else if (reader->object_type) {
        decode_object(reader->object_type, event.object);
    }
    return result;
}

/* Copies the unconsumed bytes into an exactly sized allocation, so that AddressSanitizer detects an out-of-bounds
 * read. */
static GString *read_in_chunks(StreamReader reader, Bytes stream, size_t chunk_size)
{
    reader.output = g_string_new(NULL);
    WireResult result = WIRE_INCOMPLETE;
    for (size_t consumed = 0, received = 0; received < stream.size && result != WIRE_MALFORMED;) {
        received = MIN(received + chunk_size, stream.size);
        g_autofree char *buffer = g_memdup2(stream.data + consumed, received - consumed);
        Bytes input = {buffer, received - consumed};
        do
            result = read_next_object(&reader, &input);
        while (result == WIRE_FOUND);
        consumed = received - input.size;
    }
    uint64_t version = 0;
    g_autofree char *continue_token = NULL;
    bool is_complete =
        result != WIRE_MALFORMED && page_reader_get_metadata(&reader.page, reader.format, &version, &continue_token);
    g_string_append_printf(reader.output, "%d %d %s", result, is_complete, continue_token ? continue_token : "");
    page_reader_clear(&reader.page);
    return reader.output;
}

static void read_response(WireFormat format, Bytes body)
{
    g_autoptr(GString) buffer = g_string_new_len(body.data, (gssize)body.size);
    HttpResponse http = {.content_type = format == WIRE_PROTOBUF ? MEDIA_PROTOBUF : MEDIA_JSON,
                         .body = buffer->str,
                         .size = buffer->len};
    for (DecodeMode decode_mode = DECODE_NOTHING; decode_mode <= DECODE_OBJECT; decode_mode++) {
        http.code = decode_mode == DECODE_NOTHING ? 409 : 200;
        g_auto(OwnedResponse) response = response_from_http(&http, decode_mode, "ab");
        g_assert(g_utf8_validate(response.base.message, -1, NULL) && g_utf8_validate(response.base.reason, -1, NULL));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const KubeResource *const resources[] = {&KUBE_NODES, &KUBE_PODS, &KUBE_EDS};
    if (size < 3)
        return 0;
    StreamReader reader = {.format = data[0] % 2, .input_kind = data[0] / 2 % INPUT_KIND_COUNT};
    Bytes stream = {(const char *)data + 2, size - 2};
    if (reader.input_kind == INPUT_RESPONSE) {
        read_response(reader.format, stream);
        return 0;
    }
    g_autoptr(GString) chunked_output = read_in_chunks(reader, stream, data[1] + 1 + size / 64);
    reader.object_type = object_type_get(resources[data[0] / 2 / INPUT_KIND_COUNT % G_N_ELEMENTS(resources)]);
    g_autoptr(GString) unchunked_output = read_in_chunks(reader, stream, size);
    g_assert(g_string_equal(chunked_output, unchunked_output));
    return 0;
}
