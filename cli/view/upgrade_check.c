#include "cli/view/upgrade_check.h"

#include "cli/view/rollout_view.h"

G_GNUC_PRINTF(3, 4) static UpgradeResult set_result(UpgradeResult result, GString *message, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_string_vprintf(message, format, args);
    va_end(args);
    return result;
}

static bool has_current_template(const Eds *eds, const Revision *revision)
{
    return revision && eds->hash.template && revision_has_template(revision, &eds->hash);
}

/* Returns true if the Canary-Failed condition refers to the current template and no retry is pending. Without
 * status.observedGeneration, only a template comparison can determine that. */
static bool is_failure_current(const Eds *eds)
{
    Atom failed_revision = eds->persisted.reported.failed_revision;
    if (failed_revision && eds->persisted.commands.retry_revision == failed_revision)
        return false;
    return eds->status.observed_generation >= 0 || has_current_template(eds, eds_find_revision(eds, failed_revision));
}

UpgradeResult upgrade_check_evaluate(const UpgradeCheck *check, GString *message)
{
    const Eds *eds = check->eds;
    const Revision *active = eds_find_revision(eds, eds->persisted.active_revision);
    bool has_failed = eds->persisted.reported.canary_failed;
    if (eds_is_status_outdated(eds) || (has_failed && !is_failure_current(eds)))
        return set_result(UPGRADE_IN_PROGRESS, message, "waiting for the controller to observe the latest change");
    if (has_failed)
        return set_result(UPGRADE_FAILED, message, "the canary failed");
    const char *ready_message = eds->status.conditions[EDS_CONDITION_READY].message ?: "";
    RolloutPhase phase = eds->persisted.reported.phase;
    if (phase == ROLLOUT_NO_ELIGIBLE_NODES)
        return set_result(UPGRADE_COMPLETE, message, "no pod to upgrade: %s", ready_message);
    if (eds->persisted.canary_revision)
        return set_result(UPGRADE_IN_PROGRESS, message, "canary running%s%s", *ready_message ? ": " : "",
                          ready_message);
    if (!has_current_template(eds, active))
        return set_result(UPGRADE_IN_PROGRESS, message, "waiting for the current template to become active%s%s",
                          *ready_message ? ": " : "", ready_message);
    if (revision_is_failed(active))
        return set_result(UPGRADE_FAILED, message, "the rollout was aborted");
    if (eds_reports_revert(eds, active))
        return set_result(UPGRADE_FAILED, message,
                          "the canary failed, and spec.template was reverted to the stable revision");
    if (!eds_reports_state(eds, EDS_STATE_RUNNING))
        return set_result(UPGRADE_FAILED, message, "status.state is \"%s\", expected \"" EDS_STATE_RUNNING "\"",
                          eds->status.state ?: "");
    const ConditionState *stalled = &eds->status.conditions[EDS_CONDITION_STALLED];
    if (stalled->is_true && (phase == ROLLOUT_HALTED || phase == ROLLOUT_DEGRADED || phase == ROLLOUT_INVALID_SPEC))
        return set_result(UPGRADE_IN_PROGRESS, message, "stalled (%s): %s", rollout_phase_get_reason(phase),
                          stalled->message ?: "");

    /* status.current excludes a node whose old pod is deleted and whose new pod is not yet created. Count such a node
     * as not updated. */
    const StatusCounters *counters = &eds->status.counters;
    int pod_count = MAX(counters->current, counters->desired - counters->ignored_nodes);
    /* The ERS status can be older than the EDS status. */
    bool has_available_pod = counters->available > 0 && phase != ROLLOUT_NO_AVAILABLE_PODS;
    int updated_count = has_available_pod ? active->status.counters.available : 0;
    bool is_complete = updated_count > 0 && (updated_count * 100.0 > pod_count * check->completion_percent ||
                                             pod_count - updated_count < check->completion_min);
    return set_result(is_complete ? UPGRADE_COMPLETE : UPGRADE_IN_PROGRESS, message,
                      "%s: %d of %d pods are up to date and available",
                      is_complete ? "upgrade is now finished" : "still upgrading", updated_count, pod_count);
}
