#include "model/merge_patch.h"
#include "strategy/storage/written_fields.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define START_TIME (1800000000 * SECOND)
#define ANNOTATIONS(fields) "{'metadata':{'annotations':{" fields "}}}"

Test(written_fields, finds_only_writes_that_were_undone)
{
    /* The controller changes `before` to `after`, observes `current`, and needs `after` again. */
    static const struct {
        const char *name, *before, *after, *current, *expected_path;
    } cases[] = {
        {"stripped annotation", ANNOTATIONS(""), ANNOTATIONS("'a':'1'"), ANNOTATIONS(""), "metadata.annotations.a"},
        {"stripped map", "{'metadata':{}}", ANNOTATIONS("'a':'1'"), "{'metadata':{}}", "metadata.annotations.a"},
        {"rewritten annotation", ANNOTATIONS(""), ANNOTATIONS("'a':'1'"), ANNOTATIONS("'a':'2'"),
         "metadata.annotations.a"},
        {"restored command", ANNOTATIONS("'a':'1'"), ANNOTATIONS(""), ANNOTATIONS("'a':'1'"), "metadata.annotations.a"},
        {"new command", ANNOTATIONS("'a':'1'"), ANNOTATIONS(""), ANNOTATIONS("'a':'2'"), NULL},
        {"other annotation", ANNOTATIONS(""), ANNOTATIONS("'a':'1'"), ANNOTATIONS("'a':'1','b':'1'"), NULL},
        {"reverted spec", "{'spec':{'a':{'b':1}}}", "{'spec':{'a':{'b':2}}}", "{'spec':{'a':{'b':1}}}", "spec.a"},
        {"edited spec", "{'spec':{'a':{'b':1}}}", "{'spec':{'a':{'b':2}}}", "{'spec':{'a':{'b':3}}}", NULL},
        {"reverted status", "{'status':{'a':1}}", "{'status':{'a':2}}", "{'status':{'a':1}}", "status.a"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *before = test_parse_json("%s", cases[i].before);
        json_auto_t *after = test_parse_json("%s", cases[i].after);
        json_auto_t *current = test_parse_json("%s", cases[i].current);
        json_auto_t *patch = merge_patch_create(before, after);
        json_auto_t *next_patch = merge_patch_create(current, after);
        WrittenFields fields = {0};
        written_fields_record(&fields, patch, before, after, START_TIME);
        g_autofree char *path = written_fields_find_reverted(&fields, next_patch, current);
        cr_expect_eq(g_strcmp0(path, cases[i].expected_path), 0, "%s: got %s", cases[i].name, path ?: "no path");
        written_fields_forget(&fields, patch);
        cr_expect_null(written_fields_find_reverted(&fields, next_patch, current), "%s", cases[i].name);
        written_fields_clear(&fields);
    }
}

Test(written_fields, limiter_engages_on_the_third_repetition_and_expires)
{
    RepetitionLimiter limiter = {0};
    for (int count = 1; count <= 4; count++) {
        repetition_limiter_record(&limiter, START_TIME);
        cr_expect_eq(repetition_limiter_is_engaged(&limiter, START_TIME), count >= 3, "repetition %d", count);
    }
    cr_expect_geq(limiter.backoff.retry_at, START_TIME + 2 * SECOND);
    cr_expect_not(repetition_limiter_is_engaged(&limiter, START_TIME + HOUR));
    repetition_limiter_record(&limiter, START_TIME + HOUR);
    cr_expect_not(repetition_limiter_is_engaged(&limiter, START_TIME + HOUR));
}
