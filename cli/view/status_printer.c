#include "cli/view/status_printer.h"

#include "cli/output/terminal.h"
#include "cli/view/object_fields.h"
#include "cli/view/status_hints.h"
#include "strategy/revision/rollback.h"

#include <string.h>

enum { BAR_WIDTH = 12, MAX_LISTED_NODES = 5 };

static bool has_reportable_pods(const RolloutView *view, DisplayPhase phase, const Revision *revision)
{
    const Eds *eds = view->eds;
    const StatusCounters *counters = &revision->status.counters;
    if (revision_is_failed(revision) && revision != view->active)
        return false;
    if (revision == view->canary)
        return counters->ready < (int)eds->persisted.canary_nodes->len;
    /* A rolling update always has pods that are starting, so they alone do not justify a list of every pod. */
    bool is_progressing = phase == DISPLAY_PHASE_ROLLING && revision == view->target &&
                          eds_is_waiting_for(eds, NAMES(WAIT_POD_STARTING, WAIT_POD_TERMINATING));
    return counters->ready < counters->current && !is_progressing;
}

GPtrArray *status_report_list_unready_revisions(const RolloutView *view)
{
    DisplayPhase phase = display_phase_compute(view);
    GPtrArray *revisions = g_ptr_array_new();
    for (size_t i = view->history->len; phase != DISPLAY_PHASE_UNOBSERVED && i-- > 0;)
        if (has_reportable_pods(view, phase, view->history->pdata[i]))
            g_ptr_array_add(revisions, view->history->pdata[i]);
    return revisions;
}

static char *format_rounded_duration(Duration duration)
{
    Duration unit = duration >= 5 * MINUTE ? MINUTE : SECOND;
    return duration_format((MAX(duration, 0) + unit / 2) / unit * unit);
}

/* Returns the image, without its registry path, of the first container whose image differs in `other`. Returns the name
 * of `object` if no image differs. */
static const char *get_revision_label(const json_t *object, const json_t *other)
{
    size_t i;
    json_t *container;
    json_array_foreach (template_get_containers(object), i, container) {
        const char *image = field_get_string(container, "image");
        if (image &&
            g_strcmp0(image, field_get_string(json_array_get(template_get_containers(other), i), "image")) != 0)
            return strrchr(image, '/') ? strrchr(image, '/') + 1 : image;
    }
    return object_get_name(object);
}

/* Returns the revision whose pods the target revision replaces, or NULL. Once the target is active, this is the
 * revision with the most pods, which after a rollback is not the previously active one. */
static const Revision *find_replaced_revision(const RolloutView *view)
{
    if (view->target != view->active)
        return view->active;
    const Revision *largest = NULL;
    for (size_t i = 0; i < view->history->len; i++) {
        const Revision *revision = view->history->pdata[i];
        if (revision != view->target &&
            revision->status.counters.current > (largest ? largest->status.counters.current : 0))
            largest = revision;
    }
    return largest;
}

static bool is_canary_step_shown(const RolloutView *view, DisplayPhase phase)
{
    return phase != DISPLAY_PHASE_UNOBSERVED && phase != DISPLAY_PHASE_FAILED &&
           phase != DISPLAY_PHASE_NO_ELIGIBLE_NODES && rollout_view_get_step(view);
}

static void render_headline(const StatusReport *report, DisplayPhase phase, GString *out)
{
    const RolloutView *view = report->view;
    g_autoptr(GString) line = g_string_new(display_phase_get_heading(phase));
    if (is_canary_step_shown(view, phase))
        g_string_append_printf(line, " step %d/%zu", rollout_view_get_step_reference(view).step_index + 1,
                               view->eds->strategy->canary->step_count);
    const ConditionState *reconciling = &view->eds->status.conditions[EDS_CONDITION_RECONCILING];
    if (phase != DISPLAY_PHASE_UNOBSERVED && reconciling->is_true && reconciling->transitioned_at) {
        g_autofree char *elapsed = format_rounded_duration(report->now - reconciling->transitioned_at);
        g_string_append_printf(line, " after %s", elapsed);
    }
    int updated_count = display_phase_count_updated_pods(view, phase),
        desired_count = view->eds->status.counters.desired;
    g_autofree char *bar = text_format_bar(updated_count, desired_count, BAR_WIDTH, "#", ".");
    g_string_append_printf(line, "  [%s] %d/%d updated, %d/%d available  ", bar, updated_count, desired_count,
                           MAX(updated_count, view->eds->status.counters.available), desired_count);

    bool is_replacing = view->target && phase != DISPLAY_PHASE_COMPLETE && phase != DISPLAY_PHASE_REVERTED &&
                        phase != DISPLAY_PHASE_NO_ELIGIBLE_NODES;
    const Revision *replaced = is_replacing ? find_replaced_revision(view) : NULL;
    if (replaced)
        text_append_line(out, "%s%s -> %s", line->str, get_revision_label(replaced->object, view->target->object),
                         get_revision_label(view->target->object, replaced->object));
    else
        text_append_line(out, "%s%s", line->str, get_revision_label(view->eds->object, NULL));
}

static void render_failure(const RolloutView *view, GString *out)
{
    const ConditionState *failed = &view->target->persisted.failed;
    g_autofree char *reason = g_strjoin(", ", failed->reason ?: REASON_UNKNOWN, failed->message, NULL);
    text_append_line(out, "Reason: revision %s failed: %s", view->target->name, reason);
    const Revision *stable = rollout_view_find_rollback_target(view);
    if (!stable)
        return;
    const char *label = get_revision_label(stable->object, view->target->object);
    int available_count = stable->status.counters.available, desired_count = view->eds->status.counters.desired;
    g_autofree char *blocked_reason = eds_format_blocked_reason(view->eds);
    if (blocked_reason)
        text_append_line(out, "Rollback is blocked because %s. %s is available on %d of %d nodes.", blocked_reason,
                         label, available_count, desired_count);
    else
        text_append_line(out, "Rolled back to %s on %d of %d nodes.", label, available_count, desired_count);
    if (revision_is_halted(stable))
        text_append_line(out, "The rollout of %s is halted.", label);
}

/* Returns the message of the most severe True condition, or else status.reason, which may be NULL. */
static const char *get_status_message(const RolloutStatus *status)
{
    static const EdsCondition TYPES[] = {EDS_CONDITION_STALLED, EDS_CONDITION_RECONCILE_ERROR,
                                         EDS_CONDITION_RECONCILING, EDS_CONDITION_READY};
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++)
        if (status->conditions[TYPES[i]].is_true && status->conditions[TYPES[i]].message)
            return status->conditions[TYPES[i]].message;
    return status->pause_reason;
}

static void render_reason(const RolloutView *view, DisplayPhase phase, GString *out)
{
    const Eds *eds = view->eds;
    if (phase == DISPLAY_PHASE_UNOBSERVED) {
        text_append_line(out, "Reason: the controller has not yet observed the latest change");
    } else if (phase == DISPLAY_PHASE_FAILED) {
        render_failure(view, out);
    } else if (phase == DISPLAY_PHASE_REVERTED) {
        text_append_line(
            out, "Reason: the last canary failed, and the controller reverted spec.template to the stable revision");
    } else if (phase != DISPLAY_PHASE_COMPLETE || eds_is_condition_true(eds, EDS_CONDITION_WAITING)) {
        const char *reason = get_status_message(&eds->status);
        if (reason)
            text_append_line(out, "%s: %s",
                             phase == DISPLAY_PHASE_CANARY || phase == DISPLAY_PHASE_ROLLING ? "Progress" : "Reason",
                             reason);
    }
}

/* Names the revision unless it has the current template. */
static void render_unready_nodes(const RolloutView *view, const RevisionPods *pods, int unready_count, GString *out)
{
    const GArray *statuses = pods->statuses;
    g_autofree char *labels = node_pod_statuses_format_unready_labels(statuses);
    g_autofree char *owner =
        pods->revision == view->target
            ? NULL
            : g_strconcat(" of ", get_revision_label(pods->revision->object, view->eds->object), NULL);
    text_append_line(out, "%d of %u pods%s not Ready%s%s", unready_count, statuses->len, owner ?: "",
                     !*labels            ? ""
                     : unready_count > 1 ? ", all on nodes with "
                                         : ", on the only node with ",
                     labels);
    for (int i = 0; i < MIN(unready_count, MAX_LISTED_NODES); i++) {
        g_autofree char *state = node_pod_status_format(&g_array_index(statuses, NodePodStatus, i));
        text_append_line(out, "  %s  %s", g_array_index(statuses, NodePodStatus, i).node_name, state);
    }
    if (unready_count > MAX_LISTED_NODES)
        text_append_line(out, "  and %d more", unready_count - MAX_LISTED_NODES);
}

static void render_remaining_time(const StatusReport *report, DisplayPhase phase, GString *out)
{
    const CanarySpec *canary = report->view->eds->strategy->canary;
    const Step *step = rollout_view_get_step(report->view);
    const CanaryProgress *progress = &report->view->canary->persisted.progress;
    /* The ERS can be one step ahead of the EDS status. */
    bool is_current_step = progress->step_index == (size_t)(step - canary->steps);
    Duration elapsed = is_current_step ? bake_timer_get_elapsed(&progress->bake, report->now) : 0;
    Duration remaining = MAX(step->duration - elapsed, 0);
    int approval_count = step->end_condition == STEP_UNTIL_PROMOTED;
    /* The status overrides the spec here, because the controller's default validationMode can be manual. */
    if (phase == DISPLAY_PHASE_AWAITING_APPROVAL) {
        remaining = 0;
        approval_count = 1;
    }
    for (const Step *later = step + 1; later < canary->steps + canary->step_count; later++) {
        remaining += later->duration;
        approval_count += later->end_condition == STEP_UNTIL_PROMOTED;
    }
    g_autofree char *duration_text = format_rounded_duration(remaining);
    g_autofree char *approvals_text =
        g_strdup_printf("%d approval%s", approval_count, text_get_plural_suffix(approval_count));
    if (remaining && approval_count)
        text_append_line(out, "Remaining before the rolling update: at least %s and %s", duration_text, approvals_text);
    else if (remaining || approval_count)
        text_append_line(out, "Remaining before the rolling update: at least %s",
                         remaining ? duration_text : approvals_text);
}

static void render_canary_policy(const RolloutView *view, GString *out)
{
    const CanarySpec *canary = view->eds->strategy->canary;
    const Revision *revision = rollback_find_fallback(view->eds, view->active) ?: view->active;
    const char *stable = get_revision_label(revision->object, view->target ? view->target->object : NULL);
    if (canary->auto_fail)
        text_append_line(out, "New nodes run %s. The canary fails above autoFail.maxRestarts=%d.", stable,
                         canary->auto_fail_max_restarts);
    else
        text_append_line(out, "New nodes run %s. Auto-fail is disabled.", stable);
}

void status_report_render(const StatusReport *report, GString *out)
{
    const RolloutView *view = report->view;
    DisplayPhase phase = display_phase_compute(view);
    render_headline(report, phase, out);
    render_reason(view, phase, out);
    bool has_unready_canary_pods = false;
    for (size_t i = 0; i < report->revision_count; i++) {
        const RevisionPods *pods = &report->revision_pods[i];
        int unready_count = node_pod_statuses_count_unready(pods->statuses);
        if (unready_count > 0)
            render_unready_nodes(view, pods, unready_count, out);
        has_unready_canary_pods |= unready_count > 0 && pods->revision == view->canary;
    }
    if (is_canary_step_shown(view, phase) && view->active) {
        render_remaining_time(report, phase, out);
        render_canary_policy(view, out);
    }
    HintContext hint_context = {view, phase, has_unready_canary_pods, report->is_watching, report->connection_flags};
    status_hints_render(&hint_context, out);
}

void status_report_render_node(const RolloutView *view, const Node *node, const GPtrArray *pods, GString *out)
{
    static const char *const FIT_DESCRIPTIONS[] = {
        [FIT_ELIGIBLE] = "should run",
        [FIT_KEEP_ONLY] = "has a NoSchedule taint or insufficient resources, so it gets no new pod of",
        [FIT_EVICTED] = "has a NoExecute taint that is not tolerated by",
        [FIT_EXCLUDED] = "does not match the node selector or affinity of",
    };
    bool is_canary = g_ptr_array_find(view->eds->persisted.canary_nodes, node->name, NULL);
    const Revision *desired_revision = is_canary ? view->canary : view->active;
    if (desired_revision && desired_revision->placement)
        text_append_line(out, "Node %s%s %s %s (%s)", node->name, is_canary ? " is a canary and" : "",
                         FIT_DESCRIPTIONS[placement_get_fit(desired_revision->placement, node)], desired_revision->name,
                         get_revision_label(desired_revision->object, NULL));
    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        bool is_up_to_date = desired_revision && revision_matches_pod(desired_revision, pod);
        g_autofree char *state = node_pod_status_format(&(NodePodStatus){node->name, pod, node});
        text_append_line(out, "  %s  %s; %s", pod->name, is_up_to_date ? "up to date" : "outdated", state);
    }
    if (pods->len == 0)
        text_append_line(out, "  no pod");
}
