#include "cli/plan/plan.h"

#include "cli/view/rollout_view.h"
#include "model/object_meta.h"

#include <string.h>

#define ADD_WARNING(plan, ...) g_ptr_array_add((plan)->warnings, g_strdup_printf(__VA_ARGS__))

static const json_t *get_workload_spec(const Plan *plan)
{
    return field_get(plan->input->workload->object, "spec");
}

static const json_t *get_containers(const json_t *spec, const char *key)
{
    return field_get(field_get(field_get(spec, "template"), "spec"), key);
}

static const char *find_container_image(const json_t *containers, const char *name)
{
    for (size_t i = 0; i < json_array_size(containers); i++)
        if (g_strcmp0(field_get_string(json_array_get(containers, i), "name"), name) == 0)
            return field_get_string(json_array_get(containers, i), "image");
    return NULL;
}

/* Prints only the tags if both images have the same repository. `container` may be NULL. */
static char *format_image_change(const char *container, const char *previous, const char *current)
{
    const char *basename = strrchr(current, '/') ? strrchr(current, '/') : current;
    size_t repository_length = (size_t)(basename - current) + strcspn(basename, ":@");
    size_t prefix_length = current[repository_length] && strncmp(previous, current, repository_length + 1) == 0
                               ? repository_length + 1
                               : 0;
    return g_strdup_printf("%s%simage %s -> %s", container ? container : "", container ? " " : "",
                           previous + prefix_length, current + prefix_length);
}

static void compare_images(Plan *plan, const char *key)
{
    const json_t *containers = get_containers(get_workload_spec(plan), key);
    bool is_only_container = g_str_equal(key, "containers") && json_array_size(containers) == 1;
    for (size_t i = 0; i < json_array_size(containers); i++) {
        const char *name = field_get_string(json_array_get(containers, i), "name");
        const char *current = field_get_string(json_array_get(containers, i), "image");
        const char *previous = find_container_image(get_containers(plan->input->active_spec, key), name);
        if (previous && current && !g_str_equal(previous, current))
            g_ptr_array_add(plan->changes, format_image_change(is_only_container ? NULL : name, previous, current));
    }
}

static void compare_with_active_revision(Plan *plan)
{
    const PlanInput *input = plan->input;
    g_autoptr(Placement) previous =
        input->active_spec ? placement_parse(input->active_spec, input->workload->kind, NULL) : NULL;
    if (!previous)
        return;
    plan->removed_node_count = 0;
    for (size_t i = 0; i < input->nodes->len; i++)
        plan->removed_node_count +=
            placement_get_fit(previous, input->nodes->pdata[i]) == FIT_ELIGIBLE &&
            placement_get_fit(input->workload->placement, input->nodes->pdata[i]) >= FIT_EVICTED;
    compare_images(plan, "containers");
    compare_images(plan, "initContainers");
    /* The API server adds defaults to a stored DaemonSet, so its template hash is not comparable with that of a
     * manifest. */
    if (plan->changes->len == 0 && input->workload->kind == PLACEMENT_EDS)
        g_ptr_array_add(plan->changes, g_strdup(workload_matches_template(input->workload, input->active_spec)
                                                    ? "template unchanged (the plan applies to the next change)"
                                                    : "template changed, images unchanged"));
}

static bool has_readiness_probe(const json_t *containers)
{
    for (size_t i = 0; i < json_array_size(containers); i++)
        if (field_get(json_array_get(containers, i), "readinessProbe"))
            return true;
    return false;
}

bool plan_has_eligible_node_with_label(const Plan *plan, Atom key)
{
    const GPtrArray *nodes = plan->steps.selection->eligible_nodes;
    for (size_t i = 0; i < nodes->len; i++)
        if (labels_get(&((const Node *)nodes->pdata[i])->labels, key))
            return true;
    return false;
}

static bool has_failed_template(const PlanInput *input)
{
    return eds_reports_state(input->reported, EDS_STATE_CANARY_FAILED) && !eds_is_status_outdated(input->reported) &&
           input->reported->object == input->stored &&
           workload_matches_template(input->workload, field_get(input->stored, "spec"));
}

static void collect_warnings(Plan *plan)
{
    const PlanInput *input = plan->input;
    const Selection *selection = plan->steps.selection;
    if (has_failed_template(input))
        ADD_WARNING(plan, "this template has failed; no canary starts until you run `kubectl eds canary retry`");
    if (!input->workload->strategy->canary)
        ADD_WARNING(plan,
                    "spec.strategy.canary is not set, so a new template is rolled out to every node without a canary");
    else if (input->skips_canary)
        ADD_WARNING(plan, "this template is rolled out without a canary, because its revision is within "
                          "strategy.rollbackWindow, still has a Ready pod, or is validated");
    else if (workload_build_selection_input(input->workload, plan->steps.step_index).replicas.value == 0)
        ADD_WARNING(plan, "replicas is 0, so a new template is promoted without running on any canary node");
    else if (input->from_cluster && !input->stored && input->workload->kind == PLACEMENT_EDS)
        ADD_WARNING(plan,
                    "the ExtendedDaemonSet does not exist yet; its first template is rolled out without a canary");
    if (selection->eligible_count > 1 && (int)selection->selected_nodes->len == selection->eligible_count)
        ADD_WARNING(plan, "every eligible node is a canary");
    for (size_t i = 0; i < selection->keys->len && selection->eligible_count > 0; i++)
        if (!plan_has_eligible_node_with_label(plan, selection->keys->pdata[i]))
            ADD_WARNING(plan, "no eligible node has the label %s", (Atom)selection->keys->pdata[i]);
    SelectionInput selection_input = workload_build_selection_input(input->workload, plan->steps.step_index);
    g_autoptr(AffinityQuery) affinity_query = selection_build_affinity_query(&selection_input);
    if (affinity_query && !input->from_cluster && input->affinity_snapshot->pods->len == 0)
        ADD_WARNING(plan, "the files contain no Pods to evaluate pod affinity against; add the output of `kubectl get "
                          "pods -A -o json`");
    if (!has_readiness_probe(get_containers(get_workload_spec(plan), "containers")) &&
        !has_readiness_probe(get_containers(get_workload_spec(plan), "initContainers")))
        ADD_WARNING(plan, "no container has a readiness probe, so a pod is Ready as soon as its containers start");
}

void plan_init(Plan *plan, const PlanInput *input)
{
    *plan = (Plan){
        .input = input,
        .removed_node_count = -1,
        .changes = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    step_selection_init(&plan->steps, input, plan->warnings);
    plan->workload_profile = placement_format_profile(input->workload->placement);
    plan->canary_profile = canary_constraints_format_profile(
        workload_build_selection_input(input->workload, plan->steps.step_index).constraints);
    compare_with_active_revision(plan);
    collect_warnings(plan);
}

void plan_clear(Plan *plan)
{
    step_selection_clear(&plan->steps);
    g_free(plan->workload_profile);
    g_free(plan->canary_profile);
    g_ptr_array_unref(plan->changes);
    g_ptr_array_unref(plan->warnings);
}

bool plan_is_blocked(const Plan *plan)
{
    return !plan->input->skips_canary && plan->steps.selection->selected_nodes->len == 0 &&
           workload_build_selection_input(plan->input->workload, plan->steps.step_index).replicas.value > 0;
}

static int compare_value_counts(const void *left, const void *right)
{
    const LabelValueCount *a = left;
    const LabelValueCount *b = right;
    if (a->canary_count != b->canary_count)
        return b->canary_count - a->canary_count;
    return a->eligible_count != b->eligible_count ? b->eligible_count - a->eligible_count
                                                  : g_strcmp0(a->value, b->value);
}

static LabelValueCount *get_value_count(GArray *counts, GHashTable *indexes, const Node *node, Atom key)
{
    Atom value = labels_get(&node->labels, key);
    void *index = NULL;
    if (!g_hash_table_lookup_extended(indexes, value, NULL, &index)) {
        index = GUINT_TO_POINTER(counts->len);
        g_hash_table_insert(indexes, (void *)value, index);
        g_array_append_val(counts, ((LabelValueCount){.value = value}));
    }
    return &g_array_index(counts, LabelValueCount, GPOINTER_TO_UINT(index));
}

GArray *plan_compute_label_distribution(const Plan *plan, Atom key)
{
    const Selection *selection = plan->steps.selection;
    GArray *counts = g_array_new(false, false, sizeof(LabelValueCount));
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < selection->eligible_nodes->len; i++)
        get_value_count(counts, indexes, selection->eligible_nodes->pdata[i], key)->eligible_count++;
    for (size_t i = 0; i < selection->selected_nodes->len; i++)
        get_value_count(counts, indexes, selection->selected_nodes->pdata[i], key)->canary_count++;
    g_array_sort(counts, compare_value_counts);
    return counts;
}
