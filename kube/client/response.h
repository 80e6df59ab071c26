/* Converts HTTP responses and Status objects, in either wire format, to KubeResponse. Private to kube/. */
#pragma once

#include "kube/client/api_types.h"
#include "kube/codec/metadata.h"
#include "kube/transport/http.h"

/* A KubeResponse together with the memory that it points to. */
typedef struct {
    KubeResponse base;
    char *reason, *message;
} OwnedResponse;

/* Returns a client-side failure with code 0. Borrows `message`. */
KubeResponse response_from_client_error(const char *message);

/* Returns the failure that a Status, or any other body, describes. `code` is the HTTP status, or 0 to use the code in
 * the Status. `secret`, which may be NULL, is redacted, because a gateway can quote the request that it rejects. */
OwnedResponse response_from_status(WireObject object, int code, const char *secret);

/* How much of a successful response to decode. */
typedef enum { DECODE_NOTHING, DECODE_RESOURCE_VERSION, DECODE_OBJECT } DecodeMode;

OwnedResponse response_from_http(const HttpResponse *http, DecodeMode decode_mode, const char *secret);

void owned_response_clear(OwnedResponse *response);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwnedResponse, owned_response_clear)
