#include "kube/codec/wire.h"

#include "model/error.h"

WireFormat wire_get_format(const char *content_type)
{
    return g_str_has_prefix(content_type, MEDIA_PROTOBUF) ? WIRE_PROTOBUF : WIRE_JSON;
}

json_t *wire_parse_json_object(Bytes bytes, GError **err)
{
    json_error_t error;
    json_auto_t *value = json_loadb(bytes.data, bytes.size, JSON_ALLOW_NUL, &error);
    if (json_is_object(value))
        return g_steal_pointer(&value);
    error_set(err, "%s", value ? "expected a JSON object" : error.text);
    return NULL;
}
