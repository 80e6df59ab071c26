#include "strategy/spec/query_lookback.h"

#include <criterion/criterion.h>

#define DEFAULT_RANGE (7 * SECOND)

Test(query_lookback, adds_ranges_offsets_and_subqueries)
{
    static const struct {
        const char *query, *expected;
    } cases[] = {
        {"up", "7s"},
        {"sum(rate(errors_total{node=~\"{{ canaryNodes }}\"}[2m]))", "2m"},
        {"rate(a[1m]) / rate(b[ 5m ]) + rate(c[2m])", "5m"},
        {"rate(a[1m]) or rate(b[2m]) UNLESS on(x) rate(c[1m])", "2m"},
        {"clamp_max(rate(a[1m]), scalar(rate(b[2m])))", "2m"},
        {"rate(a[1s])", "1s"},
        {"rate(a[1y2w3d4h5m6s7ms])", "9172h5m6s7ms"},
        {"rate(a[90])", "1m30s"},
        {"rate(a[1.5e2])", "2m30s"},
        {"rate(a[1_200])", "20m"},
        {"rate(a[0x3d])", "1m1s"},
        {"rate(a[1m + 2 * 30s])", "2m"},
        {"rate(a[(10m - 2m) / 2 ^ 1 ^ 2 % 3m])", "1m"},
        {"rate(a[max(step(), min(5m, 2m))])", "2m"},
        {"max_over_time(a[5m:1h])", "5m"},
        {"max_over_time(rate(a[2m])[5m:])", "7m"},
        {"max_over_time(sum(rate(a[2m])) by (x, y) [5m:30s] offset 1m)", "8m"},
        {"max_over_time((rate(a[2m]) + rate(b[3m]))[5m:])", "8m"},
        {"rate(a[2m] offset 1h) / rate(a[30m])", "1h2m"},
        {"rate(a[2m] @ end() OFFSET (30s * 2))", "3m"},
        {"rate(a[2m] offset -1h)", "2m"},
        {"a offset 1m * 2", "1m7s"},
        {"{__name__=\"a\"} offset 60", "1m7s"},
        {"offset + 5", "7s"},
        {"sum by (offset) (a:offset{offset=\"1h\"}) + a_offset + 5", "7s"},
        {"rate(a{b=\"[1h]\",c='}[1h]\\'[1h]',d=`\\`}[2m])", "2m"},
        {"label_replace(a, \"b\", \"offset 1h\", \"c\", \"[19]\")", "7s"},
        {"# rate(a[1h]) isn't used\nrate(a{b=\"#\"}[ # 1h\r2m])", "2m"},
        {"rate(a[99999999999999999999y])", "87600h"},
        {"rate(a[1 / 0])", "7s"},
        {"rate(a[])", "7s"},
        {"))rate((a[2m", "2m"},
        {"a{b=\"\\", "7s"},
        {"a offset", "7s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *lookback = duration_format(query_compute_lookback(cases[i].query, DEFAULT_RANGE));
        cr_expect_str_eq(lookback, cases[i].expected, "%s: got %s", cases[i].query, lookback);
    }
}

Test(query_lookback, limits_the_recursion_depth)
{
    for (const char *symbol = "(-^["; *symbol; symbol++) {
        g_autofree char *symbols = g_strnfill(1 << 18, *symbol);
        g_autofree char *query = g_strconcat("a[", symbols, NULL);
        cr_expect_eq(query_compute_lookback(query, DEFAULT_RANGE), DEFAULT_RANGE, "%c", *symbol);
    }
}
