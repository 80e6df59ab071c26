/* The container and the run that `logs` reads by default. */
#include "cli/view/log_source.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

#define LAST_STATE(time) ", 'lastState': {'terminated': {'finishedAt': '2027-01-01T" time ":00Z'}}"

Test(log_source, selects_the_failing_container_of_a_broken_pod)
{
    static const struct {
        const char *name;
        Pod pod;
        bool is_selected;
    } cases[] = {
        {"unready", {.failing_container = "proxy"}, true},
        {"Ready between crashes", {.failing_container = "proxy", .ready = true, .last_restart_at = 11}, true},
        {"Ready since an old restart", {.failing_container = "proxy", .ready = true, .last_restart_at = 9}},
        {"initializing", {.failing_container = "proxy", .is_initializing = true}},
        {"terminating", {.failing_container = "proxy", .deletion_deadline = 1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_eq(log_source_get_failing_container(&cases[i].pod, 10) != NULL, cases[i].is_selected, "%s",
                     cases[i].name);
}

Test(log_source, selects_the_run_that_crashed)
{
    static const struct {
        const char *name, *status;
        bool needs_previous_run;
    } cases[] = {
        {"in backoff", "'state': {'waiting': {}}" LAST_STATE("11:00"), true},
        {"running after a recent crash", "'state': {'running': {}}" LAST_STATE("12:01"), true},
        {"running after an old crash", "'state': {'running': {}}" LAST_STATE("11:00")},
        {"terminated", "'state': {'terminated': {}}" LAST_STATE("12:01")},
        {"never started", "'state': {'waiting': {}}"},
    };
    Time recent_since = time_parse("2027-01-01T12:00:00Z");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *pod =
            test_parse_json("{'status': {'initContainerStatuses': [{'name': 'proxy', %s}]}}", cases[i].status);
        cr_expect_eq(log_source_needs_previous_run(pod, "proxy", recent_since), cases[i].needs_previous_run, "%s",
                     cases[i].name);
    }
}
