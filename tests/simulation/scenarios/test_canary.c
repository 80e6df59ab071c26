#include "tests/simulation/scenarios/script.h"

#include <criterion/criterion.h>

Test(canary, promotion_requires_ready_pods_for_the_bake_time)
{
    expect_cases_pass(
        {"the bake time starts when the pods are Ready",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 61.5; pods-sorted 1 1 2; ready-reason Baking; active 1; wait 1; active 2; wait 10; "
         "pods 2 2 2; ready-reason Complete"},
        {"a canary whose pod is never Ready is not promoted",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 590; pods-sorted 1 1 2?; wait 20; active 1; pods 1 1 1; ready-reason CanaryFailed",
         {DEFECT_NEVER_READY}},
        {"the bake time continues across a controller restart",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 30; restart-controller; wait 31; active 1; wait 2; active 2"},
        {"a container restart resets noRestartsDuration",
         "aaa",
         {CANARY(1, 60), .no_restarts_duration = 30},
         "apply 2; wait 50; restart-container c; wait 39; active 1; wait 2; active 2"},
        {"a NotReady node resets noRestartsDuration",
         "aaa",
         {CANARY(1, 60), .no_restarts_duration = 30},
         "apply 2; wait 50; stop-node c; wait 5; start-node c; wait 29; active 1; wait 2; active 2"},
        {"tolerance 1 allows one of three pods to be unready",
         "aaaa",
         {CANARY(3, 60), .tolerance = 1},
         "apply 2; wait 30; set-pod-unready c; wait 33; active 2"},
        {"no unready pod is tolerated by default",
         "aaaa",
         {CANARY(3, 60)},
         "apply 2; wait 30; set-pod-unready c; wait 60; active 1"},
        {"tolerance does not apply to the only node with a coverage value",
         "Aaaa",
         {CANARY(2, 60), .tolerance = 1, .arch_coverage = true},
         "apply 2; wait 30; set-pod-unready 0; wait 60; active 1"},
        {"a canary without candidate nodes is not promoted",
         "aa",
         {CANARY(1, 5), .node_selector = true},
         "toggle-canary-label 0; toggle-canary-label 1; apply 2; wait 60; active 1; ready-reason Holding; "
         "toggle-canary-label 1; wait 4; pods 1 2"},
        {"replicas 0 waits for the duration without creating pods",
         "aa",
         {CANARY(0, 60)},
         "apply 2; wait 59; pods 1 1; wait 10; pods 2 2"},
        {"a frozen canary is not promoted",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 10; toggle-freeze; wait 100; active 1; toggle-freeze; wait 1; active 2"},
        {"a new node gets the active revision",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; add-ready-node; wait 5; pods-sorted 1 1 2"},
        {"a stuck rollout does not block the next release's canary",
         "aaaa",
         {CANARY(1, 60), .no_auto_fail = true},
         "apply 2; wait 1; validate; wait 60; pods-sorted 1 1 1 2?; apply 3; wait 5; pods-sorted 1 1 2? 3",
         {DEFECT_NEVER_READY}});
}

Test(canary, unhealthy_pods_pause_or_fail_the_canary)
{
    expect_cases_pass(
        {"restarts pause the canary, then fail it and roll it back",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 55; pause-reason none; wait 10; pause-reason Error; wait 300; ready-reason CanaryFailed; pods "
         "1 1 1; active 1",
         {DEFECT_CRASHES_AFTER_DELAY}},
        {"the canary stays paused after its pod recovers",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; restart-container c; wait 10; restart-container c; wait 20; restart-container c; wait 300; "
         "pause-reason Error; unpause-canary; wait 1; active 2"},
        {"an image pull error pauses the canary",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 3; pause-reason ImagePullBackOff",
         {DEFECT_IMAGE_PULL_FAILS}},
        {"an image pull error does not pause the canary before maxSlowStartDuration",
         "aa",
         {CANARY(1, 60), .max_slow_start_duration = 30},
         "apply 2; wait 30; pause-reason none; wait 2; pause-reason ImagePullBackOff",
         {DEFECT_IMAGE_PULL_FAILS}},
        {"Failed pods count as restarts",
         "aa",
         {CANARY(1, 60), .no_auto_pause = true},
         "apply 2; wait 600; ready-reason CanaryFailed; pods 1 1",
         {DEFECT_PODS_FAIL}},
        {"exceeding canaryTimeout fails the canary",
         "aa",
         {CANARY(1, 60), .canary_timeout = 100},
         "apply 2; wait 99; ready-reason Progressing; wait 6; ready-reason CanaryFailed; pods 1 1",
         {DEFECT_NEVER_READY}},
        {"architecture coverage detects a release that crashes only on arm64",
         "aaaaA",
         {CANARY(1, 60), .arch_coverage = true},
         "apply 2; wait 400; ready-reason CanaryFailed; pods 1 1 1 1 1",
         {DEFECT_CRASHES_AFTER_DELAY, .only_on_arm64 = true}},
        {"a paused canary's node without a pod gets the active revision",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; pause-canary; evict-pod c; wait 5; pods 1 1; ready-reason Paused"},
        {"a rollback proceeds while the rolling update is paused",
         "aaa",
         {CANARY(2, 60)},
         "toggle-pause; apply 2; wait 5; pods-sorted 1 2 2; abort; wait 5; pods 1 1 1"},
        {"a failed template stays failed when applied again",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; abort; wait 5; apply 1; wait 5; ready-reason Complete; apply 2; wait 5; "
         "ready-reason CanaryFailed; pods 1 1"},
        {"--revert-failed-template restores the active template",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; abort; wait 10; ready-reason Complete",
         .options = {.revert_failed_template = true}},
        {"a reverted template stays failed even if the active revision has also failed",
         "aa",
         {.step_count = 1, .steps = {{{1}, 600}}, .node_selector = true},
         "toggle-canary-label 0; toggle-canary-label 1; apply 1; abort; wait 5; apply 2; wait 5; abort; "
         "wait 300; toggle-canary-label 0; apply 2; wait 5; canary-count 0",
         .options = {.revert_failed_template = true}},
        {"retry restarts the canary and its bake time",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 50; abort; wait 10; retry; wait 61; pods-sorted 1 2; active 1; wait 2; active 2"});
}

Test(canary, steps_and_gates_control_promotion)
{
    expect_cases_pass(
        {"manual mode waits for validate",
         "aa",
         {CANARY(1, 5), .manual_validation = true},
         "apply 2; wait 3600; ready-reason AwaitingApproval; validate; wait 5; pods 2 2"},
        {"each step adds to the previous step's nodes",
         "aaaaa",
         {.step_count = 3, .steps = {{{1}, 20}, {{2}, .pause = SIM_PAUSE_INDEFINITE}, {{4}, .pause = SIM_PAUSE_NONE}}},
         "apply 2; wait 21; step 0; pods-sorted 1 1 1 1 2; wait 600; step 1; pods-sorted 1 1 1 2 2; "
         "ready-reason AwaitingApproval; promote; wait 3; step 2; canary-count 4; active 1; wait 2; active 2"},
        {"promote ends only the current step",
         "aaa",
         {.step_count = 2, .steps = {{{1}, 600}, {{2}, 600}}},
         "apply 2; wait 5; promote; wait 5; restart-controller; wait 60; step 1; active 1"},
        {"validate skips all steps",
         "aaa",
         {.step_count = 2, .steps = {{{1}, 600}, {{2}, 600}}},
         "apply 2; wait 5; validate; wait 1; active 2"},
        {"a large step updates only as many nodes at once as the first step",
         "aaaaa",
         {.step_count = 2, .steps = {{{1}, 5}, {{4}, 600}}},
         "apply 2; wait 7.5; canary-count 4; pods-sorted 1 1 1 1x 2"},
        {"a canary node that fails without ever having the canary's pod is replaced",
         "aaaa",
         {.step_count = 2, .steps = {{{1}, 5}, {{3}, 600}}, .node_selector = true},
         "toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; apply 2; wait 3; "
         "toggle-canary-label 1; toggle-canary-label 2; wait 4.5; pods 2 1x 1 1; pause-canary; wait 1; "
         "stop-node 1; wait 5; unpause-canary; wait 60; pods 2 1? 2 1",
         .options = {.node_controller = true}},
        {"an unready pod that predates a reused revision's canary does not block the step",
         "aaaa",
         {.history_limit = 5, .step_count = 2, .steps = {{{1}, 5}, {{4}, 60}}, .node_selector = true, .tolerance = 1},
         "toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; apply 3; wait 1; validate; "
         "wait 100; apply 2; wait 1; validate; wait 100; apply 1; wait 3; toggle-canary-label 1; toggle-canary-label "
         "2; toggle-canary-label 3; "
         "wait 4.5; canary-count 4; stop-node 3; wait 600; pods 1 1 1 2?; active 1",
         .options = {.node_controller = true}},
        {"an unready active pod that has been available does not block the step",
         "aaaa",
         {.step_count = 2, .steps = {{{1}, 5}, {{4}, 60}}, .node_selector = true, .tolerance = 1},
         "toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; apply 2; wait 0.5; "
         "evict-pod 3; wait 2.5; toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; "
         "wait 4.5; canary-count 4; stop-node 3; wait 600; pods 2 2 2 1?; active 2",
         .options = {.node_controller = true}},
        {"a metric that exceeds failureLimit fails the canary",
         "aa",
         {CANARY(1, 300), .metric_gate = true, .failure_limit = 1},
         "apply 2; wait 61; ready-reason Baking; wait 5; ready-reason CanaryFailed; pods 1 1",
         {DEFECT_FAILS_METRICS}},
        {"an unavailable provider blocks promotion",
         "aa",
         {CANARY(1, 30), .metric_gate = true},
         "apply 2; wait 10; toggle-provider-outage; wait 300; ready-reason AwaitingGates; active 1; "
         "toggle-provider-outage; wait 61; active 2"},
        {"promotion waits for the confirm-promotion webhook",
         "aa",
         {CANARY(1, 5), .confirmation_gate = true},
         "apply 2; wait 300; ready-reason AwaitingApproval; toggle-confirmation; wait 61; active 2"});
}

Test(canary, replacement_of_lost_nodes_is_limited)
{
    expect_cases_pass(
        {"a node that no longer matches nodeSelector is replaced and rolled back",
         "aaa",
         {CANARY(1, 600), .node_selector = true},
         "toggle-canary-label 1; toggle-canary-label 2; apply 2; wait 5; pods 2 1 1; toggle-canary-label 1; "
         "toggle-canary-label 0; wait 5; pods 1 2 1"},
        {"a NotReady node stays in the canary",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 5; stop-node c; wait 3600; pods-sorted 1 1 2?; active 1",
         .options = {.node_controller = true}},
        {"two deleted Ready nodes are replaced, and a third pauses the canary",
         "aaaaa",
         {CANARY(1, 600)},
         "apply 2; wait 5; delete-node c; wait 5; delete-node c; wait 5; pods-sorted 1 1 2; delete-node c; "
         "wait 5; pods 1 1; pause-reason CanaryNodesLost"},
        {"a node that is lost repeatedly counts once",
         "aaa",
         {CANARY(1, 600), .node_selector = true},
         "toggle-canary-label 1; toggle-canary-label 2; apply 2; wait 5; toggle-canary-label 0; wait 5; "
         "toggle-canary-label 0; wait 5; toggle-canary-label 0; wait 5; toggle-canary-label 0; wait 5; "
         "toggle-canary-label 0; wait 5; toggle-canary-label 0; wait 5; pods 2 1 1; pause-reason none"},
        {"a release that crashes nodes is paused after losing two",
         "aaaaaa",
         {CANARY(1, 600)},
         "apply 2; wait 3600; killed-count 2; pause-reason CanaryNodesLost",
         {DEFECT_KILLS_NODE},
         .options = {.node_controller = true, .auto_repair = true}},
        {"unpausing resets the count of lost nodes",
         "aaaaaa",
         {CANARY(1, 600), .no_restarts_duration = 300, .no_auto_fail = true},
         "apply 2; wait 600; unpause-canary; wait 3600; killed-count 4; pause-reason CanaryNodesLost",
         {DEFECT_KILLS_NODE},
         .options = {.node_controller = true, .auto_repair = true}});
}

/* Release 2 is promoted early, and then crashes on node 0, the only candidate for a canary. Node 0 gets release 1
 * again. */
#define HALT_RELEASE_2                                                               \
    "toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; apply 2; " \
    "wait 3; validate; wait 100; pods 1 2 1 1; ready-reason Halted; "
#define HALT_STRATEGY CANARY(1, 600), .reconcile_frequency = 30, .progress_deadline = 60, .node_selector = true
#define CRASHES_ON_ARM64                                  \
    {                                                     \
        DEFECT_CRASHES_AFTER_DELAY, .only_on_arm64 = true \
    }

Test(canary, halt_and_rollback_protect_nodes_after_promotion)
{
    expect_cases_pass(
        {"deleting the crashing pod does not end a halt",
         "Aaaa",
         {HALT_STRATEGY},
         HALT_RELEASE_2 "evict-pod 0; evict-pod 1; wait 600; pods 1 1 1 1; ready-reason Halted",
         CRASHES_ON_ARM64},

        {"the next canary does not end a halt caused by a surge pod",
         "Aaaa",
         {CANARY(1, 600), .max_surge = {1}, .min_ready_seconds = 20, .progress_deadline = 60, .node_selector = true},
         "toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; apply 2; wait 3; validate; "
         "wait 100; pods 1 1 1 1; ready-reason Halted; apply 3; wait 400; pods 3 1 1 1",
         CRASHES_ON_ARM64},
        {"failing the old pod's revision does not end a halt caused by a surge pod",
         "Aaaa",
         {CANARY(1, 600), .max_surge = {1}, .min_ready_seconds = 20, .progress_deadline = 60, .node_selector = true},
         "toggle-canary-label 1; toggle-canary-label 2; toggle-canary-label 3; apply 3; wait 60; apply 2; "
         "wait 3; validate; wait 100; ready-reason Halted; abort-release-3; wait 60; "
         "ready-reason Halted; pods 1 1 1 1",
         CRASHES_ON_ARM64},
        {"the next canary does not end the halt by replacing the crashing pods",
         "Aaaa",
         {HALT_STRATEGY},
         HALT_RELEASE_2 "apply 3; wait 100; restart-controller; wait 400; pods 3 2 1 1; "
                        "ready-reason Baking; wait 300; pods 3 3 3 3",
         {DEFECT_CRASHES_AFTER_DELAY, .only_on_arm64 = true}},
        {"reverting a failed template does not end the halt",
         "Aaaa",
         {HALT_STRATEGY},
         HALT_RELEASE_2 "apply 3; wait 10; abort; wait 500; pods 1 2 1 1; ready-reason CanaryFailed",
         {DEFECT_CRASHES_AFTER_DELAY, .only_on_arm64 = true},
         .options = {.revert_failed_template = true}},
        {"a rollback skips a halted revision",
         "Aaaa",
         {HALT_STRATEGY},
         HALT_RELEASE_2 "apply 3; wait 10; validate; wait 200; pods 3 3 3 3; abort; wait 60; pods 1 1 1 1",
         {DEFECT_CRASHES_AFTER_DELAY, .only_on_arm64 = true}},
        {"with revisionHistoryLimit 0, abort works until the last pod is available",
         "a",
         {.history_limit = 0},
         "apply 2; wait 60; pods 2?; abort; wait 10; pods 1",
         {DEFECT_NEVER_READY}},
        {"after the active ERS is deleted, a failed canary's pods do not block a new release",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 5; toggle-freeze; wait 1; abort; wait 1; delete-ers-1; wait 5; apply 3; "
         "toggle-freeze; wait 60; pods 3 3 3"},
        {"abort rolls back to the previous revision",
         "aaaa",
         {CANARY(1, 5), .reconcile_frequency = 30},
         "apply 2; wait 45; pods-sorted 1 2 2 2; abort; wait 10; pods 1 1 1 1; active 1; "
         "ready-reason CanaryFailed"},
        {"a rollback keeps its concurrency limit when a pod with an unconfirmed deletion is orphaned",
         "aaa",
         {.history_limit = 5, .min_ready_seconds = 5},
         "apply 2; wait 60; toggle-drop-deletions; abort; wait 5.5; orphan-pod 0; wait 0.1; "
         "toggle-drop-deletions; evict-pod 0; wait 3; pods 1 2 2"},
        {"a rollback keeps its concurrency limit across a controller restart and a retry",
         "aaaa",
         {CANARY(1, 600), .node_selector = true, .min_ready_seconds = 5},
         "toggle-canary-label 0; toggle-canary-label 1; toggle-canary-label 2; apply 2; wait 5; validate; "
         "wait 60; abort; wait 3; set-pod-unready 0; restart-controller; wait 30; pods 1? 2 2 2; retry; "
         "wait 30; pods 1? 2 2 2"},
        {"abort rolls back a completed rollout",
         "aa",
         {CANARY(1, 5)},
         "apply 2; wait 60; ready-reason Complete; abort; wait 10; pods 1 1"},
        {"reapplying a revision that still has Ready pods skips the canary",
         "aaaa",
         {CANARY(1, 5), .reconcile_frequency = 30},
         "apply 2; wait 15; active 2; apply 1; wait 0.5; active 1; canary-count 0"},
        {"reapplying a revision outside the rollback window starts a new canary",
         "aa",
         {CANARY(1, 60)},
         "apply 3; wait 100; apply 2; wait 100; pods 2 2; apply 1; wait 61; active 2; pods-sorted 1 2; wait 2; active "
         "1"},
        {"clearing the status does not promote the canary",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 5; clear-status; wait 5; active 1; canary-count 1; pods-sorted 1 1 2"},
        {"forbidden ERS writes block the rollout, and the EDS reports it",
         "aa",
         {CANARY(1, 5)},
         "toggle-ers-writes-forbidden; apply 2; wait 60; pods 1 1; ready-reason Holding; "
         "toggle-ers-writes-forbidden; wait 60; pods 2 2"},
        {"orphaning the active ERS neither deletes its pods nor blocks the next release",
         "aa",
         {CANARY(1, 5)},
         "orphan-ers 1; wait 5; pods 1 1; active 1; ready-reason Complete; apply 2; wait 60; pods 2 2"},
        {"a rejected ERS adoption does not stop pod creation, and the status reports it",
         "aa",
         {0},
         "toggle-ers-writes-forbidden; orphan-ers 1; wait 1; evict-pod 0; wait 10; pods 1 1; error-reason Blocked; "
         "toggle-ers-writes-forbidden; wait 40; error-reason none"},
        {"reapplying the active template ends the canary without failing it",
         "aa",
         {CANARY(1, 60)},
         "apply 2; wait 5; apply 1; wait 5; pods 1 1; ready-reason Complete"},
        {"a new template reuses the canary nodes and resets the bake time",
         "aaa",
         {CANARY(1, 60)},
         "apply 2; wait 50; apply 3; wait 61; pods-sorted 1 1 3; active 1; wait 2; active 3"});
}

/* Leaves node 0 as the only candidate, and starts the canary of release 2. */
#define START_CANARY_ON_NODE_0 "toggle-canary-label 1; toggle-canary-label 2; apply 2; wait 10; "

Test(canary, rollback_after_a_restart_waits_only_for_nodes_that_it_may_have_disrupted)
{
    expect_cases_pass(
        {"a node that becomes unavailable after the restart does not block an abort",
         "aaa",
         {CANARY(1, 600), .node_selector = true},
         START_CANARY_ON_NODE_0 "restart-controller; wait 30; evict-pod 2; wait 5; set-pod-unready 2; abort; "
                                "wait 30; pods 1 1 1?"},
        {"a node that becomes unavailable after the restart does not block reapplying the active template",
         "aaa",
         {CANARY(1, 600), .node_selector = true},
         START_CANARY_ON_NODE_0 "restart-controller; wait 30; evict-pod 2; wait 5; set-pod-unready 2; apply 1; "
                                "wait 30; pods 1 1 1?"},
        {"an unavailable node added after the restart does not block a rollback",
         "aaa",
         {CANARY(1, 600), .node_selector = true},
         START_CANARY_ON_NODE_0 "restart-controller; wait 30; add-ready-node; wait 5; set-pod-unready 3; abort; "
                                "wait 30; pods 1 1 1 1?"},
        {"a lost canary node whose rollback is incomplete blocks a rollback",
         "aaa",
         {CANARY(1, 600), .node_selector = true, .min_ready_seconds = 20},
         START_CANARY_ON_NODE_0 "wait 30; toggle-canary-label 1; toggle-canary-label 0; wait 5; "
                                "set-pod-unready 0; wait 30; restart-controller; wait 30; abort; wait 30; pods 1? 2 1"},
        {"a disrupted node that became ineligible does not block a rollback",
         "aaaa",
         {CANARY(1, 600), .node_selector = true},
         "toggle-canary-label 0; toggle-canary-label 1; toggle-canary-label 2; apply 2; wait 5; validate; "
         "wait 0.5; toggle-no-schedule 0; wait 5; apply 3; wait 10; restart-controller; abort; wait 60; "
         "pods - 1 1 2"},
        {"a node whose pod predates the canary does not block a rollback",
         "aaa",
         {CANARY(1, 600), .node_selector = true},
         START_CANARY_ON_NODE_0 "block-termination 2; evict-pod 2; wait 5; toggle-freeze; abort; wait 5; "
                                "restart-controller; wait 5; toggle-freeze; wait 30; pods 1 1 1x"});
}
