/* The classification of one node. docs/rollouts.md specifies the expected values. */
#include <criterion/criterion.h>

#include "strategy/nodes/classify.h"
#include "tests/unit/strategy/rollout_fixture.h"

#define SURGE "'rollingUpdate':{'maxSurge':1}"
#define CANARY "'canary':{'replicas':1}"
#define RESTARTED(revision, last_run_seconds, ready_seconds) \
    {                                                        \
        revision, 0, 1, last_run_seconds, ready_seconds      \
    }

/* The defaults are UNAVAILABLE_NONE and BUDGET_ROLLING_UPDATE. */
#define EXPECT(phase_suffix, operation_suffix) NODE_PHASE_##phase_suffix, NODE_OP_##operation_suffix

static const struct {
    const char *name;
    NodeSpec node;
    NodeUpdatePhase phase;
    NodeOperationType operation;
    UnavailableCause cause;
    BudgetClass budget_class;
    const char *strategy;
    bool canary_paused, halted;
    const char *created_revision; /* not checked if NULL */
} CASES[] = {
    /* clang-format off */
    {"an empty node gets a pod of the active revision",
     {.flags = 0}, EXPECT(NEEDS_POD, CREATE_POD), UNAVAILABLE_NO_AVAILABLE_POD, .created_revision = "active"},
    {"a node that joins after the promotion is exempt from slow start and from the budget",
     {.flags = NEW_NODE}, EXPECT(NEEDS_POD, CREATE_POD_ON_NEW_NODE)},
    {"a NotReady node gets a pod, and does not count against the budget",
     {.flags = FAILED_BEFORE_ROLLOUT}, EXPECT(NEEDS_POD, CREATE_POD), UNAVAILABLE_NONE, BUDGET_UNHEALTHY_NODE},
    {"a creation in flight is not repeated",
     {.flags = CREATION_IN_FLIGHT}, EXPECT(AWAITING_POD, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a terminating pod delays its replacement",
     {{{"old", TERMINATING}}}, EXPECT(AWAITING_POD, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a Failed pod is deleted",
     {{{"active", FAILED}}}, EXPECT(AWAITING_POD, CLEAN_UP_POD), UNAVAILABLE_NO_AVAILABLE_POD},
    {"an unready new pod counts against the budget",
     {{{"active", UNREADY}}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a pod is unavailable until it has been Ready for minReadySeconds",
     {{{"active", CREATED_10S_AGO}}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD,
     .strategy = "'minReadySeconds':11"},
    {"a pod is available when it has been Ready for minReadySeconds",
     {{{"active", CREATED_10S_AGO}}}, EXPECT(UPDATED, NONE), .strategy = "'minReadySeconds':10"},
    {"a pod that is unscheduled for an hour is stuck",
     {{{"active", UNSCHEDULABLE}}}, EXPECT(STARTING, NONE), UNAVAILABLE_POD_STUCK},
    {"a duplicate pod is deleted", {{{"active"}, {"active"}}}, EXPECT(UPDATED, CLEAN_UP_POD)},
    {"an orphan is adopted before it is replaced", {{{"old", ORPHAN}}}, EXPECT(OUTDATED, ADOPT_POD)},
    {"an available old pod is replaced", {{{"old"}}}, EXPECT(OUTDATED, REPLACE_POD)},
    {"an unavailable old pod has its own operation",
     {{{"old", UNREADY}}}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a deletion in flight counts against the budget",
     {{{"old", DELETION_IN_FLIGHT}}}, EXPECT(AWAITING_POD, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a deletion without a response counts against the budget, and is repeated",
     {{{"old", DELETION_UNCONFIRMED}}}, EXPECT(OUTDATED, REPLACE_POD), UNAVAILABLE_DELETION_UNCONFIRMED},
    {"a pod without the drain label is patched", {{{"active", NO_DRAIN_LABEL}}}, EXPECT(UPDATED, RELABEL_POD)},
    {"a Ready pod that admission has modified counts against the budget",
     {{{"active", MODIFIED}}}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD), UNAVAILABLE_POD_MODIFIED},

    /* Restarts. */
    {"a restarted pod is unavailable for at least 30 s",
     {{RESTARTED("active", 5, 29)}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a pod that ran for 5 s is available after 30 s", {{RESTARTED("active", 5, 30)}}, EXPECT(UPDATED, NONE)},
    {"a restarted pod is unavailable for twice its previous run",
     {{RESTARTED("active", 60, 119)}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},
    {"a pod that ran for 60 s is available after 120 s", {{RESTARTED("active", 60, 120)}}, EXPECT(UPDATED, NONE)},
    {"a restarted pod is unavailable until noRestartsDuration after a long run",
     {{RESTARTED("active", 1000, 89)}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD,
     .strategy = "'canary':{'noRestartsDuration':'90s'}"},
    {"noRestartsDuration limits the wait after a restart",
     {{RESTARTED("active", 1000, 90)}}, EXPECT(UPDATED, NONE), .strategy = "'canary':{'noRestartsDuration':'90s'}"},
    {"a longer minReadySeconds applies to a restarted pod",
     {{RESTARTED("active", 5, 59)}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD,
     .strategy = "'minReadySeconds':60"},
    {"a restarted old pod is available when it is Ready", {{RESTARTED("old", 60, 1)}}, EXPECT(OUTDATED, REPLACE_POD)},
    {"the old pod stays while the surge pod is Ready between crashes",
     {{{"old"}, RESTARTED("active", 5, 4)}}, EXPECT(SURGING, WAIT), .strategy = SURGE},

    /* Joining nodes. */
    {"a joining node's first pod uses no budget while it starts",
     {{{"active", UNREADY | CREATED_10S_AGO}}, NEW_NODE}, EXPECT(STARTING, NONE)},
    {"a joining node uses the budget after progressDeadline",
     {{{"active", UNREADY | CREATED_10S_AGO}}, NEW_NODE}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD,
     .strategy = "'progressDeadline':'5m'"},
    {"a joining node uses the budget when its first pod crashes",
     {{{"active", UNREADY | CREATED_10S_AGO, 1}}, NEW_NODE}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD},

    /* Unreachable nodes. */
    {"an unreachable node keeps its old pod", {{{"old"}}, UNREACHABLE}, EXPECT(SKIPPED, NONE), UNAVAILABLE_NONE,
     BUDGET_UNHEALTHY_NODE},
    {"an unreachable node keeps its unready old pod",
     {{{"old", UNREADY}}, UNREACHABLE}, EXPECT(SKIPPED, NONE), UNAVAILABLE_NONE, BUDGET_UNHEALTHY_NODE},
    {"an unreachable node keeps a pod that only the new template excludes",
     {{{"old"}}, UNREACHABLE | LABEL_REMOVED}, EXPECT(SKIPPED, NONE), UNAVAILABLE_NONE, BUDGET_UNHEALTHY_NODE},
    {"an unreachable node with an updated pod counts against the budget",
     {{{"active"}}, UNREACHABLE}, EXPECT(UPDATED, WAIT), UNAVAILABLE_NODE_DEGRADED},
    {"an unreachable node with a record counts against the budget",
     {{{"old", TERMINATING}}, UNREACHABLE, {"active"}}, EXPECT(AWAITING_POD, WAIT), UNAVAILABLE_NODE_DEGRADED},

    /* Unhealthy nodes. */
    {"a node that was NotReady before the rollout is updated within its own allowance",
     {{{"old"}}, FAILED_BEFORE_ROLLOUT}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD), UNAVAILABLE_NONE,
     BUDGET_UNHEALTHY_NODE},
    {"a node that fails before its pod is replaced is updated within that allowance",
     {{{"old"}}, FAILED_DURING_ROLLOUT}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD), UNAVAILABLE_NONE,
     BUDGET_UNHEALTHY_NODE},
    {"a node under pressure is updated within that allowance",
     {{{"old"}}, PRESSURE}, EXPECT(OUTDATED, REPLACE_POD), UNAVAILABLE_NONE, BUDGET_UNHEALTHY_NODE},
    {"an unhealthy node uses that allowance until its new pod is available",
     {{{"active", UNREADY}}, PRESSURE, {"active", .previous_health = NODE_UNDER_PRESSURE}}, EXPECT(STARTING, WAIT),
     UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_UNHEALTHY_NODE},
    {"a node that is as unhealthy as before its update has recovered",
     {{{"active"}}, PRESSURE, {"active", .previous_health = NODE_UNDER_PRESSURE}}, EXPECT(UPDATED, NONE),
     UNAVAILABLE_NONE, BUDGET_UNHEALTHY_NODE},
    {"a node that fails after its pod was replaced counts against the budget",
     {{{"active", UNREADY}}, FAILED_DURING_ROLLOUT}, EXPECT(STARTING, WAIT), UNAVAILABLE_NODE_DEGRADED},

    /* Records, and ineligible nodes. */
    {"a record does not count before the old pod is deleted",
     {{{"old"}}, .record = {"active"}}, EXPECT(OUTDATED, REPLACE_POD)},
    {"a record stops counting when the new pod is available", {{{"active"}}, .record = {"active"}}, EXPECT(UPDATED, NONE)},
    {"a record counts despite an available pod if the node has come under pressure",
     {{{"active"}}, PRESSURE, {"active"}}, EXPECT(UPDATED, WAIT), UNAVAILABLE_NODE_DEGRADED},
    {"a record counts on a node that joined during the rollout",
     {{{"active", UNREADY | CREATED_10S_AGO}}, NEW_NODE, {"active"}}, EXPECT(STARTING, WAIT),
     UNAVAILABLE_NO_AVAILABLE_POD},
    {"a record of a superseded revision still counts",
     {{{"old"}}, FAILED_DURING_ROLLOUT, {"old"}}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD), UNAVAILABLE_NODE_DEGRADED},
    {"a record of a failed revision does not count",
     {.flags = NO_SCHEDULE_TAINT, .record = {"failed"}}, EXPECT(NO_POD_NEEDED, NONE)},
    {"a record does not count if a later template excludes the node",
     {.flags = LABEL_REMOVED, .record = {"old"}}, EXPECT(NO_POD_NEEDED, NONE)},
    {"an ineligible node gets no pod", {.flags = NO_SCHEDULE_TAINT}, EXPECT(NO_POD_NEEDED, NONE)},
    {"a node that is tainted after its pod was deleted counts against the budget",
     {.flags = NO_SCHEDULE_TAINT, .record = {"active"}}, EXPECT(NO_POD_NEEDED, WAIT), UNAVAILABLE_DISRUPTED_INELIGIBLE},
    {"a node that loses a label after its pod was deleted counts against the budget",
     {.flags = LABEL_REMOVED, .record = {"active"}}, EXPECT(NO_POD_NEEDED, WAIT), UNAVAILABLE_DISRUPTED_INELIGIBLE},
    {"a NoSchedule taint keeps the old pod", {{{"old"}}, NO_SCHEDULE_TAINT}, EXPECT(SKIPPED, NONE)},
    {"a NoExecute taint deletes the pod", {{{"active"}}, NO_EXECUTE_TAINT}, EXPECT(NO_POD_NEEDED, CLEAN_UP_POD)},
    {"a pod that only the new template excludes is deleted within the rate limit",
     {{{"old"}}, LABEL_REMOVED}, EXPECT(OUTDATED, DELETE_EXCLUDED_POD)},
    {"the pod of a deleted node is deleted",
     {{{"active"}}, NODE_DELETED}, EXPECT(NO_POD_NEEDED, DELETE_POD_WITHOUT_NODE)},

    /* Surge. */
    {"with maxSurge, the new pod is created first", {{{"old"}}}, EXPECT(OUTDATED, CREATE_SURGE_POD), .strategy = SURGE},
    {"the old pod stays until the surge pod is available",
     {{{"old"}, {"active", UNREADY}}}, EXPECT(SURGING, WAIT), .strategy = SURGE},
    {"the old pod is deleted when the surge pod is available",
     {{{"old"}, {"active"}}}, EXPECT(SURGING, DELETE_SURGED_POD), .strategy = SURGE},
    {"the old pod is deleted first if the surge pod is unschedulable",
     {{{"old"}, {"active", UNSCHEDULABLE}}}, EXPECT(SURGING, REPLACE_POD), .strategy = SURGE},
    {"a surge lasts until the watch shows the deletion",
     {{{"old", DELETION_IN_FLIGHT}, {"active"}}}, EXPECT(ENDING_SURGE, NONE), .strategy = SURGE},
    {"a surge has ended when the old pod is terminating",
     {{{"old", TERMINATING}, {"active"}}}, EXPECT(UPDATED, NONE), .strategy = SURGE},

    /* Canary nodes. */
    {"a canary node replaces the active revision's pod",
     {{{"active"}}, CANARY_NODE}, EXPECT(OUTDATED, REPLACE_POD), UNAVAILABLE_NONE, BUDGET_CANARY, CANARY},
    {"an empty canary node gets the canary revision",
     {.flags = CANARY_NODE}, EXPECT(NEEDS_POD, CREATE_POD), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_CANARY, CANARY,
     .created_revision = "canary"},
    {"an empty node of a paused canary gets the active revision",
     {.flags = CANARY_NODE}, EXPECT(NEEDS_POD, CREATE_POD), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_CANARY, CANARY,
     .canary_paused = true, .created_revision = "active"},
    {"an unavailable pod on a canary node has its own operation",
     {{{"active", UNREADY}}, CANARY_NODE}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD), UNAVAILABLE_NO_AVAILABLE_POD,
     BUDGET_CANARY, CANARY},
    {"a starting pod of the active revision on a canary node counts against the concurrency limit",
     {{{"active", UNREADY | CREATED_10S_AGO}}, CANARY_NODE}, EXPECT(OUTDATED, REPLACE_UNAVAILABLE_POD),
     UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_CANARY, CANARY},
    {"deleting the only Ready pod of a canary node counts against the concurrency limit",
     {{{"active", DELETION_IN_FLIGHT}, {"old", UNREADY}}, CANARY_NODE}, EXPECT(SURGING, WAIT),
     UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_CANARY, CANARY},
    {"an unreachable canary node keeps its old pod",
     {{{"active"}}, CANARY_NODE | UNREACHABLE}, EXPECT(SKIPPED, NONE), UNAVAILABLE_NONE, BUDGET_CANARY, CANARY},

    /* Rollback. */
    {"a failed revision's pod is rolled back",
     {{{"failed"}}}, EXPECT(OUTDATED, REPLACE_POD), UNAVAILABLE_NONE, BUDGET_ROLLBACK},
    {"a failed revision's unready pod has its own operation",
     {{{"failed", UNREADY}}}, EXPECT(OUTDATED, REPLACE_FAILED_POD), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_ROLLBACK},
    {"a rollback in progress counts against the concurrency limit",
     {{{"failed", TERMINATING}}}, EXPECT(AWAITING_POD, WAIT), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_ROLLBACK},
    {"a NotReady node is rolled back, and does not block the rollback",
     {{{"failed"}}, FAILED_DURING_ROLLOUT}, EXPECT(OUTDATED, REPLACE_FAILED_POD), UNAVAILABLE_NONE, BUDGET_ROLLBACK},
    {"an unreachable node does not block the rollback",
     {{{"failed"}}, UNREACHABLE}, EXPECT(SKIPPED, NONE), UNAVAILABLE_NONE, BUDGET_ROLLBACK},

    /* The fallback while the active revision is halted. */
    {"while halted, a joining node gets the previous revision",
     {.flags = NEW_NODE}, EXPECT(NEEDS_POD, CREATE_POD_ON_NEW_NODE), .halted = true, .created_revision = "old"},
    {"while halted, an available old pod stays", {{{"old"}}}, EXPECT(UPDATED, NONE), .halted = true},
    {"while halted, an unready old pod stays",
     {{{"old", UNREADY}}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD, .halted = true},
    {"while halted, an available new pod stays", {{{"active"}}}, EXPECT(UPDATED, NONE), .halted = true},
    {"while halted, a starting new pod stays",
     {{{"active", UNREADY | CREATED_10S_AGO}}}, EXPECT(STARTING, WAIT), UNAVAILABLE_NO_AVAILABLE_POD, .halted = true},
    {"while halted, a crashing new pod is rolled back",
     {{{"active", UNREADY | CREATED_10S_AGO, 1}}}, EXPECT(OUTDATED, REPLACE_FAILED_POD), UNAVAILABLE_NO_AVAILABLE_POD,
     BUDGET_ROLLBACK, .halted = true, .created_revision = "old"},
    {"while halted, a new pod that is Ready between crashes is rolled back",
     {{RESTARTED("active", 5, 4)}}, EXPECT(OUTDATED, REPLACE_POD), UNAVAILABLE_NONE, BUDGET_ROLLBACK, .halted = true,
     .created_revision = "old"},
    {"while halted, a new pod that is unready for progressDeadline is rolled back",
     {{{"active", UNREADY}}}, EXPECT(OUTDATED, REPLACE_FAILED_POD), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_ROLLBACK,
     .halted = true, .created_revision = "old"},
    {"while halted, a canary node gets the fix",
     {.flags = CANARY_NODE}, EXPECT(NEEDS_POD, CREATE_POD), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_CANARY, CANARY,
     .halted = true, .created_revision = "canary"},
    {"while halted, an empty node of a paused canary gets the previous revision",
     {.flags = CANARY_NODE}, EXPECT(NEEDS_POD, CREATE_POD), UNAVAILABLE_NO_AVAILABLE_POD, BUDGET_CANARY, CANARY,
     .canary_paused = true, .halted = true, .created_revision = "old"},
    /* clang-format on */
};

Test(classify, returns_phase_operation_cause_and_budget_class)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const char *name = CASES[i].name;
        g_auto(RolloutFixture) fixture;
        fixture_init(&fixture, CASES[i].strategy);
        if (CASES[i].halted)
            fixture_halt(&fixture);
        const NodeState *state = fixture_add_node(&fixture, &CASES[i].node);
        RevisionAssignment assignment = fixture.nodes.assignment;
        assignment.canary_paused = CASES[i].canary_paused;

        NodeClassification actual = classify_node(&assignment, state, NOW);
        cr_expect(actual.phase == CASES[i].phase, "%s: phase is %d", name, actual.phase);
        cr_expect(actual.operation.type == CASES[i].operation, "%s: operation is %d", name, actual.operation.type);
        cr_expect(actual.unavailable_cause == CASES[i].cause, "%s: cause is %d", name, actual.unavailable_cause);
        cr_expect(actual.budget_class == CASES[i].budget_class, "%s: budget class is %d", name, actual.budget_class);
        if (CASES[i].created_revision)
            cr_expect_str_eq(actual.operation.revision->name, CASES[i].created_revision, "%s", name);
    }
}

Test(classify, table_covers_every_phase_and_cause)
{
    unsigned phases = 0, causes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        phases |= 1U << CASES[i].phase;
        causes |= 1U << CASES[i].cause;
    }
    cr_expect_eq(phases, (1U << NODE_PHASE_COUNT) - 1);
    cr_expect_eq(causes, (1U << UNAVAILABLE_CAUSE_COUNT) - 1);
}
