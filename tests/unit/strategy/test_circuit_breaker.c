/* The circuit breaker. docs/rollouts.md specifies the expected values. */
#include <criterion/criterion.h>

#include "strategy/update/circuit_breaker.h"
#include "tests/unit/strategy/rollout_fixture.h"

/* clang-format off */
#define CANARY(tolerance) "'canary':{'tolerance':" #tolerance ",'autoFail':{'maxRestarts':5}}"
#define OUTDATED {{{"old"}}}
#define UPDATED {{{"active"}}}
#define CRASHING(restart_count) {{{"active", CREATED_10S_AGO, restart_count}}} /* and Ready between crashes */
#define LOST(revision) {{{revision}}, UNREACHABLE | NODE_DELETED}

static const struct {
    const char *name, *strategy;
    NodeGroup groups[MAX_GROUP_COUNT];
    bool is_halted;
} CASES[] = {
    {"more crashing pods than the tolerance trip it", CANARY(1), {{1, OUTDATED}, {2, CRASHING(6)}, {3, UPDATED}}, true},
    {"as many crashing pods as the tolerance do not trip it", CANARY(1), {{1, OUTDATED}, {1, CRASHING(6)}, {3, UPDATED}}},
    {"exactly maxRestarts restarts do not trip it", CANARY(1), {{1, OUTDATED}, {2, CRASHING(5)}}},
    {"restarts of old pods do not trip it", CANARY(1), {{2, {{{"old", UNREADY, 6}}}}}},
    {"pods that have stopped crashing do not trip it", CANARY(1), {{1, OUTDATED}, {2, {{{"active", 0, 6}}}}}},
    {"it is armed after every node has the revision", CANARY(1), {{2, CRASHING(6)}}, true},
    {"crashes trip it only with strategy.canary", NULL, {{1, OUTDATED}, {2, CRASHING(6)}}},
    {"crashes trip it only with autoFail", "'canary':{'autoFail':{'enabled':false}}", {{1, OUTDATED}, {2, CRASHING(6)}}},

    {"pods that are unready for progressDeadline trip it", CANARY(1),
     {{2, {{{"active", UNREADY, .readiness_seconds = 600}}}}, {3, UPDATED}}, true},
    {"pods that are unready for less do not trip it", CANARY(1),
     {{2, {{{"active", UNREADY, .readiness_seconds = 599}}}}, {3, UPDATED}}},
    {"updated nodes that are NotReady for progressDeadline trip it", CANARY(1),
     {{2, {{{"active"}}, FAILED_DURING_ROLLOUT}}, {3, UPDATED}}, true},
    {"unready pods on nodes that were unhealthy before do not trip it", CANARY(1),
     {{2, {{{"active", UNREADY}}, FAILED_BEFORE_ROLLOUT}}, {3, UPDATED}}},

    {"three lost nodes trip it", CANARY(0), {{9, OUTDATED}, {3, LOST("active")}}, true},
    {"two lost nodes do not trip it", CANARY(0), {{9, OUTDATED}, {2, LOST("active")}}},
    {"lost nodes trip it without strategy.canary", NULL, {{9, OUTDATED}, {3, LOST("active")}}, true},
    {"as many lost nodes as the tolerance do not trip it", CANARY(4), {{9, UPDATED}, {4, LOST("active")}}},
    {"more lost nodes than the tolerance trip it", CANARY(4), {{9, UPDATED}, {5, LOST("active")}}, true},
    {"a recorded node is lost even if it has no new pod", NULL,
     {{9, OUTDATED}, {3, {.flags = NODE_DELETED, .record = {"active"}}}}, true},
    {"a node that is cordoned while Ready is not lost", NULL,
     {{9, OUTDATED}, {5, {{{"active"}}, CORDONED | NODE_DELETED}}}},
    {"a node that is cordoned after it failed is lost", NULL,
     {{9, OUTDATED}, {3, {{{"active"}}, UNREACHABLE | CORDONED | NODE_DELETED}}}, true},
    {"losses of outdated nodes do not trip it", NULL, {{9, UPDATED}, {5, LOST("old")}}},
    {"losses at the rate of the outdated nodes do not trip it", NULL,
     {{20, OUTDATED}, {20, UPDATED}, {5, LOST("old")}, {5, LOST("active")}}},
    {"losses far above the rate of the outdated nodes trip it", NULL,
     {{90, OUTDATED}, {5, UPDATED}, {2, LOST("old")}, {5, LOST("active")}}, true},
};
/* clang-format on */

static void start_update(RolloutFixture *fixture, const char *strategy)
{
    fixture_init(fixture, strategy);
    Revision *active = fixture->nodes.assignment.active;
    active->persisted.update.replaces_pods = true;
    revision_reset_desired_state(active);
}

/* Runs the breaker without any state in memory, as after a restart, and persists the result. */
static const RevisionState *run_breaker(RolloutFixture *fixture)
{
    ReconcileContext context = fixture_get_context(fixture);
    Revision *active = context.roles.desired.active;
    circuit_breaker_run(&(CircuitBreaker){0}, &context);
    revision_state_clear(&active->persisted);
    active->persisted = revision_state_copy(&active->desired);
    return &active->persisted;
}

Test(circuit_breaker, trips_on_failing_pods_and_lost_nodes)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_auto(RolloutFixture) fixture;
        start_update(&fixture, CASES[i].strategy);
        fixture_add_nodes(&fixture, CASES[i].groups);
        const RevisionState *state = run_breaker(&fixture);
        cr_expect_eq(state->update.halted_at, CASES[i].is_halted ? NOW : 0, "%s", CASES[i].name);
        cr_expect_eq(state->has_failed_earlier, CASES[i].is_halted, "%s: has_failed_earlier", CASES[i].name);
    }
}

Test(circuit_breaker, stays_tripped_after_the_failing_pods_are_deleted)
{
    g_auto(RolloutFixture) fixture;
    start_update(&fixture, CANARY(0));
    const NodeState *state = fixture_add_node(&fixture, &(NodeSpec)CRASHING(6));
    cr_assert_eq(run_breaker(&fixture)->update.halted_at, NOW);

    g_autoptr(Pod) pod = (Pod *)pod_ref(state->pods->pod);
    node_table_remove_pod(&fixture.nodes, pod);
    node_table_refresh(&fixture.nodes, NOW, 0);
    cr_expect_eq(run_breaker(&fixture)->update.halted_at, NOW);
}

Test(circuit_breaker, trips_on_a_pod_that_flaps_without_becoming_available)
{
    g_auto(RolloutFixture) fixture;
    start_update(&fixture, CANARY(0) ",'minReadySeconds':60");
    NodeState *state =
        (NodeState *)fixture_add_node(&fixture, &(NodeSpec){{{"active", UNREADY, .readiness_seconds = 5}}});
    cr_assert_eq(run_breaker(&fixture)->update.halted_at, 0);

    state->outage_since = NOW - 10 * MINUTE;
    node_table_mark_dirty(&fixture.nodes, state);
    node_table_refresh(&fixture.nodes, NOW, 0);
    cr_expect_eq(run_breaker(&fixture)->update.halted_at, NOW);
}

Test(circuit_breaker, accumulates_lost_nodes_across_restarts)
{
    g_auto(RolloutFixture) fixture;
    start_update(&fixture, NULL);
    for (int lost_count = 1; lost_count <= 3; lost_count++) {
        fixture_add_node(&fixture, &(NodeSpec)LOST("active"));
        const UpdateProgress *update = &run_breaker(&fixture)->update;
        cr_expect_eq(update->lost_node_count, lost_count);
        cr_expect_eq(update->halted_at != 0, lost_count == 3, "after %d lost nodes", lost_count);
    }
}

Test(circuit_breaker, ignores_a_first_install)
{
    g_auto(RolloutFixture) fixture;
    fixture_init(&fixture, CANARY(0));
    fixture_add_node(&fixture, &(NodeSpec)CRASHING(6));
    cr_expect_eq(run_breaker(&fixture)->update.halted_at, 0);
}

Test(circuit_breaker, is_armed_until_no_restarts_duration_after_the_update)
{
    g_auto(RolloutFixture) fixture;
    start_update(&fixture, "'canary':{'noRestartsDuration':'7m'}");
    Revision *active = fixture.nodes.assignment.active;
    cr_expect_eq(circuit_breaker_get_disarm_time(fixture.eds->strategy, active), NEVER);
    active->persisted.update.finished_at = NOW;
    cr_expect_eq(circuit_breaker_get_disarm_time(fixture.eds->strategy, active), NOW + 7 * MINUTE);
}
