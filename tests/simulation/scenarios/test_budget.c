#include "tests/simulation/invariants/checker.h"
#include "tests/simulation/scenarios/operations.h"
#include "tests/simulation/scenarios/script.h"

#include <criterion/criterion.h>

#define TEN_NODES "aaaaaaaaaa"

Test(budget, max_unavailable_limits_deletions)
{
    expect_cases_pass(
        {"maxUnavailable Ready old pods are deleted at once",
         TEN_NODES,
         {.max_unavailable = {3}},
         "apply 2; wait 0.5; pods 1x 1x 1x 1 1 1 1 1 1 1"},
        {"an unready new pod consumes the budget",
         TEN_NODES,
         {.max_unavailable = {3}},
         "toggle-pause; apply 2; evict-pod 0; wait 3; set-pod-unready 0; toggle-pause; wait 0.5; "
         "pods 2? 1x 1x 1 1 1 1 1 1 1"},
        {"nodes without a pod consume the budget",
         TEN_NODES,
         {.max_unavailable = {3}},
         "toggle-freeze; apply 2; wait 0.1; evict-pod 0; evict-pod 1; evict-pod 2; wait 3; toggle-freeze; "
         "wait 0.5; pods 2? 2? 2? 1 1 1 1 1 1 1"},
        {"unready old pods are deleted first and consume the budget",
         TEN_NODES,
         {.max_unavailable = {3}},
         "set-pod-unready 7; set-pod-unready 8; set-pod-unready 9; apply 2; wait 0.5; "
         "pods 1 1 1 1 1 1 1 1x 1x 1x"},
        {"unready old pods are replaced without budget, subject to the rate limit",
         "aaaa",
         {.reconcile_frequency = 10},
         "set-pod-unready 1; set-pod-unready 2; set-pod-unready 3; apply 2; wait 9; pods 1 2 1? 1?; wait 10; "
         "pods 1 2 2 1?"},
        {"a percentage is relative to the eligible nodes and rounded up",
         "aaaaaa",
         {.max_unavailable = {30, true}},
         "toggle-no-schedule 5; apply 2; wait 0.5; pods 1x 1x 1 1 1 1"},
        {"an unready release stops at the budget and exceeds progressDeadline",
         "aaaa",
         {.progress_deadline = 60},
         "apply 2; wait 59; ready-reason Progressing; wait 3; ready-reason ProgressDeadlineExceeded; "
         "pods 2? 1 1 1",
         {DEFECT_NEVER_READY}},
        {"an unready release does not block the next release",
         "aaa",
         {0},
         "apply 2; wait 60; apply 3; wait 60; pods 3 3 3",
         {DEFECT_NEVER_READY}},
        {"a pod is available only after minReadySeconds",
         "aa",
         {.min_ready_seconds = 20},
         "apply 2; wait 21; pods 2 1; wait 1.5; pods 2 1x"},
        {"a pod stuck terminating consumes the budget",
         "aaa",
         {0},
         "block-termination 0; apply 2; wait 600; pods 1x 1 1"},
        {"maxPodSchedulerFailure exempts a node once its pod is stuck terminating",
         "aaa",
         {.max_scheduler_failures = 1},
         "block-termination 0; apply 2; wait 59; pods 1x 1 1; wait 10; pods 1x 2 2"});
}

Test(budget, reconcile_frequency_and_slow_start_limit_the_rate)
{
    expect_cases_pass(
        {"one batch is deleted per reconcileFrequency",
         "aaaaa",
         {.reconcile_frequency = 10, .max_unavailable = {2}},
         "apply 2; wait 9.5; pods 2 2 1 1 1; wait 1; pods 2 2 1x 1x 1"},
        {"deletions do not exceed the creations that slow start allows",
         "aaaaaa",
         {.reconcile_frequency = 10, .max_unavailable = {6}, .slow_start_increase = 1, .slow_start_interval = 15},
         "apply 2; wait 9; pods 2 1 1 1 1 1; wait 5; pods 2 2 1 1 1 1; wait 1.5; pods 2 2 1x 1 1 1"},
        {"maxParallelPodCreation limits creations per reconcileFrequency",
         "aaaa",
         {.reconcile_frequency = 10, .max_parallel_creations = 2},
         "apply 1; evict-pod 0; evict-pod 1; evict-pod 2; wait 9; pods 1 1 - 1; wait 4; pods 1 1 1 1"},
        {"slow start does not delay the pod for a new node",
         "aa",
         {.reconcile_frequency = 10, .slow_start_increase = 1, .slow_start_interval = 36000},
         "apply 1; evict-pod 0; evict-pod 1; wait 3; add-ready-node; wait 2; pods 1 - 1"},
        {"a paused rollout only creates missing pods",
         "aaa",
         {0},
         "toggle-pause; apply 2; evict-pod 1; wait 60; pods 1 2 1; ready-reason Paused"},
        {"a frozen rollout neither creates nor deletes pods",
         "aaa",
         {0},
         "toggle-freeze; apply 2; evict-pod 1; wait 60; pods 1 - 1; ready-reason Frozen"},
        {"pods on nodes that the new template excludes are deleted subject to the rate limit",
         "aaa",
         {.reconcile_frequency = 10},
         "toggle-pool-label 0; toggle-pool-label 1; apply 2; wait 5; pods - 1 1; wait 10; pods - 1 2; "
         "wait 10; pods - - 2",
         {.pool_only = true}},
        {"pods on nodes that become ineligible are deleted immediately",
         "aaa",
         {.reconcile_frequency = 10},
         "apply 1; toggle-pause; toggle-no-execute 0; toggle-no-execute 1; wait 2; pods - - 1"});
}

Test(budget, only_nodes_that_the_rollout_may_have_broken_consume_the_budget)
{
    expect_cases_pass({"a node that was NotReady before the rollout is exempt",
                       "aaa",
                       {0},
                       "stop-node 0; wait 5; apply 2; wait 30; pods 1 2 2; ready-reason Complete"},
                      {"an unready old pod on a NotReady node is replaced",
                       "aaa",
                       {0},
                       "set-node-not-ready 0; set-pod-unready 0; wait 5; apply 2; wait 30; pods 2 2 2"},
                      {"a node that becomes NotReady with its old pod is exempt",
                       "aaa",
                       {0},
                       "apply 2; wait 1.5; stop-node 2; wait 30; pods 2 2 1"},
                      {"a release that crashes nodes stops at the budget",
                       "aaaa",
                       {.min_ready_seconds = 60},
                       "apply 2; wait 600; pods 2 1 1 1",
                       {DEFECT_KILLS_NODE}},
                      {"a crashed node consumes the budget despite unreachable taints and a controller restart",
                       "aaaa",
                       {.min_ready_seconds = 60},
                       "apply 2; wait 60; restart-controller; wait 600; pods 2? 1 1 1",
                       {DEFECT_KILLS_NODE},
                       .options = {.node_controller = true}},
                      {"an updated node that loses a required label consumes the budget",
                       "aaa",
                       {0},
                       "apply 2; wait 3; toggle-pool-label 0; wait 60; pods - 1 1",
                       {DEFECT_NEVER_READY, .pool_only = true}},
                      {"the budget applies to the release after an aborted one",
                       "aaaa",
                       {.min_ready_seconds = 60},
                       "apply 2; wait 300; toggle-freeze; abort; wait 5; apply 3; wait 5; toggle-freeze; wait 600; "
                       "pods 3 2 2 2",
                       .release_3 = {DEFECT_KILLS_NODE}},
                      {"a pause applies to the release after an aborted one",
                       "aaa",
                       {0},
                       "apply 2; wait 30; toggle-freeze; abort; wait 5; apply 3; toggle-pause; wait 5; toggle-freeze; "
                       "wait 60; pods 2 2 2"},
                      {"a node that is unavailable for another reason does not block a rollback",
                       "aaa",
                       {0},
                       "apply 2; wait 2.5; toggle-pause; wait 5; block-termination 2; evict-pod 2; abort; wait 20; "
                       "pods 1 1 1x"},
                      {"reapplying the same template does not wait for a NotReady node",
                       "aaa",
                       {0},
                       "apply 2; wait 30; stop-node 0; wait 5; apply 2; wait 5; ready-reason Complete"},
                      {"a NotReady node without a pod gets one",
                       "aa",
                       {0},
                       "apply 1; toggle-freeze; evict-pod 0; wait 2; stop-node 0; toggle-freeze; wait 5; pods 1? 1"});
}

/* Node 0 is tainted between the deletion of its pod and the creation of the next. */
#define DISRUPT_AND_TAINT_NODE_0                                                     \
    "apply 2; wait 0.5; toggle-no-schedule 0; wait 5; restart-controller; wait 60; " \
    "pods - 1 1; ready-reason Progressing; "

Test(budget, disrupted_nodes_consume_the_budget_after_a_restart)
{
    expect_cases_pass(
        {"a disrupted node consumes the budget until it has a pod",
         "aaa",
         {0},
         DISRUPT_AND_TAINT_NODE_0 "toggle-no-schedule 0; wait 10; pods 2 2 2"},
        {"deleting a disrupted node releases the budget",
         "aaa",
         {0},
         DISRUPT_AND_TAINT_NODE_0 "delete-node 0; wait 10; pods 2 2; ready-reason Complete"},
        {"resume releases the budget of an ineligible node",
         "aaa",
         {0},
         DISRUPT_AND_TAINT_NODE_0 "resume; wait 10; pods - 2 2; ready-reason Complete"},
        {"a newer template does not release the budget",
         "aaa",
         {0},
         DISRUPT_AND_TAINT_NODE_0 "apply 3; wait 10; pods - 1 1; ready-reason Progressing"},
        {"reactivating a revision does not release the budget",
         "aaa",
         {.history_limit = 5},
         DISRUPT_AND_TAINT_NODE_0 "apply 3; wait 10; apply 2; wait 10; pods - 1 1; ready-reason Progressing"},
        {"removing and adding the taint does not release the budget",
         "aaa",
         {0},
         DISRUPT_AND_TAINT_NODE_0 "toggle-freeze; toggle-no-schedule 0; wait 5; toggle-no-schedule 0; wait 5; "
                                  "toggle-freeze; wait 60; pods - 1 1"},
        {"a node that becomes NotReady in the second of the deletion consumes the budget",
         "aaa",
         {0},
         "wait 0.2; apply 2; wait 0.3; stop-node 0; wait 5; restart-controller; wait 60; pods 1x 1 1; "
         "resume; wait 10; pods 1x 2 2"},
        {"a node that is drained after receiving its new pod does not consume the budget",
         "aaa",
         {.max_surge = {1}, .min_ready_seconds = 10},
         "apply 2; wait 5; toggle-no-schedule 0; wait 10; set-pod-unready 0; evict-pod 0; wait 2; "
         "evict-pod 0; wait 60; pods - 2 2; ready-reason Complete"},
        {"a pod that becomes Ready while its deletion is pending does not release the budget",
         "aaa",
         {0},
         "apply 2; wait 1.5; toggle-drop-deletions; toggle-no-execute 0; wait 10; toggle-drop-deletions; "
         "wait 60; pods - 1 1",
         .options = {.binding = BIND_BY_NODE_NAME}},
        {"a disrupted node that loses a required label consumes the budget",
         "aaa",
         {0},
         "apply 2; wait 3; toggle-pool-label 0; wait 5; restart-controller; wait 60; pods - 1 1",
         {DEFECT_NEVER_READY, .pool_only = true}});
}

Test(budget, pods_are_not_deleted_when_no_replacement_can_be_created)
{
    expect_cases_pass({"no pod is deleted for a template that admission rejects",
                       "aaa",
                       {0},
                       "apply 2; wait 60; pods 1 1 1; ready-reason Holding",
                       {DEFECT_REJECTED}},
                      {"the fix for a rejected template does not wait for the backoff",
                       "aa",
                       {0},
                       "apply 2; evict-pod 0; wait 300; apply 3; wait 0.5; pods 3? 1",
                       {DEFECT_REJECTED}},
                      {"a pod on a node with a NoSchedule taint is kept",
                       "aaa",
                       {0},
                       "toggle-no-schedule 1; apply 2; wait 30; pods 2 1 2; ready-reason Complete"},
                      {"no pod is replaced while the strategy is invalid",
                       "aaa",
                       {.malformed = true},
                       "apply 2; wait 60; pods 1 1 1; ready-reason InvalidSpec"});
}

Test(budget, replacement_pod_has_a_different_name)
{
    g_autoptr(Simulator) sim = checker_create_simulator(1, false);
    SimNode *node = sim_node_add(sim, (SimNodeState){.ready = true});
    sim->strategy.max_unavailable.value = 1;
    api_apply_eds(sim, 1);
    controller_process_start(sim);
    simulator_run(sim, MINUTE);
    operation_run(sim, "evict-pod", node);
    simulator_run(sim, MINUTE);
    cr_assert_eq(sim->pods->len, 2);
    cr_expect_str_neq(((SimPod *)sim->pods->pdata[0])->name, ((SimPod *)sim->pods->pdata[1])->name);
}

Test(budget, max_surge_and_topology_key_order_replacements)
{
    expect_cases_pass({"maxSurge creates the new pod before deleting the old pod",
                       "aaa",
                       {.max_surge = {2}},
                       "apply 2; wait 0.5; pods 1+2? 1+2? 1; wait 1; pods 1x+2 1x+2 1+2?; wait 5; pods 2 2 2"},
                      {"an unready surge pod does not cause a deletion",
                       "aaa",
                       {.max_surge = {1}},
                       "apply 2; wait 60; pods 1+2? 1 1",
                       {DEFECT_NEVER_READY}},
                      {"of two outdated pods, the available one is kept",
                       "a",
                       {.max_surge = {1}, .min_ready_seconds = 60},
                       "apply 2; wait 0.5; toggle-freeze; set-pod-unready 0; wait 150; apply 3; wait 1; toggle-freeze; "
                       "wait 0.5; pods 1x+2"},
                      {"a hostPort conflict falls back to deleting first",
                       "aa",
                       {.max_surge = {1}, .max_unavailable = {1}},
                       "apply 2; wait 0.5; pods 1x 1",
                       {.host_port = true}},
                      {"a hostPort conflict blocks the rollout if maxUnavailable is 0",
                       "aa",
                       {.max_surge = {1}},
                       "apply 2; wait 60; pods 1 1; ready-reason Holding",
                       {.host_port = true}},
                      {"a node without capacity falls back to deleting first",
                       "aa",
                       {.max_surge = {1}, .max_unavailable = {1}},
                       "toggle-pod-limit 0; toggle-pod-limit 1; apply 2; wait 1.5; pods 1x+2? 1+2?; wait 30; pods 2 2"},
                      {"each zone is completed before the next one starts",
                       "baab",
                       {.max_unavailable = {3}, .by_zone = true},
                       "apply 2; wait 0.5; pods 1 1x 1x 1; wait 1; pods 1 2? 2? 1; wait 1; pods 1x 2 2 1x"},
                      {"a NotReady node does not block the next zone",
                       "aab",
                       {.by_zone = true},
                       "stop-node 0; wait 5; apply 2; wait 30; pods 1 2 2"});
}
