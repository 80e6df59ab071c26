/* Durations are measured on the controller's clock, whatever a kubelet's timestamps say. */
#include <criterion/criterion.h>

#include "tests/unit/strategy/rollout_fixture.h"

#define MIN_READY_DURATION (30 * SECOND)

static const struct {
    const char *name;
    bool is_controller_running;  /* when the pod becomes Ready */
    Duration pod_age, ready_age; /* at NOW, by the pod's timestamps */
    Duration expected_delay;     /* from NOW until the pod is available */
} CASES[] = {
    /* clang-format off */
    {"an accurate clock", true, 5 * SECOND, 0, MIN_READY_DURATION},
    {"a clock that is behind does not shorten the wait", true, 5 * SECOND, 2 * MINUTE, MIN_READY_DURATION},
    {"a clock that is ahead does not lengthen the wait", true, 5 * SECOND, -2 * MINUTE, MIN_READY_DURATION},
    {"a timestamp from before the controller started is used", false, MINUTE, 20 * SECOND, 10 * SECOND},
    {"that timestamp is at least the pod's creation time", false, 5 * SECOND, 2 * MINUTE, 25 * SECOND},
    {"that timestamp is at most the current time", false, 5 * SECOND, -2 * MINUTE, MIN_READY_DURATION},
    /* clang-format on */
};

static void put_pod(NodeTable *nodes, const NodeState *state, bool is_ready, Time created_at, Time ready_changed_at)
{
    g_autoptr(Pod) pod = pod_new();
    pod->name = g_strdup("pod");
    pod->uid = g_strdup("pod");
    pod->node = atom_ref(state->name);
    pod->owner_uid = atom_new("active");
    pod->template_hash = atom_new("active");
    pod->phase = POD_RUNNING;
    pod->bound = pod->has_drain_label = true;
    pod->ready = is_ready;
    pod->created_at = created_at;
    pod->ready_changed_at = ready_changed_at;
    node_table_put_pod(nodes, pod);
    node_table_refresh(nodes, NOW, 0);
}

Test(clock, measures_min_ready_seconds_from_the_observed_transition)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_auto(RolloutFixture) fixture;
        fixture_init(&fixture, "'minReadySeconds':30");
        const NodeState *state = fixture_add_node(&fixture, &(NodeSpec){0});
        Time created_at = NOW - CASES[i].pod_age;
        if (CASES[i].is_controller_running) {
            fixture.nodes.started_at = MINUTE_TO_TIME(50);
            put_pod(&fixture.nodes, state, false, created_at, created_at);
        }
        put_pod(&fixture.nodes, state, true, created_at, NOW - CASES[i].ready_age);

        node_table_refresh(&fixture.nodes, NOW + CASES[i].expected_delay - 1, 0);
        cr_expect(state->classification.readiness == READINESS_READY, "%s: available too early", CASES[i].name);
        node_table_refresh(&fixture.nodes, NOW + CASES[i].expected_delay, 0);
        cr_expect(state->classification.readiness == READINESS_AVAILABLE, "%s: not available", CASES[i].name);
    }
}
