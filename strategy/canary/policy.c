#include "strategy/canary/policy.h"

#define MIN_LOSS_LIMIT 2

static const Step *get_step(const CanaryPosition *canary)
{
    return &canary->spec->steps[canary->step_index];
}

bool canary_policy_is_selection_current(const CanaryPosition *canary)
{
    const SelectionKey *key = &canary->progress->selection_key;
    return canary->is_running && !key->invalidation_count &&
           g_strcmp0(key->fingerprint, get_step(canary)->fingerprint) == 0;
}

void canary_policy_configure_selection(const CanaryPosition *canary, SelectionInput *input)
{
    const Step *step = get_step(canary);
    const char *fingerprint = canary->progress->selection_key.fingerprint;
    bool is_first_step = canary->step_index == 0;
    input->constraints = step->constraints;
    input->replicas = step->replicas;
    /* Only an edit shrinks the set. A new step does not, and nor does a percentage of a cluster that has shrunk. */
    input->may_shrink = !canary_policy_is_selection_current(canary) &&
                        (!canary->is_running || fingerprint || (is_first_step && !step->replicas.is_percent));
    /* A node stays selected if it stops satisfying an unchanged requirement, but not if it fails a changed one. */
    input->requirements_changed = fingerprint ? step_has_new_profile(step, fingerprint) : is_first_step;
    /* The fingerprint does not show which field was edited, so every edit that changes it reapplies the pod terms. */
    input->pod_terms_changed = fingerprint ? !g_str_equal(fingerprint, step->fingerprint) : is_first_step;
    input->is_new_canary = !canary->is_running;
}

bool canary_policy_needs_more_nodes(const CanaryPosition *canary, int eligible_count, int selected_count)
{
    IntOrPercent replicas = get_step(canary)->replicas;
    return selected_count < MAX(int_or_percent_scale_up(replicas, eligible_count), replicas.value > 0);
}

bool canary_policy_should_reset_losses(const CanaryPosition *canary, bool is_paused)
{
    return !canary_policy_is_selection_current(canary) && canary->progress->selection_key.fingerprint && !is_paused;
}

bool canary_policy_exceeds_loss_limit(const CanaryPosition *canary, int eligible_count, int selected_count)
{
    int lost_count = canary_progress_count_node_losses(canary->progress, NODE_LOSS_REPLACED);
    int deleted_unready_count = canary_progress_count_node_losses(canary->progress, NODE_LOSS_DELETED_UNREADY);
    int desired_count = int_or_percent_scale_up(get_step(canary)->replicas, eligible_count);
    int count_before_losses = MAX(selected_count, MIN(desired_count, selected_count + lost_count));
    return lost_count > MAX(MIN_LOSS_LIMIT, desired_count) || lost_count >= MAX_CANARY_RECORD_COUNT ||
           canary_progress_count_node_losses(canary->progress, NODE_LOSS_LAST_OF_COVERAGE) > 0 ||
           deleted_unready_count > 1 + canary_get_tolerance(canary->spec, count_before_losses);
}

CanaryQuorum canary_policy_get_quorum(const CanaryPosition *canary, int selected_count, int passing_count)
{
    if (selected_count == 0)
        return get_step(canary)->replicas.value == 0 ? QUORUM_MET : QUORUM_NOT_MET;
    if (passing_count == selected_count)
        return QUORUM_MET;
    return selected_count - passing_count <= canary_get_tolerance(canary->spec, selected_count) ? QUORUM_MET_IF_COVERED
                                                                                                : QUORUM_NOT_MET;
}
