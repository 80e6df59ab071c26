/* Fuzzes an EDS's spec: strategy and gate parsing, the template hash, placement, and pod rendering. */
#include "model/api_constants.h"
#include "model/object_meta.h"
#include "selector/match/placement.h"
#include "strategy/analysis/check.h"
#include "strategy/pod/builder.h"
#include "strategy/pod/host_ports.h"
#include "strategy/revision/template_hash.h"
#include "strategy/spec/strategy.h"
#include "tests/fuzz/fuzz.h"

static void check_strategy(const json_t *spec, ValidationMode mode)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Strategy) strategy = strategy_parse(field_get(spec, "strategy"), mode, &error);
    g_assert(!strategy != !error);
    if (!strategy || !strategy->canary)
        return;
    g_assert(strategy->canary->step_count > 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, "n1.example");
    GateContext context = {"ns", "agent", "agent-x", 0, names, names, names};
    for (size_t i = 0; i < strategy->canary->gate_count; i++) {
        GateCheck *check = gate_check_new(&strategy->canary->gates[i], &context);
        g_assert(check->body);
        gate_check_free(check);
    }
}

static Node *create_node(const json_t *spec)
{
    Node *node = node_new();
    node->name = atom_new("n1");
    labels_set(&node->labels, "kubernetes.io/arch", "amd64");
    labels_set(&node->labels, "cores", "8");
    labels_set(&node->annotations, NODE_RESOURCES_PREFIX "ns.agent.main",
               field_get_string(spec, "nodeAnnotation") ?: "{}");
    node->taints = g_new(Taint, 1);
    node->taints[node->taint_count++] = (Taint){atom_new("dedicated"), atom_new("gpu"), TAINT_NO_SCHEDULE};
    return node;
}

/* For any template, the pod must be valid JSON, in the EDS's namespace, and owned by its ERS. */
static void check_rendered_pod(json_t *spec, const Node *node, BindingMode mode)
{
    json_auto_t *ers = json_pack("{s:{s:s,s:s,s:s,s:{s:s}},s:O}", "metadata", "name", "agent-x", "namespace", "ns",
                                 "uid", "u", "labels", LABEL_EDS_NAME, "agent", "spec", spec);
    g_autoptr(ResourceOverrides) overrides = resource_overrides_new("ns", "agent", NULL);
    g_autoptr(PodBuilder) builder = pod_builder_new(ers, mode);
    g_autoptr(GBytes) body = pod_builder_render(builder, &(PodParameters){"agent-x-1", node, overrides, true});
    json_auto_t *pod =
        json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    g_assert(g_strcmp0(object_get_namespace(pod), "ns") == 0 && g_strcmp0(object_get_name(pod), "agent-x-1") == 0);
    g_assert(g_strcmp0(object_get_owner_uid(pod), "u") == 0 &&
             g_strcmp0(object_get_label(pod, LABEL_EDS_NAME), "agent") == 0);
    g_assert(mode != BIND_BY_NODE_NAME ||
             g_strcmp0(field_get_string(field_get(pod, "spec"), "nodeName"), node->name) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_auto_t *spec = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(spec))
        return 0;
    check_strategy(spec, size % 2 ? VALIDATION_AUTO : VALIDATION_MANUAL);

    g_autoptr(GError) error = NULL;
    g_auto(TemplateHash) hash = {0};
    g_autoptr(Placement) placement =
        template_hash_init(&hash, spec, &error) ? placement_parse(spec, PLACEMENT_EDS, &error) : NULL;
    g_assert(!placement != !error);
    if (!placement)
        return 0;
    g_autoptr(Node) node = create_node(spec);
    placement_get_fit(placement, node);
    g_free(placement_format_profile(placement));
    host_ports_conflict(field_get(spec, "template"), field_get(spec, "template"));
    json_object_set_new(spec, "templateGeneration", json_string(hash.template));
    check_rendered_pod(spec, node, size / 2 % 2 ? BIND_BY_AFFINITY : BIND_BY_NODE_NAME);
    return 0;
}
