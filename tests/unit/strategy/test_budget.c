/* The disruption budget. docs/rollouts.md specifies the expected values. */
#include <criterion/criterion.h>

#include "strategy/update/budget.h"
#include "tests/unit/strategy/rollout_fixture.h"

#define ROLLING_UPDATE(fields) "'rollingUpdate':{" fields "}"
#define CANARY(fields) "'canary':{" fields "}"
#define REPLACING_UNAVAILABLE_POD                                                 \
    {                                                                             \
        {{"active", UNREADY}}, .record = { "active", DISRUPTION_UNAVAILABLE_POD } \
    }
#define UPDATING_UNHEALTHY_NODE                              \
    {                                                        \
        {{"active", UNREADY}}, PRESSURE,                     \
        {                                                    \
            "active", .previous_health = NODE_UNDER_PRESSURE \
        }                                                    \
    }

static const struct {
    const char *name, *strategy;
    NodeGroup groups[MAX_GROUP_COUNT];
    int unavailable_count;
    bool is_allowed; /* the operation of the first node */
    bool is_exhausted;
} BUDGET_CASES[] = {
    /* clang-format off */
    {"an available pod is deleted below maxUnavailable", ROLLING_UPDATE("'maxUnavailable':2"),
     {{3, {{{"old"}}}}, {1, {{{"active", UNREADY}}}}}, 1, .is_allowed = true},
    {"no available pod is deleted at maxUnavailable", ROLLING_UPDATE("'maxUnavailable':2"),
     {{3, {{{"old"}}}}, {2, {{{"active", UNREADY}}}}}, 2, .is_exhausted = true},
    {"a percentage is rounded up", ROLLING_UPDATE("'maxUnavailable':'25%'"),
     {{4, {{{"old"}}}}, {1, {{{"active", UNREADY}}}}}, 1, .is_allowed = true},
    {"a percentage applies to the eligible nodes only", ROLLING_UPDATE("'maxUnavailable':'25%'"),
     {{3, {{{"old"}}}}, {1, {{{"active", UNREADY}}}}, {4, {.flags = LABEL_REMOVED}}}, 1, .is_exhausted = true},
    {"an unavailable old pod is replaced without budget", NULL, {{3, {{{"old", UNREADY}}}}}, 3, .is_allowed = true},
    {"an empty node gets a pod without budget", NULL, {{3, {.flags = 0}}}, 3, .is_allowed = true},
    {"nodes that failed before the rollout use no budget", NULL,
     {{1, {{{"old"}}}}, {2, {{{"old", UNREADY}}, FAILED_BEFORE_ROLLOUT}}}, 0, .is_allowed = true},
    {"a node that fails with its new pod uses the budget", NULL,
     {{1, {{{"old"}}}}, {1, {{{"active"}}, FAILED_DURING_ROLLOUT}}}, 1, .is_exhausted = true},
    {"a node that became ineligible after its pod was deleted uses the budget", NULL,
     {{1, {{{"old"}}}}, {1, {.flags = NO_SCHEDULE_TAINT, .record = {"active"}}}}, 1, .is_exhausted = true},
    {"maxPodSchedulerFailure limits the stuck pods that use no budget", ROLLING_UPDATE("'maxPodSchedulerFailure':2"),
     {{1, {{{"old"}}}}, {3, {{{"active", UNSCHEDULABLE}}}}}, 1, .is_exhausted = true},
    {"an unconfirmed deletion may be repeated", NULL,
     {{1, {{{"old", DELETION_UNCONFIRMED}}}}, {1, {{{"old"}}}}}, 1, .is_allowed = true, .is_exhausted = true},
    {"an unconfirmed deletion blocks other nodes", NULL,
     {{1, {{{"old"}}}}, {1, {{{"old", DELETION_UNCONFIRMED}}}}}, 1, .is_exhausted = true},
    {"unreachable nodes with old pods use no budget", NULL,
     {{1, {{{"old"}}}}, {3, {{{"old", UNREADY}}, UNREACHABLE}}}, 0, .is_allowed = true},
    {"an unreachable node with a new pod uses the budget", NULL,
     {{1, {{{"old"}}}}, {1, {{{"active"}}, UNREACHABLE}}}, 1, .is_exhausted = true},
    {"joining nodes use no budget", NULL,
     {{1, {{{"old"}}}}, {3, {{{"active", UNREADY | CREATED_10S_AGO}}, NEW_NODE}}}, 0, .is_allowed = true},
    {"a pod that is Ready between crashes uses the budget", NULL,
     {{1, {{{"old"}}}}, {1, {{{"active", CREATED_10S_AGO, 1}}}}}, 1, .is_exhausted = true},
    {"a record of a superseded revision uses the budget", NULL,
     {{1, {{{"old"}}}}, {1, {.flags = NO_SCHEDULE_TAINT, .record = {"old"}}}}, 1, .is_exhausted = true},
    {"records that are written ahead use no budget", NULL, {{3, {{{"old"}}, .record = {"active"}}}}, 0, .is_allowed = true},

    {"an unavailable old pod is replaced below maxUnavailable such replacements", ROLLING_UPDATE("'maxUnavailable':2"),
     {{3, {{{"old", UNREADY}}}}, {1, REPLACING_UNAVAILABLE_POD}}, 4, .is_allowed = true},
    {"an unavailable old pod waits at maxUnavailable such replacements", ROLLING_UPDATE("'maxUnavailable':2"),
     {{3, {{{"old", UNREADY}}}}, {2, REPLACING_UNAVAILABLE_POD}}, 5, .is_exhausted = true},
    {"replacements of available pods do not use that allowance", NULL,
     {{1, {{{"old", UNREADY}}}}, {1, {{{"active", UNREADY}}, .record = {"active"}}}}, 2, .is_allowed = true},
    {"a replacement that has become available frees that allowance", NULL,
     {{1, {{{"old", UNREADY}}}}, {1, {{{"active"}}, .record = {"active", DISRUPTION_UNAVAILABLE_POD}}}}, 1,
     .is_allowed = true},
    {"an unavailable old pod is replaced if maxUnavailable is 0", ROLLING_UPDATE("'maxUnavailable':0,'maxSurge':1"),
     {{2, {{{"old", UNREADY}}}}}, 2, .is_allowed = true},

    {"an unhealthy node is updated below its own maxUnavailable", ROLLING_UPDATE("'maxUnavailable':2"),
     {{2, {{{"old"}}, FAILED_BEFORE_ROLLOUT}}, {1, UPDATING_UNHEALTHY_NODE}}, 0, .is_allowed = true},
    {"a NotReady node waits at that limit", ROLLING_UPDATE("'maxUnavailable':2"),
     {{2, {{{"old"}}, FAILED_BEFORE_ROLLOUT}}, {2, UPDATING_UNHEALTHY_NODE}}, 0, .is_allowed = false},
    {"a node under pressure waits at that limit", NULL,
     {{2, {{{"old"}}, PRESSURE}}, {1, UPDATING_UNHEALTHY_NODE}}, 0, .is_allowed = false},
    {"an unhealthy node waits while updated pods exhaust the budget", NULL,
     {{1, {{{"old"}}, PRESSURE}}, {1, {{{"active", UNREADY}}}}}, 1, .is_allowed = false},
    {"unhealthy nodes do not block healthy nodes", NULL,
     {{1, {{{"old"}}}}, {2, UPDATING_UNHEALTHY_NODE}}, 0, .is_allowed = true},

    {"a node surges below maxSurge", ROLLING_UPDATE("'maxUnavailable':0,'maxSurge':2"),
     {{2, {{{"old"}}}}, {1, {{{"old"}, {"active", UNREADY}}}}}, 0, .is_allowed = true},
    {"no node surges at maxSurge", ROLLING_UPDATE("'maxUnavailable':0,'maxSurge':2"),
     {{2, {{{"old"}}}}, {2, {{{"old"}, {"active", UNREADY}}}}}, 0, .is_exhausted = true},
    {"nodes beyond maxUnavailable reduce maxSurge", ROLLING_UPDATE("'maxUnavailable':0,'maxSurge':1"),
     {{2, {{{"old"}}}}, {1, {{{"active", UNREADY}}, FAILED_DURING_ROLLOUT}}}, 1, .is_exhausted = true},
    {"a node that cannot surge keeps its pod if maxUnavailable is 0", ROLLING_UPDATE("'maxUnavailable':0,'maxSurge':2"),
     {{1, {{{"old"}, {"active", UNSCHEDULABLE}}}}}, 0, .is_allowed = false},

    {"a stuck rolling update does not block a canary", CANARY("'replicas':1"),
     {{1, {{{"active"}}, CANARY_NODE}}, {3, {{{"active", UNREADY}}}}}, 3, .is_allowed = true},
    {"a canary updates its first step's nodes at once", CANARY("'replicas':3"),
     {{1, {{{"active"}}, CANARY_NODE}}, {2, {{{"canary", UNREADY}}, CANARY_NODE}}}, 0, .is_allowed = true},
    {"a later step keeps the first step's concurrency limit", CANARY("'steps':[{'replicas':2},{'replicas':4}]"),
     {{2, {{{"active"}}, CANARY_NODE}}, {2, {{{"canary", UNREADY}}, CANARY_NODE}}}, 0, .is_allowed = false},
    {"a larger maxUnavailable raises the concurrency limit",
     CANARY("'steps':[{'replicas':2},{'replicas':4}]") "," ROLLING_UPDATE("'maxUnavailable':3"),
     {{2, {{{"active"}}, CANARY_NODE}}, {2, {{{"canary", UNREADY}}, CANARY_NODE}}}, 0, .is_allowed = true},
    {"a rollback proceeds below the concurrency limit", CANARY("'replicas':2"),
     {{2, {{{"failed"}}}}, {1, {{{"failed", TERMINATING}}}}}, 1, .is_allowed = true},
    {"a rollback waits at the concurrency limit", CANARY("'replicas':2"),
     {{2, {{{"failed"}}}}, {2, {{{"failed", TERMINATING}}}}}, 2, .is_allowed = false},
    {"a failed revision's unready pods are rolled back without a limit", CANARY("'replicas':1"),
     {{2, {{{"failed", UNREADY}}}}, {2, {{{"failed", TERMINATING}}}}}, 4, .is_allowed = true},
    {"nodes that a failed revision has made NotReady do not block the rollback", CANARY("'replicas':1"),
     {{1, {{{"failed"}}}}, {2, {{{"failed", UNREADY}}, FAILED_DURING_ROLLOUT}}}, 0, .is_allowed = true},
    /* clang-format on */
};

Test(budget, limits_disruptions)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BUDGET_CASES); i++) {
        const char *name = BUDGET_CASES[i].name;
        g_auto(RolloutFixture) fixture;
        fixture_init(&fixture, BUDGET_CASES[i].strategy);
        const NodeClassification *node = &fixture_add_nodes(&fixture, BUDGET_CASES[i].groups)->classification;

        int unavailable_count = budget_get_unavailable_count(&fixture.nodes);
        cr_expect_eq(unavailable_count, BUDGET_CASES[i].unavailable_count, "%s: %d nodes", name, unavailable_count);
        cr_expect(node->operation.type >= NODE_OP_CREATE_POD, "%s: the first node has no budgeted operation", name);
        cr_expect_eq(budget_allows_operation(&fixture.nodes, node), BUDGET_CASES[i].is_allowed, "%s: is_allowed", name);
        cr_expect_eq(budget_is_exhausted(&fixture.nodes), BUDGET_CASES[i].is_exhausted, "%s: is_exhausted", name);
    }
}

Test(budget, fallback_that_is_also_the_canary_does_not_use_the_canary_allowance)
{
    g_auto(RolloutFixture) fixture;
    fixture_init(&fixture, CANARY("'replicas':1"));
    fixture_add_node(&fixture, &(NodeSpec){{{"canary"}}, CANARY_NODE});
    fixture.nodes.assignment.fallback = fixture.nodes.assignment.canary;
    const NodeState *state = fixture_add_node(&fixture, &(NodeSpec){{{"old"}}});
    cr_expect_eq(state->classification.budget_class, BUDGET_ROLLING_UPDATE);
}
