#include "cli/plan/node_fit.h"

#include "cli/output/terminal.h"
#include "cli/plan/node_usage.h"
#include "cli/plan/pod_requests.h"
#include "model/json_fields.h"
#include "strategy/pod/host_ports.h"
#include "strategy/spec/setting.h"

enum { MAX_REPORTED_NODES = 5 };

typedef struct {
    const json_t *pod_spec;
    const ResourceOverrides *overrides; /* NULL for a DaemonSet */
    const json_t *usage_by_node;        /* from node_usage_fetch, or NULL */
    bool surges;
} FitContext;

/* Validates the Settings as the controller does, because one that conflicts with a newer one applies to no node. */
static ResourceOverrides *create_overrides(const PlanInput *input)
{
    g_autoptr(SettingValidator) validator = setting_validator_new();
    setting_validator_reset(validator, input->settings);
    for (size_t i = 0; json_array_size(input->settings) > 0 && i < input->nodes->len; i++) {
        const Node *node = input->nodes->pdata[i];
        setting_validator_update_node(validator, node->name, &node->labels);
    }
    json_auto_t *errors = json_object();
    json_auto_t *settings = setting_validator_get_results(validator, errors);
    return resource_overrides_new(input->workload->namespace, input->workload->name, settings);
}

/* Returns the template's pod spec, with the overhead that admission copies from its RuntimeClass. */
static json_t *build_pod_spec(const PlanInput *input, const json_t *template)
{
    json_t *pod_spec = json_copy(field_get(template, "spec"));
    json_t *overhead = field_get(field_get(input->runtime_class, "overhead"), "podFixed");
    if (overhead)
        json_object_set(pod_spec, "overhead", overhead);
    return pod_spec;
}

/* Returns the names of the nodes to which the scheduler has already bound a canary pod of the template. */
static GHashTable *find_nodes_with_canary_pod(const PlanInput *input)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < input->workload_pods->len; i++) {
        const Pod *pod = input->workload_pods->pdata[i];
        if (pod->bound && pod->has_canary_label && pod->template_hash == input->workload->hash.template &&
            !pod_is_finished(pod))
            g_hash_table_add(names, (void *)pod->node);
    }
    return names;
}

/* Returns the allocatable amount of the resource `name` in milli-units, or -1 if it is unknown. */
static json_int_t get_allocatable(const Node *node, const json_t *usage, const char *name)
{
    if (usage)
        return resource_list_get(field_get(usage, USAGE_ALLOCATABLE), name);
    if (g_str_equal(name, "cpu") && node->cpu_milli > 0)
        return node->cpu_milli;
    return g_str_equal(name, "memory") && node->memory_bytes > 0 ? MIN(node->memory_bytes, INT64_MAX / 1000) * 1000
                                                                 : -1;
}

/* Describes each of `requests` that exceeds what `used`, which may be NULL, leaves of the allocatable resources.
 * Returns NULL if there is none. The caller frees the result. */
static char *format_shortages(const Node *node, const json_t *usage, const json_t *requests, const json_t *used)
{
    GString *text = g_string_new(NULL);
    g_autofree const char **names = field_get_sorted_keys(requests);
    for (const char **name = names; *name; name++) {
        json_int_t requested = resource_list_get(requests, *name), allocatable = get_allocatable(node, usage, *name);
        json_int_t free_amount = MAX(allocatable - resource_list_get(used, *name), 0);
        if (allocatable < 0 || requested <= free_amount)
            continue;
        g_autofree char *requested_text = resource_format_quantity(*name, requested);
        g_autofree char *allocatable_text = resource_format_quantity(*name, allocatable);
        g_autofree char *free_text = resource_format_quantity(*name, free_amount);
        g_string_append_printf(text, "%sinsufficient %s (requested %s, allocatable %s", text->len ? ", " : "", *name,
                               requested_text, allocatable_text);
        if (requested <= allocatable)
            g_string_append_printf(text, ", free %s", free_text);
        g_string_append_c(text, ')');
    }
    return g_string_free(text, text->len == 0);
}

/* Returns NULL if the pod fits. The caller frees the result. */
static char *format_node_warning(const FitContext *context, const Node *node)
{
    g_auto(NodeOverrides) overrides =
        context->overrides ? resource_overrides_resolve(context->overrides, node) : (NodeOverrides){0};
    json_auto_t *requests = pod_requests_compute(context->pod_spec, overrides.resources);
    g_autofree char *setting =
        overrides.setting_name ? g_strconcat(" with the resources of Setting ", overrides.setting_name, NULL) : NULL;
    const json_t *usage = field_get(context->usage_by_node, node->name);
    json_auto_t *used = json_object();
    resource_list_add(used, field_get(usage, USAGE_OTHER_PODS));
    g_autofree char *shortages = format_shortages(node, usage, requests, used);
    if (shortages)
        return g_strdup_printf("the canary pod%s does not fit on %s: %s", setting ?: "", node->name, shortages);

    resource_list_add(used, field_get(usage, USAGE_WORKLOAD_PODS));
    shortages = context->surges ? format_shortages(node, usage, requests, used) : NULL;
    return shortages ? g_strdup_printf("the canary pod%s does not fit on %s beside the old pod, so it cannot surge: %s",
                                       setting ?: "", node->name, shortages)
                     : NULL;
}

static void add_node_warnings(const FitContext *context, const GPtrArray *nodes, GPtrArray *warnings)
{
    int unfit_count = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        g_autofree char *warning = format_node_warning(context, nodes->pdata[i]);
        if (warning && unfit_count++ < MAX_REPORTED_NODES)
            g_ptr_array_add(warnings, g_steal_pointer(&warning));
    }
    int omitted_count = unfit_count - MAX_REPORTED_NODES;
    if (omitted_count > 0)
        g_ptr_array_add(warnings, g_strdup_printf("the canary pod does not fit on %d more node%s", omitted_count,
                                                  text_get_plural_suffix(omitted_count)));
}

void node_fit_check(BlockingClient *client, const PlanInput *input, const GPtrArray *nodes, GPtrArray *warnings)
{
    g_autoptr(GHashTable) scheduled_names = find_nodes_with_canary_pod(input);
    g_autoptr(GPtrArray) pending_nodes = g_ptr_array_new();
    for (size_t i = 0; i < nodes->len; i++)
        if (!g_hash_table_contains(scheduled_names, ((const Node *)nodes->pdata[i])->name))
            g_ptr_array_add(pending_nodes, nodes->pdata[i]);

    const Workload *workload = input->workload;
    const json_t *template = field_get(field_get(workload->object, "spec"), "template");
    json_auto_t *pod_spec = build_pod_spec(input, template);
    g_autoptr(ResourceOverrides) overrides = workload->kind == PLACEMENT_EDS ? create_overrides(input) : NULL;
    g_autoptr(GError) error = NULL;
    json_auto_t *usage_by_node = input->from_cluster ? node_usage_fetch(client, input, pending_nodes, &error) : NULL;
    bool surges = workload->strategy->max_surge.value > 0 &&
                  !host_ports_conflict(template, field_get(input->active_spec, "template"));
    add_node_warnings(&(FitContext){pod_spec, overrides, usage_by_node, surges}, pending_nodes, warnings);

    json_auto_t *template_requests = pod_requests_compute(pod_spec, NULL);
    bool has_requests = json_object_size(template_requests) > 1 || json_array_size(input->settings) > 0;
    if (has_requests && error)
        g_ptr_array_add(warnings, g_strdup_printf("the requests of other pods were not checked: %s", error->message));
    else if (has_requests && input->from_cluster && pending_nodes->len > MAX_USAGE_NODE_COUNT)
        g_ptr_array_add(warnings,
                        g_strdup_printf("the requests of other pods were checked on only %d of %u canary nodes",
                                        MAX_USAGE_NODE_COUNT, pending_nodes->len));
}
