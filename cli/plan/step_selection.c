#include "cli/plan/step_selection.h"

#include "model/object_meta.h"
#include "strategy/canary/completed_steps.h"
#include "strategy/canary/policy.h"
#include "strategy/reasons.h"
#include "strategy/revision/roles.h"

#define LOSS_LIMIT_CAUSE "the canary is paused with reason " REASON_CANARY_NODES_LOST

/* The state from which the controller would continue with the workload's template. */
typedef struct {
    RevisionState revision; /* zeroed unless a canary of that template is running */
    bool is_running;
    bool is_inferred; /* the canary's ERS was not read, so `revision` is reconstructed from the EDS */
} CanaryState;

/* Reconstructs the progress of a running canary from the spec and status of input->reported. Returns false if that
 * object has no canary of the workload's template. */
static bool infer_progress(const PlanInput *input, CanaryProgress *progress)
{
    const Eds *eds = input->reported;
    const json_t *spec = field_get(eds->object, "spec");
    if (!eds->persisted.canary_revision || !workload_matches_template(input->workload, spec))
        return false;
    g_autoptr(Strategy) strategy = strategy_parse(field_get(spec, "strategy"), VALIDATION_AUTO, NULL);
    if (!strategy || !strategy->canary)
        return false;
    size_t stored_index = MIN((size_t)MAX(eds->status.canary_step_index, 0), strategy->canary->step_count - 1);
    progress->completed_steps = completed_steps_summarize(strategy->canary, stored_index);

    /* The nodes were selected under the stored spec only if a controller has observed it. For an edited step, any
     * different fingerprint has the same effect. */
    const CanarySpec *canary = input->workload->strategy->canary;
    const Step *step = &canary->steps[completed_steps_get_next_index(canary, progress->completed_steps)];
    const char *stored_fingerprint = strategy->canary->steps[stored_index].fingerprint;
    bool is_observed =
        eds->object == input->stored && eds->status.observed_generation >= 0 && !eds_is_status_outdated(eds);
    if (is_observed || !g_str_equal(step->fingerprint, stored_fingerprint))
        selection_key_set(&progress->selection_key, stored_fingerprint);
    return true;
}

/* The caller clears the `revision` of the result. */
static CanaryState load_canary_state(const PlanInput *input)
{
    const Revision *canary = eds_find_revision(input->reported, input->reported->persisted.canary_revision);
    CanaryState state = {.is_inferred = !canary};
    if (!canary)
        state.is_running = infer_progress(input, &state.revision.progress);
    else if (revision_has_template(canary, &input->workload->hash))
        state = (CanaryState){revision_state_copy(&canary->persisted), .is_running = true};
    return state;
}

/* Returns a JSON array of those of `node_names` that remain canary nodes in step `step_index`. */
static json_t *list_retained_nodes(const PlanInput *input, size_t step_index, const GPtrArray *node_names)
{
    const Workload *workload = input->workload;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < node_names->len; i++)
        g_hash_table_add(names, node_names->pdata[i]);
    json_t *retained = json_array();
    for (size_t i = 0; i < input->nodes->len; i++) {
        const Node *node = input->nodes->pdata[i];
        if (g_hash_table_contains(names, node->name) &&
            canary_get_node_status(workload->strategy->canary, step_index, workload->placement, node) !=
                CANARY_NODE_LOST)
            json_array_append_new(retained, json_string(node->name));
    }
    return retained;
}

/* The result borrows `retained_nodes`. */
static SelectionInput build_selection_input(const PlanInput *input, size_t step_index, const json_t *retained_nodes)
{
    SelectionInput selection_input = workload_build_selection_input(input->workload, step_index);
    selection_input.nodes = input->nodes;
    selection_input.pods = input->workload_pods;
    selection_input.affinity_snapshot = input->affinity_snapshot;
    selection_input.retained_nodes = retained_nodes;
    return selection_input;
}

/* Returns true if the controller would select no replacement nodes, because the step has lost too many. */
static bool exceeds_loss_limit(const PlanInput *input, const CanaryState *state, const CanaryPosition *position,
                               int eligible_count)
{
    const Eds *eds = input->reported;
    const GArray *completed_steps = position->progress->completed_steps;
    /* Returning to an earlier step resets the losses. */
    if (!position->is_running || (completed_steps && position->step_index < completed_steps->len))
        return false;
    if (state->is_inferred)
        return g_strcmp0(eds->status.pause_reason, REASON_CANARY_NODES_LOST) == 0;
    return !canary_policy_should_reset_losses(
               position, roles_is_canary_paused(eds, eds_find_revision(eds, eds->persisted.canary_revision))) &&
           canary_policy_exceeds_loss_limit(position, eligible_count, (int)eds->persisted.canary_nodes->len);
}

/* Returns true if `selection` adds nodes although nothing would trigger a new selection in the controller. */
static bool adds_nodes_without_trigger(const PlanInput *input, const CanaryPosition *position,
                                       const Selection *selection, size_t retained_count)
{
    return canary_policy_is_selection_current(position) &&
           retained_count == input->reported->persisted.canary_nodes->len &&
           !canary_policy_needs_more_nodes(position, selection->eligible_count, (int)retained_count) &&
           selection->selected_nodes->len > retained_count;
}

static void select_current_step(StepSelection *steps, const PlanInput *input)
{
    const CanarySpec *canary = input->workload->strategy->canary;
    CanaryState state = load_canary_state(input);
    const CanaryProgress *progress = &state.revision.progress;
    steps->step_index = completed_steps_get_next_index(canary, progress->completed_steps);
    CanaryPosition position = {canary, steps->step_index, progress, state.is_running};

    json_auto_t *retained = list_retained_nodes(input, steps->step_index, input->reported->persisted.canary_nodes);
    SelectionInput selection_input = build_selection_input(input, steps->step_index, retained);
    canary_policy_configure_selection(&position, &selection_input);
    /* Without the ERS, there is no record of an earlier nodeProfile. Assume that it was the stored one. */
    if (state.is_running && state.is_inferred && !progress->selection_key.fingerprint)
        selection_input.requirements_changed = selection_input.pod_terms_changed = false;
    steps->selection = selection_compute(&selection_input);

    steps->exceeds_loss_limit = exceeds_loss_limit(input, &state, &position, steps->selection->eligible_count);
    if (steps->exceeds_loss_limit) {
        selection_input.may_shrink = selection_input.requirements_changed = selection_input.pod_terms_changed = false;
        selection_input.no_additions = true;
    } else {
        selection_input.no_additions =
            adds_nodes_without_trigger(input, &position, steps->selection, json_array_size(retained));
    }
    if (selection_input.no_additions) {
        selection_free(steps->selection);
        steps->selection = selection_compute(&selection_input);
    }
    revision_state_clear(&state.revision);
}

static void report_loss_limit(Selection *selection, GPtrArray *warnings)
{
    g_ptr_array_add(warnings,
                    g_strdup(LOSS_LIMIT_CAUSE "; no replacement node is selected until you run `kubectl eds resume` or "
                                              "`kubectl eds canary unpause`"));
    int selected_count = (int)selection->selected_nodes->len;
    if (selected_count == 0 || selected_count >= selection->desired_count)
        return;
    /* The first unmet constraint is the shortfall, which the selector attributes to a lack of candidates. */
    g_free(selection->unmet_constraints->pdata[0]);
    selection->unmet_constraints->pdata[0] =
        g_strdup_printf("only %d of %d canaries: " LOSS_LIMIT_CAUSE, selected_count, selection->desired_count);
}

static void warn_if_node_is_unhealthy(const StepSelection *steps, const Workload *workload, GPtrArray *warnings)
{
    for (size_t i = 0; i < steps->selection->selected_nodes->len; i++) {
        const Node *node = steps->selection->selected_nodes->pdata[i];
        if (canary_get_node_status(workload->strategy->canary, steps->step_index, workload->placement, node) ==
            CANARY_NODE_UNHEALTHY) {
            g_autofree char *reason = selection_format_rejection_reason(steps->selection, node);
            g_ptr_array_add(warnings,
                            g_strdup_printf("%s remains a canary node and counts as unready: %s", node->name, reason));
            return;
        }
    }
}

/* Returns the selection for step `step_index`, which starts from the nodes of `previous`. */
static Selection *select_later_step(const PlanInput *input, size_t step_index, const Selection *previous)
{
    g_autoptr(GPtrArray) node_names = g_ptr_array_new();
    for (size_t i = 0; i < previous->selected_nodes->len; i++)
        g_ptr_array_add(node_names, (void *)((const Node *)previous->selected_nodes->pdata[i])->name);
    json_auto_t *retained = list_retained_nodes(input, step_index, node_names);
    SelectionInput selection_input = build_selection_input(input, step_index, retained);
    return selection_compute(&selection_input);
}

static void add_step(StepSelection *steps, const Step *step, const Selection *selection)
{
    int node_count = (int)selection->selected_nodes->len;
    g_array_append_val(steps->node_counts, node_count);
    g_autoptr(GHashTable) earlier_nodes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < steps->canary_nodes->len; i++)
        g_hash_table_add(earlier_nodes, steps->canary_nodes->pdata[i]);
    for (size_t i = 0; i < selection->selected_nodes->len; i++)
        if (!g_hash_table_contains(earlier_nodes, selection->selected_nodes->pdata[i]))
            g_ptr_array_add(steps->canary_nodes, selection->selected_nodes->pdata[i]);
    steps->total_pause += MIN(step->duration, NEVER - steps->total_pause);
    steps->approval_count += step->end_condition == STEP_UNTIL_PROMOTED;
}

static void add_later_steps(StepSelection *steps, const PlanInput *input, GPtrArray *warnings)
{
    const CanarySpec *canary = input->workload->strategy->canary;
    g_autoptr(Selection) selection = NULL;
    for (size_t index = steps->step_index + 1; index < canary->step_count; index++) {
        g_autoptr(Selection) previous = selection;
        selection = select_later_step(input, index, previous ?: steps->selection);
        add_step(steps, &canary->steps[index], selection);
        if ((int)selection->selected_nodes->len < selection->desired_count &&
            steps->selection->selected_nodes->len > 0 && selection->unmet_constraints->len > 0)
            g_ptr_array_add(warnings, g_strdup_printf("step %zu gets %s", index + 1,
                                                      (const char *)selection->unmet_constraints->pdata[0]));
    }
}

void step_selection_init(StepSelection *steps, const PlanInput *input, GPtrArray *warnings)
{
    *steps = (StepSelection){.node_counts = g_array_new(false, false, sizeof(int)), .canary_nodes = g_ptr_array_new()};
    const CanarySpec *canary = input->workload->strategy->canary;
    if (!canary || input->skips_canary) {
        SelectionInput selection_input = build_selection_input(input, 0, NULL);
        selection_input.constraints = input->workload->empty_constraints;
        selection_input.replicas = (IntOrPercent){0};
        steps->selection = selection_compute(&selection_input);
        return;
    }
    select_current_step(steps, input);
    if (steps->exceeds_loss_limit)
        report_loss_limit(steps->selection, warnings);
    warn_if_node_is_unhealthy(steps, input->workload, warnings);
    add_step(steps, &canary->steps[steps->step_index], steps->selection);
    add_later_steps(steps, input, warnings);
}

void step_selection_clear(StepSelection *steps)
{
    selection_free(steps->selection);
    g_array_unref(steps->node_counts);
    g_ptr_array_unref(steps->canary_nodes);
}

char *step_selection_format_summary(const StepSelection *steps)
{
    if (steps->exceeds_loss_limit && steps->selection->selected_nodes->len == 0)
        return g_strdup("No canary nodes: " LOSS_LIMIT_CAUSE);
    return selection_format_summary(steps->selection);
}
