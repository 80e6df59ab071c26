#include "kube/client/response.h"
#include "model/json_fields.h"
#include "tests/unit/kube/wire_literals.h"

#include <criterion/criterion.h>

static HttpResponse make_http_response(int code, const char *content_type, Bytes body)
{
    return (HttpResponse){.code = code, .content_type = content_type, .body = body.data, .size = body.size};
}

Test(response, failures_are_decoded_in_every_format)
{
    const struct {
        const char *name;
        HttpResponse http;
        int code;
        const char *reason, *message;
    } cases[] = {
        {"a JSON Status",
         make_http_response(409, MEDIA_JSON, BYTES("{\"reason\":\"Conflict\",\"message\":\"stale\",\"code\":409}")),
         409, "Conflict", "stale"},
        {"a protobuf Status",
         make_http_response(410, MEDIA_PROTOBUF, BYTES(ENVELOPE "\022\016\032\003old\042\004Gone\060\232\003")), 410,
         "Gone", "old"},
        {"plain text", make_http_response(429, "text/plain", BYTES("Too many\xff\n")), 429, "",
         "the server returned HTTP 429: Too many\uFFFD"},
        {"no body", make_http_response(503, "", BYTES("")), 503, "", "the server returned HTTP 503"},
        {"malformed protobuf", make_http_response(500, MEDIA_PROTOBUF, BYTES("k8s\0\022\177")), 500, "",
         "the server returned HTTP 500"},
        {"a redirect", make_http_response(302, "", BYTES("")), 302, "", "the server returned HTTP 302"},
        {"a success that is not an object", make_http_response(200, MEDIA_JSON, BYTES("[]")), 0, "NoReply",
         "cannot parse the server's response: expected a JSON object"},
        {"a success without a kind", make_http_response(201, MEDIA_JSON, BYTES("{}")), 0, "NoReply",
         "the HTTP 201 response is not a Kubernetes API object; check any proxy in front of the API server"},
        {"a success followed by a transport error", {.code = 201, .error = "reset"}, 0, "NoReply", "reset"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(OwnedResponse) response = response_from_http(&cases[i].http, DECODE_OBJECT, NULL);
        cr_expect_eq(response.base.code, cases[i].code, "%s", cases[i].name);
        cr_expect_str_eq(response.base.reason, cases[i].reason, "%s", cases[i].name);
        cr_expect_str_eq(response.base.message, cases[i].message, "%s: %s", cases[i].name, response.base.message);
    }
}

Test(response, gateway_response_leaves_the_write_result_unknown)
{
    const struct {
        const char *content_type;
        Bytes body;
        int code, expected_code;
    } cases[] = {
        {"text/html", BYTES("<html>blocked</html>"), 200, 0},
        {MEDIA_JSON, BYTES("{\"ok\":true}"), 201, 0},
        {"", BYTES(""), 204, 0},
        {MEDIA_PROTOBUF, BYTES("oops"), 200, 0},
        {"text/plain", BYTES("default backend - 404"), 404, 0},
        {MEDIA_JSON, BYTES("{\"message\":\"busy\"}"), 409, 0},
        {"text/html", BYTES("<html>no</html>"), 403, 403},
        {MEDIA_JSON, BYTES("{\"kind\":\"Status\",\"reason\":\"NotFound\"}"), 404, 404},
        {MEDIA_JSON, BYTES("{\"kind\":\"Status\",\"status\":\"Success\"}"), 200, 200},
        {MEDIA_PROTOBUF, BYTES(ENVELOPE "\022\005\012\003\012\001p"), 201, 201},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HttpResponse http = make_http_response(cases[i].code, cases[i].content_type, cases[i].body);
        g_auto(OwnedResponse) response = response_from_http(&http, DECODE_RESOURCE_VERSION, NULL);
        cr_expect_eq(response.base.code, cases[i].expected_code, "row %zu", i);
    }
}

Test(response, retry_after_is_clamped)
{
    const struct {
        int code;
        Duration header_delay, expected_delay;
    } cases[] = {{429, 0, SECOND}, {429, 3 * SECOND, 3 * SECOND}, {503, HOUR, MINUTE}, {500, 0, 0}, {200, SECOND, 0},
                 {409, SECOND, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        HttpResponse http = make_http_response(cases[i].code, "", BYTES(""));
        http.retry_after = cases[i].header_delay;
        g_auto(OwnedResponse) response = response_from_http(&http, DECODE_NOTHING, NULL);
        cr_expect_eq(response.base.retry_after, cases[i].expected_delay, "row %zu", i);
    }
}

Test(response, truncation_leaves_no_part_of_the_token)
{
    enum { MAX_MESSAGE_LENGTH = 2048 };
    g_autofree char *token = g_strnfill(900, '#');
    for (size_t padding_size = 0; padding_size < 2 * (size_t)MAX_MESSAGE_LENGTH; padding_size += 100) {
        g_autofree char *padding = g_strnfill(padding_size, '.');
        g_autofree char *plain = g_strconcat(padding, token, " ", token, padding, NULL);
        g_autofree char *status = g_strdup_printf("{\"reason\":\"%s\",\"message\":\"%s\"}", plain, plain);
        for (const char *const *body = NAMES(plain, status); *body; body++) {
            HttpResponse http = make_http_response(403, "", (Bytes){*body, strlen(*body)});
            g_auto(OwnedResponse) response = response_from_http(&http, DECODE_NOTHING, token);
            cr_expect(!strchr(response.base.message, '#') && !strchr(response.base.reason, '#'), "after %zu bytes",
                      padding_size);
            cr_expect(padding_size < MAX_MESSAGE_LENGTH ? strlen(response.base.message) <= MAX_MESSAGE_LENGTH
                                                        : strlen(response.base.message) == MAX_MESSAGE_LENGTH);
        }
    }
}
