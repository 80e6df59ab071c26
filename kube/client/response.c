#include "kube/client/response.h"

#include "kube/codec/protobuf_message.h"
#include "model/object_meta.h"
#include "model/string_utils.h"

#define REASON_NO_RESPONSE "NoReply"

enum { MAX_MESSAGE_LENGTH = 2048 };

KubeResponse response_from_client_error(const char *message)
{
    return (KubeResponse){.reason = REASON_NO_RESPONSE, .message = message};
}

/* Returns `text` as bounded, valid UTF-8, because it can be stored in a condition. Redacts `secret` before truncating,
 * which could otherwise leave a prefix of it. */
static char *sanitize_text(const char *text, const char *secret)
{
    g_autoptr(GString) redacted = g_string_new(text);
    if (string_is_set(secret))
        g_string_replace(redacted, secret, "[token]", MAX_MESSAGE_LENGTH);
    return g_strstrip(g_utf8_make_valid(redacted->str, (gssize)MIN(redacted->len, MAX_MESSAGE_LENGTH)));
}

static OwnedResponse make_failure(int code, const char *reason, const char *message, const char *secret)
{
    OwnedResponse response = {.reason = sanitize_text(reason, secret), .message = sanitize_text(message, secret)};
    response.base = (KubeResponse){.code = code, .reason = response.reason, .message = response.message};
    return response;
}

OwnedResponse response_from_status(WireObject object, int code, const char *secret)
{
    Arena arena;
    arena_init(&arena);
    bool is_json = object.format == WIRE_JSON;
    json_auto_t *json = is_json ? wire_parse_json_object(object.bytes, NULL) : NULL;
    const Api__Status *status = is_json ? message_from_json(&arena, &api__status__descriptor, json, NULL)
                                        : message_from_protobuf(&arena, &api__status__descriptor, object.bytes);
    if (code == 0)
        code = status && status->code >= 300 ? status->code : 500;
    int quoted_size = is_json ? (int)object.bytes.size : 0;
    g_autofree char *fallback_message = g_strdup_printf("the server returned HTTP %d%s%.*s", code,
                                                        quoted_size ? ": " : "", quoted_size, object.bytes.data);
    OwnedResponse response = make_failure(code, status ? status->reason : "",
                                          status && *status->message ? status->message : fallback_message, secret);
    arena_clear(&arena);
    return response;
}

/* A response that a gateway generated proves neither that a write was applied nor that an object is absent. */
static OwnedResponse make_non_api_failure(int code)
{
    g_autofree char *message = g_strdup_printf(
        "the HTTP %d response is not a Kubernetes API object; check any proxy in front of the API server", code);
    return make_failure(0, REASON_NO_RESPONSE, message, NULL);
}

static OwnedResponse decode_success(int code, WireObject object, DecodeMode decode_mode)
{
    OwnedResponse response = {.base = {.code = code, .reason = "", .message = ""}};
    if (decode_mode == DECODE_RESOURCE_VERSION) {
        g_auto(ObjectKey) key = object_key_read(object);
        if (!key.resource_version && !wire_is_api_object(object))
            return make_non_api_failure(code);
        response.base.resource_version = key.resource_version;
    } else if (decode_mode == DECODE_OBJECT) {
        g_autoptr(GError) error = NULL;
        response.base.object = wire_parse_json_object(object.bytes, &error);
        if (!response.base.object) {
            g_prefix_error(&error, "cannot parse the server's response: ");
            return make_failure(0, REASON_NO_RESPONSE, error->message, NULL);
        }
        if (!field_get_string(response.base.object, "kind")) {
            owned_response_clear(&response);
            return make_non_api_failure(code);
        }
        response.base.resource_version = object_get_resource_version(response.base.object);
    }
    return response;
}

OwnedResponse response_from_http(const HttpResponse *http, DecodeMode decode_mode, const char *secret)
{
    if (http->error && http->code < 300)
        return make_failure(0, REASON_NO_RESPONSE, http->error, secret);
    WireObject object = {WIRE_PROTOBUF, {"", 0}}; /* used if the envelope is malformed */
    wire_unwrap_object(wire_get_format(http->content_type), (Bytes){http->body, http->size}, &object);
    if (http->code / 100 == 2)
        return decode_success(http->code, object, decode_mode);
    if (decode_mode == DECODE_RESOURCE_VERSION && (http->code == 404 || http->code == 409) &&
        !wire_is_api_object(object))
        return make_non_api_failure(http->code);
    OwnedResponse response = response_from_status(object, http->code, secret);
    /* A 409 AlreadyExists also has a Retry-After header, but does not indicate overload. */
    if (http->code == 429 || http->code >= 500)
        response.base.retry_after = CLAMP(http->retry_after, http->code == 429 ? SECOND : 0, MINUTE);
    return response;
}

void owned_response_clear(OwnedResponse *response)
{
    json_decref(response->base.object);
    g_free(response->reason);
    g_free(response->message);
}
