#include "tests/unit/selector/selection_fixture.h"

#include "model/json_fields.h"

SelectionFixture *fixture_new(void)
{
    SelectionFixture fixture = {g_ptr_array_new_with_free_func((GDestroyNotify)node_unref),
                                g_ptr_array_new_with_free_func((GDestroyNotify)pod_unref), affinity_snapshot_new(),
                                json_array()};
    return g_memdup2(&fixture, sizeof fixture);
}

static void clear_spec(SelectionFixture *fixture)
{
    g_clear_pointer(&fixture->selection, selection_free);
    placement_free(fixture->placement);
    canary_constraints_free(fixture->constraints);
}

void fixture_free(SelectionFixture *fixture)
{
    clear_spec(fixture);
    g_ptr_array_unref(fixture->nodes);
    g_ptr_array_unref(fixture->pods);
    affinity_snapshot_free(fixture->affinity_snapshot);
    json_decref(fixture->retained_nodes);
    g_free(fixture);
}

Node *fixture_add_node(SelectionFixture *fixture, const char *name, const char *label_pairs)
{
    Node *node = test_create_node(name, label_pairs);
    g_ptr_array_add(fixture->nodes, node);
    return node;
}

static Pod *add_pod(GPtrArray *pods, const char *node_name, const char *namespace)
{
    Pod *pod = pod_new();
    pod->namespace = atom_new(namespace);
    pod->node = atom_new(node_name);
    pod->phase = POD_RUNNING;
    pod->bound = pod->ready = true;
    g_ptr_array_add(pods, pod);
    return pod;
}

Pod *fixture_add_eds_pod(SelectionFixture *fixture, const char *node_name)
{
    return add_pod(fixture->pods, node_name, "prod");
}

Pod *fixture_add_snapshot_pod(SelectionFixture *fixture, const char *node_name, const char *namespace,
                              const char *label_pairs)
{
    Pod *pod = add_pod(fixture->affinity_snapshot->pods, node_name, namespace);
    pod->labels = test_parse_labels(label_pairs);
    return pod;
}

void fixture_set_spec(SelectionFixture *fixture, const char *canary_fields, const char *spec_fields)
{
    clear_spec(fixture);
    json_auto_t *canary_json = test_parse_json("{%s}", canary_fields);
    json_auto_t *spec_json = test_parse_json("{%s}", spec_fields);
    g_autoptr(GError) error = NULL;
    fixture->replicas = (IntOrPercent){.value = 1};
    field_read_int_or_percent(canary_json, "replicas", &fixture->replicas, &error);
    fixture->constraints = canary_constraints_parse(canary_json, &error);
    fixture->placement = placement_parse(spec_json, PLACEMENT_EDS, &error);
    g_assert_no_error(error);
}

SelectionInput fixture_get_input(const SelectionFixture *fixture)
{
    return (SelectionInput){
        .namespace = "prod",
        .name = "agent",
        .placement = fixture->placement,
        .constraints = fixture->constraints,
        .replicas = fixture->replicas,
        .nodes = fixture->nodes,
        .pods = fixture->pods,
        .retained_nodes = fixture->retained_nodes,
        .may_shrink = fixture->may_shrink,
        .affinity_snapshot = fixture->affinity_snapshot,
    };
}

const Selection *fixture_compute_selection(SelectionFixture *fixture)
{
    SelectionInput input = fixture_get_input(fixture);
    selection_free(fixture->selection);
    fixture->selection = selection_compute(&input);
    return fixture->selection;
}

char *join_node_names(const GPtrArray *nodes)
{
    GString *names = g_string_new("");
    for (size_t i = 0; i < nodes->len; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? "," : "", ((const Node *)nodes->pdata[i])->name);
    return g_string_free(names, false);
}

char *fixture_compute_candidate_names(SelectionFixture *fixture)
{
    g_autoptr(GPtrArray) rejected_nodes = selection_get_rejected_nodes(fixture_compute_selection(fixture));
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    for (size_t i = 0; i < fixture->nodes->len; i++)
        if (!g_ptr_array_find(rejected_nodes, fixture->nodes->pdata[i], NULL))
            g_ptr_array_add(candidates, fixture->nodes->pdata[i]);
    return join_node_names(candidates);
}

void shuffle_array(GPtrArray *items, GRand *random)
{
    for (int i = (int)items->len - 1; i > 0; i--) {
        int other_index = g_rand_int_range(random, 0, i + 1);
        void *item = items->pdata[i];
        items->pdata[i] = items->pdata[other_index];
        items->pdata[other_index] = item;
    }
}
