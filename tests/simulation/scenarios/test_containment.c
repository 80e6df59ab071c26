#include "tests/simulation/scenarios/script.h"

#include <criterion/criterion.h>

#define EIGHT_NODES "aaaaaaaa"
#define AUTO_REPAIR .options = {.node_controller = true, .auto_repair = true}
/* A canary without nodes promotes a release after 1 s, and arms the circuit breaker. */
#define EMPTY_CANARY CANARY(0, 1), .no_restarts_duration = 300

Test(containment, defects_stop_at_the_budget)
{
    expect_cases_pass(
        {"a pod that is Ready between crashes does not release the budget",
         EIGHT_NODES,
         {.reconcile_frequency = 10},
         "apply 2; wait 3600; harmed-count 1",
         {DEFECT_READY_BETWEEN_CRASHES}},
        {"a pod that crashes after its surge does not release the budget",
         EIGHT_NODES,
         {.reconcile_frequency = 10, .max_surge = {1}, .slow_start_increase = 1},
         "apply 2; wait 3600; harmed-count 1",
         {DEFECT_READY_BETWEEN_CRASHES}},
        {"a restarted pod is available after 30 s",
         "aa",
         {.min_ready_seconds = 5},
         "apply 2; wait 3; restart-container 0; wait 38; pods 2 1; wait 5; pods 2 2"},
        {"a clock that is behind does not shorten minReadySeconds",
         EIGHT_NODES,
         {.min_ready_seconds = 30},
         "set-clocks-behind; apply 2; wait 3600; harmed-count 1",
         {DEFECT_CRASHES_AFTER_DELAY}},
        {"a readiness outage of the old pods does not spread an unready release",
         EIGHT_NODES,
         {0},
         "apply 2; wait 60; start-readiness-outage; wait 3600; pods 2? 2? 1 1 1 1 1 1",
         {DEFECT_NEVER_READY}},
        {"maxSurge does not raise the limit on replacements of unavailable pods",
         "aaa",
         {.max_unavailable = {1}, .max_surge = {2}},
         "set-pod-unready 0; set-pod-unready 1; set-pod-unready 2; apply 2; wait 60; pods 2? 1? 1?",
         {DEFECT_NEVER_READY}},
        {"a newer template does not release the budget of a node that became NotReady",
         "aaa",
         {.min_ready_seconds = 20},
         "apply 2; wait 5; set-node-not-ready 0; wait 5; apply 3; wait 100; pods 3 1 1"},
        {"a modified pod does not end the replacement of an unavailable pod",
         "aaa",
         {0},
         "set-pod-unready 0; set-pod-unready 1; set-pod-unready 2; toggle-annotation-stripping; apply 2; wait 60; "
         "harmed-count 1",
         {DEFECT_NEVER_READY}},
        {"flapping is not progress",
         "aaa",
         {.min_ready_seconds = 10, .progress_deadline = 120},
         "apply 2; wait 130; ready-reason ProgressDeadlineExceeded; harmed-count 1",
         {DEFECT_FLAPS}},
        {"a superseded revision replaces no pod during the next canary",
         "aaaa",
         {CANARY(0, 60), .reconcile_frequency = 30},
         "apply 2; wait 65; pods 2 1 1 1; apply 3; wait 50; pods 2 1 1 1; apply 2; wait 100; pods 2 2 2 2"});
}

Test(containment, unhealthy_and_joining_nodes_block_nothing)
{
    expect_cases_pass({"an unreachable node keeps its pod until it reconnects",
                       "aaa",
                       {0},
                       "stop-node 0; wait 5; apply 2; wait 30; pods 1? 2 2; ready-reason Complete; start-node 0; "
                       "wait 10; pods 2 2 2",
                       {.tolerates_unready_nodes = true},
                       .options = {.node_controller = true}},
                      {"a NotReady node is updated last",
                       "aaa",
                       {0},
                       "set-node-not-ready 0; wait 5; apply 2; wait 1.5; pods 1 2? 1; wait 30; pods 2 2 2"},
                      {"a node under pressure is updated last",
                       "aaa",
                       {0},
                       "toggle-pressure 0; wait 5; apply 2; wait 1.5; pods 1 2? 1; wait 30; pods 2 2 2"},
                      {"degraded nodes have their own allowance of maxUnavailable",
                       "aaa",
                       {0},
                       "toggle-pressure 0; toggle-pressure 1; toggle-pressure 2; wait 5; apply 2; wait 600; "
                       "harmed-count 1",
                       {DEFECT_NEVER_READY}},
                      {"a joining node under pressure is reclassified at its first available pod",
                       "aa",
                       {.min_ready_seconds = 60},
                       "apply 2; wait 5; add-ready-node; wait 2; toggle-pressure 2; wait 200; pods 2 2 2"},
                      {"joining nodes do not use the budget",
                       "aaaa",
                       {0},
                       "apply 2; wait 1; start-continuous-joins 0; wait 9; ready-reason Complete"},
                      {"nodes that admission's nodeSelector excludes are not eligible",
                       "aaa",
                       {0},
                       "toggle-pool-label 0; apply 2; wait 60; pods 1 2 2; ready-reason Complete",
                       .options = {.admission_selects_pool = true}});
}

Test(containment, circuit_breaker_is_latched)
{
    expect_cases_pass(
        /* The third loss trips it. The node that replaced the first one got the release before that. */
        {"auto-repair does not refund the budget, and new nodes get the previous revision",
         EIGHT_NODES,
         {.min_ready_seconds = 60},
         "apply 2; wait 3600; ready-reason Halted; killed-count 4; pods 1 1 1 1 1 1 1 1",
         {DEFECT_KILLS_NODE},
         AUTO_REPAIR},
        {"graceful removals do not trip it",
         EIGHT_NODES,
         {.reconcile_frequency = 60},
         "apply 2; wait 130; remove-node-gracefully 0; remove-node-gracefully 1; remove-node-gracefully 2; "
         "wait 600; ready-reason Complete",
         AUTO_REPAIR},
        {"nodes with a crash-looping pod get the previous revision",
         "aaaa",
         {EMPTY_CANARY, .reconcile_frequency = 10},
         "apply 2; wait 900; ready-reason Halted; pods 1 1 1 1",
         {DEFECT_CRASHES_AFTER_DELAY}},
        {"a restart and a readiness outage do not reset it",
         "aaaa",
         {EMPTY_CANARY},
         "apply 2; wait 900; ready-reason Halted; restart-controller; wait 60; start-readiness-outage; wait 600; "
         "ready-reason Halted; pods 1 1 1 1; harmed-count 1",
         {DEFECT_NEVER_READY}},
        {"a node that the halted revision excludes does not get the previous revision",
         "aaaa",
         {EMPTY_CANARY},
         "toggle-pool-label 0; apply 2; wait 900; ready-reason Halted; pods - 1 1 1",
         {DEFECT_NEVER_READY, .pool_only = true}},
        {"resume resets it once",
         "aaaa",
         {EMPTY_CANARY},
         "apply 2; wait 900; resume; wait 10; pods-sorted 1 1 1 2?; wait 900; ready-reason Halted; pods 1 1 1 1",
         {DEFECT_NEVER_READY}},
        {"the promotion of a fix resets it",
         "aaaa",
         {EMPTY_CANARY},
         "apply 2; wait 900; ready-reason Halted; apply 3; wait 60; pods 3 3 3 3; ready-reason Complete",
         {DEFECT_NEVER_READY}});
}

Test(containment, promotion_requires_evidence)
{
    expect_cases_pass(
        {"time during which the canary is unready does not count",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 32; set-pod-unready c; wait 145; active 1; wait 10; active 2"},
        {"the replacement of a node that was lost while unready bakes for the whole duration",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 50; stop-node c; wait 5; delete-node c; wait 58; active 1; wait 10; active 2"},
        {"a restart keeps the bake time after an interruption that tolerance covers",
         "aaa",
         {CANARY(2, 300), .tolerance = 1},
         "apply 2; wait 10; set-pod-unready c; wait 200; restart-controller; wait 100; active 2"},
        {"a graceful removal keeps the elapsed time",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 50; toggle-cordon c; wait 1; delete-node c; wait 20; active 2"},
        {"graceful removals count towards no limit",
         "aaaaaa",
         {CANARY(1, 600)},
         "apply 2; wait 5; toggle-cordon c; wait 1; delete-node c; wait 5; toggle-cordon c; wait 1; delete-node c; "
         "wait 5; toggle-cordon c; wait 1; delete-node c; wait 5; pause-reason none; pods-sorted 1 1 2"},
        {"losing the last canary of a coverage value while it is unready pauses the canary",
         "Aaaa",
         {CANARY(2, 600), .arch_coverage = true},
         "apply 2; wait 10; stop-node 0; wait 5; delete-node 0; wait 5; pause-reason CanaryNodesLost"},
        {"restart counts survive the pod's deletion",
         "aa",
         {CANARY(1, 600)},
         "apply 2; wait 5; restart-container c; wait 15; restart-container c; wait 25; evict-pod c; wait 5; "
         "pause-reason none; restart-container c; wait 15; pause-reason Error"},
        {"a graceful node shutdown is not a restart",
         "aa",
         {CANARY(1, 600)},
         "apply 2; wait 5; shut-down-node c; wait 60; shut-down-node c; wait 60; shut-down-node c; wait 60; "
         "pause-reason none"},
        {"PodInitializing is a slow start",
         "aa",
         {CANARY(1, 60), .max_slow_start_duration = 30},
         "apply 2; wait 40; pause-reason SlowStartTimeoutExceeded",
         {DEFECT_NEVER_INITIALIZES}},
        {"an auto-paused canary that cannot start is rolled back after progressDeadline",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 590; ready-reason Paused; wait 20; ready-reason CanaryFailed; pods 1 1",
         {DEFECT_IMAGE_PULL_FAILS}},
        {"a flapping canary is rolled back after progressDeadline",
         "aa",
         {CANARY(1, 600), .no_restarts_duration = 300},
         "apply 2; wait 700; ready-reason CanaryFailed; pods 1 1",
         {DEFECT_FLAPS}},
        {"a rejected fix does not leave the earlier canary's broken pod",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 30; apply 3; wait 700; ready-reason CanaryFailed; pods 1 1",
         {DEFECT_NEVER_READY},
         {DEFECT_REJECTED}},
        {"a canary whose modified pod is never Ready is rolled back",
         "aa",
         {CANARY(1, 60)},
         "toggle-annotation-stripping; apply 2; wait 620; ready-reason CanaryFailed",
         {DEFECT_NEVER_READY}},
        {"a user's pause stops that deadline",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; pause-canary; wait 3600; ready-reason Paused",
         {DEFECT_NEVER_READY}},
        {"resume ends an auto-pause, and leaves auto-pause enabled",
         "aa",
         {CANARY(1, 600), .no_auto_fail = true},
         "apply 2; wait 80; pause-reason Error; resume; wait 2; pause-reason none; wait 400; pause-reason Error",
         {DEFECT_READY_BETWEEN_CRASHES}},
        {"a node under pressure is not a candidate",
         "aaa",
         {CANARY(1, 600)},
         "toggle-pressure 0; toggle-pressure 2; wait 1; apply 2; wait 5; pods 1 2 1"},
        {"the previous revision skips the canary, and an earlier one does not",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 100; apply 3; wait 100; apply 2; wait 1; active 2; wait 100; apply 1; wait 5; active 2"});
}

Test(containment, status_reports_broken_nodes)
{
    expect_cases_pass({"a completed rollout is Degraded until its pods recover",
                       "aaa",
                       {.progress_deadline = 60},
                       "apply 2; wait 600; set-pod-unready 0; set-pod-unready 1; wait 55; ready-reason Complete; "
                       "wait 10; ready-reason Degraded; wait 60; ready-reason Complete"},
                      {"the canary starts when a node becomes eligible",
                       "a",
                       {CANARY(1, 60)},
                       "delete-node 0; wait 60; apply 2; wait 60; ready-reason NoEligibleNodes; add-ready-node; "
                       "wait 10; ready-reason Baking"},
                      {"admission that strips annotations causes no busy loop",
                       "aa",
                       {CANARY(1, 600)},
                       "toggle-annotation-stripping; apply 2; wait 300; active 1"},
                      {"a surge pod without its annotations is recreated with a backoff",
                       "aa",
                       {.max_surge = {1}},
                       "toggle-annotation-stripping; apply 2; wait 300; pods 1+2 1; ready-reason Holding"});
}

Test(containment, invalid_spec_suspends_the_bake_time)
{
    expect_cases_pass({"the canary is not evaluated, so that time is no evidence",
                       "aaa",
                       {CANARY(1, 60)},
                       "apply 2; wait 10; toggle-malformed-spec; wait 100; toggle-malformed-spec; wait 45; active 1; "
                       "wait 15; active 2"});
}
