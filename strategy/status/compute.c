#include "strategy/status/compute.h"

#include "model/object_meta.h"
#include "strategy/nodes/pod_summary.h"
#include "strategy/reasons.h"
#include "strategy/revision/history.h"

#define MAX_UNSCHEDULABLE_NAMES 20

static void set_text(Atom *field, const char *text)
{
    g_auto(Atom) atom = atom_new(text);
    atom_assign(field, atom);
}

/* If this is false, the persisted counters are more accurate than any that could be computed. */
static bool are_nodes_classified(const ReconcileContext *context)
{
    return context->roles.desired.active && !context->input->input_error;
}

/* Counts the nodes that are assigned to `revision`. */
static int count_nodes(const ReconcileContext *context, const Revision *revision, NodeCounter counter)
{
    const NodeTable *nodes = context->nodes;
    if (revision == context->roles.desired.active)
        return node_table_count(nodes, counter) - nodes->counters[BUDGET_CANARY][counter];
    return revision == context->roles.desired.canary ? nodes->counters[BUDGET_CANARY][counter] : 0;
}

/* Accepts a NULL `revision`. */
static int get_desired_count(const ReconcileContext *context, const Revision *revision)
{
    if (revision && revision == context->roles.desired.canary)
        return (int)context->nodes->canary_nodes->len;
    return revision ? count_nodes(context, revision, COUNTER_ELIGIBLE) : 0;
}

static const char *get_role_name(const RevisionRoles *roles, const Revision *revision)
{
    if (revision == roles->active)
        return ERS_ROLE_ACTIVE;
    if (revision == roles->canary)
        return ERS_ROLE_CANARY;
    return revision == roles->target && revision_is_failed(revision) ? ERS_ROLE_CANARY_FAILED : ERS_ROLE_UNKNOWN;
}

/* The message has DataDog's format. */
static void set_unschedulable(ConditionState *condition, const ReconcileContext *context, const Revision *revision)
{
    g_autoptr(GString) message = g_string_new("nodes:");
    int name_count = 0;
    bool is_true = count_nodes(context, revision, COUNTER_UNSCHEDULABLE) > 0;
    node_table_for_each_listed (context->nodes, COUNTER_UNSCHEDULABLE, state) {
        if (!is_true || name_count == MAX_UNSCHEDULABLE_NAMES)
            break;
        if (state->classification.operation.revision == revision)
            g_string_append_printf(message, "%s%s", name_count++ ? ";" : "", state->name);
    }
    condition_set_flag(condition, (ConditionUpdate){is_true, NULL, message->str, context->now});
}

static void set_activity_time(ConditionState *condition, const char *message, Time time)
{
    if (time)
        condition_set(condition, (ConditionUpdate){true, NULL, message, time, .always_update_time = true});
}

RevisionStatus status_compute_revision(const ReconcileContext *context, const Revision *revision)
{
    RevisionStatus status = revision_status_copy(&revision->status);
    if (revision->deleting || !(are_nodes_classified(context) || revision_is_dirty(revision)))
        return status;
    set_text(&status.role, get_role_name(&context->roles.desired, revision));
    status.counters = (StatusCounters){
        .exist = true,
        .desired = get_desired_count(context, revision),
        .current = revision->pod_counts.current,
        .ready = revision->pod_counts.ready,
        .available = revision->pod_counts.available,
        .ignored_nodes = count_nodes(context, revision, COUNTER_IGNORED),
    };
    ConditionState *conditions = status.conditions;
    Time now = context->now;
    if (revision == context->roles.desired.active) {
        const RolloutCommands *commands = &context->eds->persisted.commands;
        condition_set_flag(&conditions[ERS_CONDITION_ROLLING_UPDATE_PAUSED],
                           (ConditionUpdate){commands->pause_rolling_update, .time = now});
        condition_set_flag(&conditions[ERS_CONDITION_FROZEN], (ConditionUpdate){commands->freeze, .time = now});
    }
    set_unschedulable(&conditions[ERS_CONDITION_UNSCHEDULABLE], context, revision);
    condition_set_flag(&conditions[ERS_CONDITION_RECONCILE_ERROR],
                       (ConditionUpdate){count_nodes(context, revision, COUNTER_REJECTED_WRITE) > 0, .time = now});

    /* These times are updated only with another change, or each would cost a write. The messages are DataDog's. */
    if (revision_is_dirty(revision) || !revision_status_equal(&status, &revision->status)) {
        set_activity_time(&conditions[ERS_CONDITION_POD_CREATION], "pods created",
                          revision->has_created_pods ? revision->last_creation_at : 0);
        set_activity_time(&conditions[ERS_CONDITION_POD_DELETION], "pods deleted", revision->last_deletion_at);
        set_activity_time(&conditions[ERS_CONDITION_POD_CLEANUP], NULL, revision->last_cleanup_at);
        set_activity_time(&conditions[ERS_CONDITION_LAST_FULL_SYNC], "full sync", now);
    }
    return status;
}

static void set_counters(RolloutStatus *status, const ReconcileContext *context)
{
    const RevisionRoles *roles = &context->roles.desired;
    const NodeTable *nodes = context->nodes;
    if (are_nodes_classified(context) || !status->counters.exist) {
        const Revision *newest = roles->canary ?: roles->active;
        status->up_to_date_count = newest ? newest->pod_counts.current : 0;
        status->counters = (StatusCounters){
            .exist = true,
            .desired = get_desired_count(context, roles->active) + get_desired_count(context, roles->canary),
            .current = node_table_count(nodes, COUNTER_CURRENT),
            .ready = node_table_count(nodes, COUNTER_READY),
            .available = node_table_count(nodes, COUNTER_AVAILABLE),
            .ignored_nodes = node_table_count(nodes, COUNTER_IGNORED),
        };
    }
    if (context->roles.status == ROLES_ACTIVE_MISSING || context->roles.status == ROLES_ACTIVE_UNREADABLE) {
        PodCounts counts = pod_summary_count_nodes(nodes);
        status->counters.current = counts.current;
        status->counters.ready = counts.ready;
        status->counters.available = counts.available;
    }
}

static const char *get_state_name(const ReconcileContext *context)
{
    const RevisionRoles *roles = &context->roles.desired;
    const RolloutCommands *commands = &context->eds->persisted.commands;
    if (roles->target && revision_is_failed(roles->target))
        return EDS_STATE_CANARY_FAILED;
    if (roles->canary)
        return context_is_canary_paused(context) ? EDS_STATE_CANARY_PAUSED : EDS_STATE_CANARY;
    if (commands->freeze)
        return EDS_STATE_FROZEN;
    return commands->pause_rolling_update ? EDS_STATE_ROLLING_UPDATE_PAUSED : EDS_STATE_RUNNING;
}

/* Returns true if the controller has removed a failed template from the spec, and it has not been retried. */
static bool was_template_reverted(const ReconcileContext *context)
{
    if (!context->config->revert_failed_template || context->roles.desired.target != context->roles.persisted.active)
        return false;
    int previous_number = history_get_latest_number(context->eds, context->roles.desired.target);
    eds_for_each_revision (context->eds, revision)
        if (revision->persisted.number == previous_number && revision_is_failed(revision))
            return true;
    return false;
}

static void set_canary_failed(ConditionState *condition, const ReconcileContext *context)
{
    const Revision *target = context->roles.desired.target;
    if (target && revision_is_failed(target)) {
        g_autofree char *message = g_strconcat(CANARY_FAILED_MESSAGE_PREFIX, target->name, NULL);
        condition_set(condition, (ConditionUpdate){true, REASON_CANARY_FAILED, message, context->now});
    } else if (condition->exists) {
        /* check-eds uses the reason to distinguish a reverted template from a new one. */
        const char *reason = was_template_reverted(context) ? NULL : REASON_SUPERSEDED;
        condition_set(condition, (ConditionUpdate){false, reason, .time = context->now});
    }
}

/* The message is DataDog's. */
static void set_canary_paused(RolloutStatus *status, const ReconcileContext *context)
{
    const Revision *canary = context->roles.desired.canary;
    const char *reason = NULL;
    g_autofree char *message = NULL;
    if (canary && context_is_canary_paused(context)) {
        const ConditionState *paused = &canary->desired.paused;
        reason = (paused->is_true ? paused->reason : context->eds->persisted.commands.pause_reason) ?: REASON_UNKNOWN;
        message = g_strdup_printf("canary paused with ers: %s", canary->name);
    }
    set_text(&status->pause_reason, reason);
    condition_set_flag(&status->conditions[EDS_CONDITION_CANARY_PAUSED],
                       (ConditionUpdate){reason != NULL, reason, message, context->now});
}

/* Returns NULL if there is no error. Otherwise sets `*reason`, and the caller frees the result. */
static char *format_error(const ReconcileContext *context, const char **reason)
{
    const ConditionState *nodes_selected = &context->eds->desired.nodes_selected;
    if (context->error) {
        *reason = context->error_reason;
        return g_strdup(context->error);
    }
    if (nodes_selected->exists && !nodes_selected->is_true && !conditions_has_no_eligible_nodes(context)) {
        *reason = WAIT_NO_CANDIDATE;
        return g_strdup(nodes_selected->message);
    }
    node_table_for_each_listed (context->nodes, COUNTER_REJECTED_WRITE, first) {
        g_autofree char *names = node_table_format_names(context->nodes, COUNTER_REJECTED_WRITE);
        *reason = WAIT_POD_REJECTED;
        return g_strdup_printf("Pod write rejected on %s: %s", names, first->request.last_error);
    }
    if (!node_table_count(context->nodes, COUNTER_INEFFECTIVE_WRITE))
        return NULL;
    g_autofree char *names = node_table_format_names(context->nodes, COUNTER_INEFFECTIVE_WRITE);
    *reason = WAIT_POD_MODIFIED;
    return g_strdup_printf("The annotations, labels or owner of the pods on %s do not stay as the controller writes "
                           "them. Check mutating admission webhooks",
                           names);
}

StatusResult status_compute_rollout(const StatusInput *input)
{
    const ReconcileContext *context = input->context;
    const Eds *eds = context->eds;
    RolloutStatus status = rollout_status_copy(&eds->status);
    ConditionState *conditions = status.conditions;
    status.observed_generation = object_get_generation(eds->object);
    set_counters(&status, context);
    if (are_nodes_classified(context)) {
        set_text(&status.state, get_state_name(context));
        set_canary_failed(&conditions[EDS_CONDITION_CANARY_FAILED], context);
        set_canary_paused(&status, context);
        if (!context->roles.desired.canary)
            status.canary_step_index = -1;
        else if (context->roles.status == ROLES_RESOLVED)
            status.canary_step_index = (int)context_get_step_index(context);
    }

    const char *wait_reason = NULL;
    g_autofree char *error = format_error(context, &wait_reason);
    const char *error_reason = eds->spec_error ? REASON_INVALID_SPEC : REASON_BLOCKED;
    condition_set_flag(&conditions[EDS_CONDITION_RECONCILE_ERROR],
                       (ConditionUpdate){error != NULL, error_reason, error, context->now});

    PhaseResult result = conditions_compute_phase(input, (StatusError){wait_reason, error}, status.pause_reason);
    g_autofree char *message = result.message;
    const char *reason = rollout_phase_get_reason(result.phase);
    set_text(&status.error_reason, rollout_phase_get_error_reason(result.phase));
    bool is_ready = rollout_phase_is_ready(result.phase);
    bool is_stalled = rollout_phase_is_stalled(result.phase);
    condition_set(&conditions[EDS_CONDITION_READY], (ConditionUpdate){is_ready, reason, message, context->now});
    condition_set(&conditions[EDS_CONDITION_RECONCILING],
                  (ConditionUpdate){!is_ready && !is_stalled, reason, message, context->now});
    condition_set(&conditions[EDS_CONDITION_STALLED], (ConditionUpdate){is_stalled, reason, message, context->now});
    if (result.wait_reason)
        condition_set(&conditions[EDS_CONDITION_WAITING],
                      (ConditionUpdate){true, result.wait_reason, error ?: message, context->now});
    else
        condition_clear(&conditions[EDS_CONDITION_WAITING]);
    return (StatusResult){status, result.deadline_started_at, result.deadline};
}
