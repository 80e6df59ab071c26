/* Fuzzes the evaluation of a metrics provider's response. Outcomes for different threshold ranges must be
 * consistent. */
#include "strategy/analysis/check.h"
#include "tests/fuzz/fuzz.h"

static GateOutcome evaluate_response(double min, double max, const uint8_t *data, size_t size)
{
    GateCheck check = {.kind = GATE_METRIC, .min = min, .max = max};
    GateResult result = gate_check_evaluate(&check, 200, (const char *)data, size);
    g_assert(*result.message && g_utf8_validate(result.message, -1, NULL) && !strpbrk(result.message, "\r\n\033"));
    return result.outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_assert(evaluate_response(1, 0, data, size) != GATE_PASSED);
    if (evaluate_response(0, 1, data, size) != GATE_PASSED)
        return 0;
    g_assert(evaluate_response(-1, 2, data, size) == GATE_PASSED);
    g_assert(evaluate_response(2, 3, data, size) == GATE_FAILED);
    return 0;
}
