/* The output of `plan -o json`. Its keys are a stable interface. */
#include "cli/plan/print.h"

#include "model/json_fields.h"

#include <stdio.h>

/* Returns a JSON string with the contents of `text`, and frees `text`. */
static json_t *steal_string(char *text)
{
    g_autofree char *owned = text;
    return json_string(owned);
}

static json_t *build_string_array(const GPtrArray *strings)
{
    json_t *list = json_array();
    for (size_t i = 0; i < strings->len; i++)
        json_array_append_new(list, json_string(strings->pdata[i]));
    return list;
}

static json_t *build_selected_nodes(const Selection *selection)
{
    json_t *list = json_array();
    for (size_t i = 0; i < selection->selected_nodes->len; i++) {
        const Node *node = selection->selected_nodes->pdata[i];
        json_t *labels = json_object();
        for (size_t k = 0; k < selection->keys->len; k++) {
            Atom value = labels_get(&node->labels, selection->keys->pdata[k]);
            json_object_set_new(labels, selection->keys->pdata[k], value ? json_string(value) : json_null());
        }
        json_array_append_new(list, json_pack("{s:s,s:o,s:o}", "name", node->name, "labels", labels, "reason",
                                              steal_string(selection_format_selection_reason(selection, node))));
    }
    return list;
}

static json_t *build_rejected_nodes(const Selection *selection)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) nodes = selection_get_rejected_nodes(selection);
    for (size_t i = 0; i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        json_array_append_new(list, json_pack("{s:s,s:o}", "name", node->name, "reason",
                                              steal_string(selection_format_rejection_reason(selection, node))));
    }
    return list;
}

static json_t *build_filter_counts(const Selection *selection)
{
    json_t *list = json_array();
    for (size_t i = 0; i < selection->filter_counts->len; i++) {
        const FilterCount *filter = &g_array_index(selection->filter_counts, FilterCount, i);
        json_array_append_new(list, json_pack("{s:s,s:i}", "rule", filter->label, "left", filter->remaining_count));
    }
    return list;
}

static json_t *build_uncovered_values(const Selection *selection)
{
    json_t *list = json_array();
    for (size_t i = 0; i < selection->uncovered_values->len; i++) {
        const UncoveredValue *uncovered = &g_array_index(selection->uncovered_values, UncoveredValue, i);
        json_array_append_new(list, json_pack("{s:s,s:s,s:i,s:s}", "key", uncovered->key, "value", uncovered->value,
                                              "nodes", uncovered->node_count, "reason", uncovered->cause));
    }
    return list;
}

static json_t *build_steps(const Plan *plan)
{
    json_t *list = json_array();
    for (size_t i = 0; i < plan->steps.node_counts->len; i++) {
        const Step *step = &plan->input->workload->strategy->canary->steps[plan->steps.step_index + i];
        json_array_append_new(list, json_pack("{s:i,s:i,s:o,s:b}", "step", (int)(plan->steps.step_index + i), "nodes",
                                              g_array_index(plan->steps.node_counts, int, i), "pause",
                                              steal_string(duration_format(step->duration)), "needsApproval",
                                              step->end_condition == STEP_UNTIL_PROMOTED));
    }
    return list;
}

void plan_print_json(const Plan *plan, const Node *explained_node)
{
    const Workload *workload = plan->input->workload;
    const Selection *selection = plan->steps.selection;
    json_auto_t *json =
        json_pack("{s:O,s:s,s:s,s:i,s:i,s:i,s:i,s:b}", "kind", field_get(workload->object, "kind"), "namespace",
                  workload->namespace, "name", workload->name, "nodes", (int)plan->input->nodes->len, "eligible",
                  selection->eligible_count, "candidates", selection->candidate_count, "wanted",
                  selection->desired_count, "provenBest", selection->is_optimal);
    json_object_set_new(json, "summary", steal_string(step_selection_format_summary(&plan->steps)));
    json_object_set_new(json, "changes", build_string_array(plan->changes));
    json_object_set_new(json, "leaving",
                        plan->removed_node_count < 0 ? json_null() : json_integer(plan->removed_node_count));
    json_object_set_new(json, "nodeProfile",
                        json_pack("{s:s*,s:s*}", "daemon", plan->workload_profile, "canary", plan->canary_profile));
    json_object_set_new(json, "funnel", build_filter_counts(selection));
    json_object_set_new(json, "chosen", build_selected_nodes(selection));
    json_object_set_new(json, "rejected", build_rejected_nodes(selection));
    json_object_set_new(json, "uncovered", build_uncovered_values(selection));
    json_object_set_new(json, "unmet", build_string_array(selection->unmet_constraints));
    json_object_set_new(json, "steps", build_steps(plan));
    json_object_set_new(json, "warnings", build_string_array(plan->warnings));
    if (explained_node)
        json_object_set_new(json, "explanation", steal_string(selection_explain_node(selection, explained_node)));
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}
