/* Fuzzes quantities, durations, timestamps and IntOrPercent. A formatted value must parse to the original value. */
#include "model/int_or_percent.h"
#include "model/quantity.h"
#include "model/time.h"
#include "tests/fuzz/fuzz.h"

static void check_quantity_round_trip(const json_t *value)
{
    Quantity quantity;
    Quantity reparsed;
    g_autofree char *canonical = quantity_canonicalize(value, NULL);
    bool valid = quantity_from_json(value, &quantity, NULL);
    g_assert(valid == (canonical != NULL));
    /* Kubernetes has no suffix above E and formats larger quantities incorrectly. quantity_canonicalize reproduces
     * that. */
    if (valid && quantity_to_units(ABS(quantity)) < INT64_MAX)
        g_assert(quantity_parse(canonical, &reparsed, NULL) && reparsed == quantity);
}

static void check_duration_round_trip(const char *text)
{
    Duration duration;
    Duration reparsed;
    if (!duration_parse(text, &duration, NULL))
        return;
    g_autofree char *formatted = duration_format(duration);
    /* Rounding up to a microsecond can make a duration exceed INT64_MAX nanoseconds. */
    if (ABS(duration) <= INT64_MAX / 1000)
        g_assert(duration_parse(formatted, &reparsed, NULL) && reparsed == duration);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    check_duration_round_trip(text);
    g_free(time_format(time_parse(text)));
    json_auto_t *value = json_loads(text, JSON_DECODE_ANY, NULL) ?: json_stringn_nocheck((const char *)data, size);
    check_quantity_round_trip(value);
    IntOrPercent count;
    if (int_or_percent_parse(value, &count, NULL))
        g_assert(int_or_percent_scale_down(count, 5000) >= 0 &&
                 int_or_percent_scale_down(count, 5000) <= int_or_percent_scale_up(count, 5000));
    return 0;
}
