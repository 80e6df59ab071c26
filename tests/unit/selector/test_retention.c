/* Tests which of the already selected nodes stay selected. */
#include "tests/unit/selector/selection_fixture.h"

#include <criterion/criterion.h>

#define POD_TERM(kind, app)                                                                                           \
    "'affinity': {'" kind "': {" REQUIRED ": [{'topologyKey': 'host', 'labelSelector': {'matchLabels': {'app': '" app \
    "'}}}]}}"

Test(retention, selected_node_is_rechecked_only_for_a_new_canary_or_edited_pod_terms)
{
    static const struct {
        const char *name, *canary;
        bool not_ready, cordoned, under_pressure, network_unavailable, is_new_canary, pod_terms_changed;
        const char *expected_node;
    } cases[] = {
        {"new canary, candidate", "", .is_new_canary = true, .expected_node = "a"},
        {"new canary, not Ready", "", .not_ready = true, .is_new_canary = true, .expected_node = "b"},
        {"new canary, cordoned", "", .cordoned = true, .is_new_canary = true, .expected_node = "b"},
        {"new canary, pressure", "", .under_pressure = true, .is_new_canary = true, .expected_node = "b"},
        {"new canary, no network", "", .network_unavailable = true, .is_new_canary = true, .expected_node = "b"},
        {"running canary, pressure", "", .under_pressure = true, .pod_terms_changed = true, .expected_node = "a"},
        {"unchanged pod terms", POD_TERM("podAffinity", "db"), .expected_node = "a"},
        {"edited podAffinity", POD_TERM("podAffinity", "db"), .pod_terms_changed = true, .expected_node = "b"},
        {"edited podAntiAffinity", POD_TERM("podAntiAffinity", "web"), .pod_terms_changed = true, .expected_node = "b"},
        {"edited pod terms, not Ready", POD_TERM("podAffinity", "db"), .not_ready = true, .pod_terms_changed = true,
         .expected_node = "a"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(SelectionFixture) fixture = fixture_new();
        Node *node = fixture_add_node(fixture, "a", "host=a");
        node->ready = !cases[i].not_ready;
        node->cordoned = cases[i].cordoned;
        node->under_pressure = cases[i].under_pressure;
        node->network_unavailable = cases[i].network_unavailable;
        fixture_add_node(fixture, "b", "host=b");
        fixture_add_snapshot_pod(fixture, "a", "prod", "app=web");
        fixture_add_snapshot_pod(fixture, "b", "prod", "app=db");
        fixture_set_spec(fixture, cases[i].canary, "");
        json_auto_t *retained_nodes = json_pack("[s]", "a");
        SelectionInput input = fixture_get_input(fixture);
        input.retained_nodes = retained_nodes;
        input.is_new_canary = cases[i].is_new_canary;
        input.pod_terms_changed = cases[i].pod_terms_changed;
        g_autoptr(Selection) selection = selection_compute(&input);
        g_autofree char *names = join_node_names(selection->selected_nodes);
        cr_expect_str_eq(names, cases[i].expected_node, "%s: got %s", cases[i].name, names);
    }
}
