/* One check of a canary gate: builds the provider request, and evaluates the response. */
#pragma once

#include "strategy/spec/analysis.h"
#include "strategy/spec/query_template.h"

typedef enum {
    GATE_INCONCLUSIVE, /* no data, NaN or no response: neither a pass nor a failure */
    GATE_PASSED,
    GATE_FAILED,
} GateOutcome;

/* The canary under analysis. The arrays contain sorted names. All pointers are borrowed. */
typedef struct {
    const char *namespace, *name, *revision;
    int step;
    const GPtrArray *canary_nodes, *stable_nodes, *canary_pods;
} GateContext;

/* Owns copies of its strings, so that it can outlive the Gate that it was built from. */
typedef struct {
    GateKind kind;
    char *namespace, *provider;
    char *path; /* webhooks only */
    char *body; /* a metric's expanded PromQL (NULL if it exceeds MAX_QUERY_SIZE), or a webhook's JSON */
    double min, max;
} GateCheck;

GateCheck *gate_check_new(const Gate *gate, const GateContext *context);
void gate_check_free(GateCheck *check); /* accepts NULL */

enum { GATE_MESSAGE_SIZE = 512 };

/* `message` is printable UTF-8 for use in a status message. Only that of a failed metric has data from the response.
 * The others are constant, because each change of a condition's message causes a write. */
typedef struct {
    GateOutcome outcome;
    char message[GATE_MESSAGE_SIZE];
} GateResult;

/* `status_code` is the HTTP status, or 0 if there was no response. */
GateResult gate_check_evaluate(const GateCheck *check, int status_code, const char *body, size_t length);
