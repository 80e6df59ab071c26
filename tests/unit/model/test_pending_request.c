#include "model/pending_request.h"

#include <criterion/criterion.h>

#define NOW (1000 * HOUR)

static void record_new_error(PendingRequest *request)
{
    pending_request_record_failure(request, "new", NOW);
}

static void record_null_error(PendingRequest *request)
{
    pending_request_record_failure(request, NULL, NOW);
}

Test(pending_request, transitions_from_a_retry_in_flight)
{
    static const struct {
        const char *name;
        void (*apply)(PendingRequest *request);
        bool in_flight, has_backoff;
        const char *last_error;
    } cases[] = {
        {"a failure replaces last_error", record_new_error, false, true, "new"},
        {"a failure with a NULL error keeps last_error", record_null_error, false, true, "old"},
        {"clear_failure keeps the request in flight", pending_request_clear_failure, true, false, NULL},
        {"reset clears every field", pending_request_reset, false, false, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        PendingRequest request = {0};
        pending_request_record_failure(&request, "old", NOW);
        request.request_id = 7;
        cases[i].apply(&request);
        cr_expect_eq(pending_request_is_in_flight(&request), cases[i].in_flight, "%s", cases[i].name);
        cr_expect_eq(request.backoff.retry_at > NOW, cases[i].has_backoff, "%s", cases[i].name);
        cr_expect_eq(g_strcmp0(request.last_error, cases[i].last_error), 0, "%s", cases[i].name);
        pending_request_reset(&request);
    }
}

Test(pending_request, backoff_doubles_up_to_30_seconds_including_jitter)
{
    static const int min_delay_seconds[] = {1, 2, 4, 8, 16, 27, 27};
    PendingRequest request = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(min_delay_seconds); i++) {
        pending_request_record_failure(&request, NULL, NOW);
        Duration delay = request.backoff.retry_at - NOW;
        Duration min_delay = min_delay_seconds[i] * SECOND;
        cr_expect(delay >= min_delay && delay <= min_delay * 10 / 9, "failure %zu: %" G_GINT64_FORMAT " us", i + 1,
                  delay);
    }
}
