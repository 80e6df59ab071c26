#include "strategy/status/messages.h"

#include "model/object_meta.h"

#include "strategy/update/budget.h"

/* Appends `prefix` and the names of the nodes that `counter` counts, if there are any. */
static void append_node_names(GString *message, const char *prefix, const NodeTable *nodes, NodeCounter counter)
{
    g_autofree char *names = node_table_format_names(nodes, counter);
    if (*names)
        g_string_append_printf(message, "%s%s", prefix, names);
}

static void append_failure(GString *message, const ReconcileContext *context)
{
    const RevisionRoles *roles = &context->roles.desired;
    const ConditionState *failed = &roles->target->persisted.failed;
    g_autofree char *cause = g_strjoin(", ", failed->reason ?: REASON_UNKNOWN, failed->message, NULL);
    g_string_append_printf(message, "Revision %s failed: %s. ", roles->target->name, cause);
    if (roles->target == roles->active) {
        g_string_append(message, "There is no revision to roll back to. Apply a fixed spec.template");
        return;
    }
    /* A node stays in this class while its failed pod terminates, or is kept because the node is unreachable. */
    const int *counters = context->nodes->counters[BUDGET_ROLLBACK];
    bool is_rolling_back = counters[COUNTER_OUTDATED] || counters[COUNTER_ELIGIBLE];
    if (counters[COUNTER_OUTDATED] && context->eds->persisted.commands.freeze) {
        g_string_append_printf(message, "The annotation " ANNOTATION_FROZEN " blocks the rollback to %s",
                               roles->active->name);
        return;
    }
    g_string_append_printf(message, "%s back to %s", is_rolling_back ? "Rolling" : "Rolled", roles->active->name);
    if (is_rolling_back)
        append_node_names(message, "; waiting for ", context->nodes, COUNTER_UNAVAILABLE);
    g_string_append_printf(message, ". Apply a fix, or run `kubectl eds canary retry %s`",
                           object_get_name(context->eds->object));
}

static void append_approval_wait(GString *message, GateStatus pending)
{
    if (pending.gate && pending.gate->kind == GATE_CONFIRM_PROMOTION)
        g_string_append_printf(message, "is waiting for approval from webhook \"%s\": %s", pending.gate->name,
                               pending.message ?: "not called yet");
    else if (pending.gate && pending.message) /* a user's approval overrides the gates, so the user must see this */
        g_string_append_printf(message, "is waiting for approval, but gate \"%s\" has not passed: %s",
                               pending.gate->name, pending.message);
    else
        g_string_append(message, "is waiting for `kubectl eds canary promote`");
}

static void append_canary(GString *message, const ReconcileContext *context, const PhaseDetails *details)
{
    RolloutPhase phase = details->phase;
    const CanarySpec *spec = context->eds->strategy->canary;
    GateStatus pending = details->pending_gate;
    g_string_append_printf(message, "Canary %s (step %zu of %zu) ", context->roles.desired.canary->name,
                           context_get_step_index(context) + 1, spec->step_count);
    if (phase == ROLLOUT_CANARY_PAUSED) {
        bool is_requested = context->eds->persisted.commands.pause_canary == FLAG_TRUE;
        bool has_reason = !is_requested || g_strcmp0(details->pause_reason, REASON_UNKNOWN) != 0;
        g_string_append_printf(message, "is paused: %s", has_reason ? details->pause_reason : "requested by a user");
        append_node_names(message, "; not Ready on ", context->nodes, COUNTER_CANARY_UNREADY);
    } else if (phase == ROLLOUT_CANARY_BAKING && context_get_step(context)->end_condition == STEP_UNTIL_AVAILABLE &&
               pending.is_delayed) {
        g_string_append(message, "is Ready");
    } else if (phase == ROLLOUT_CANARY_BAKING && context_get_step(context)->end_condition == STEP_UNTIL_AVAILABLE) {
        g_string_append(message, "is waiting for its pods to be Ready for minReadySeconds");
    } else if (phase == ROLLOUT_CANARY_BAKING) {
        g_autofree char *duration = duration_format(context_get_step(context)->duration);
        g_string_append_printf(message, "is baking for %s, and until noRestartsDuration after any restart", duration);
    } else if (phase == ROLLOUT_CANARY_AWAITING_GATES) {
        g_string_append_printf(message, "is waiting for %s \"%s\": %s",
                               pending.gate->kind == GATE_METRIC ? "metric" : "webhook", pending.gate->name,
                               pending.message ?: "not checked yet");
    } else if (phase == ROLLOUT_CANARY_AWAITING_APPROVAL) {
        append_approval_wait(message, pending);
    } else if (node_table_count(context->nodes, COUNTER_CANARY_UNREADY)) {
        append_node_names(message, "is waiting for a Ready pod on ", context->nodes, COUNTER_CANARY_UNREADY);
    } else {
        g_string_append(message, "is selecting its nodes");
    }
    if (phase == ROLLOUT_CANARY_BAKING && pending.is_delayed) {
        g_autofree char *delay = duration_format(pending.gate->initial_delay);
        g_string_append_printf(message, "; metric \"%s\" is waiting for initialDelay=%s", pending.gate->name, delay);
    }
}

/* A newer template can arrive before the active revision's rolling update is complete. */
static void append_superseded_update(GString *message, const ReconcileContext *context)
{
    const RevisionRoles *roles = &context->roles.desired;
    bool is_halted = roles->active->desired.update.halted_at != 0;
    if (roles->active == roles->target ||
        !(is_halted || context->nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_OLD_REVISION]))
        return;
    const char *state = is_halted ? "halted" : "suspended while a newer template is applied";
    g_string_append_printf(message, ". The rolling update of %s is %s", roles->active->name, state);
}

static void append_rolling_update(GString *message, const ReconcileContext *context, NodeCounter awaited)
{
    const NodeTable *nodes = context->nodes;
    const Revision *active = context->roles.desired.active;
    g_string_append_printf(message, "%d of %d nodes have an available pod of %s", active->pod_counts.available,
                           node_table_count(nodes, COUNTER_ELIGIBLE), active->name);
    append_node_names(message, "; waiting for ", nodes, awaited);
}

static void append_halt(GString *message, const ReconcileContext *context)
{
    const Revision *active = context->roles.desired.active;
    const UpdateProgress *update = &active->desired.update;
    const char *name = object_get_name(context->eds->object);
    g_string_append_printf(message, "The rolling update of %s is halted: %s. ", active->name,
                           update->halt_message ?: "new pods exceeded autoFail.maxRestarts");
    if (update->is_resource_update)
        g_string_append_printf(message, "Correct the resource overrides, or run `kubectl eds resume %s`", name);
    else
        g_string_append_printf(message, "Apply a fix, or run `kubectl eds abort %s` or `kubectl eds resume %s`", name,
                               name);
}

static void append_cause(GString *message, const ReconcileContext *context, const PhaseDetails *details)
{
    const char *reason = details->cause->reason;
    if (!details->cause->detail)
        return;
    if (details->awaited_nodes == COUNTER_BROKEN_POD)
        append_node_names(message, ". No available pod on ", context->nodes, COUNTER_BROKEN_POD);
    g_string_append_printf(message, ". %s", details->cause->detail);
    if (details->phase == ROLLOUT_ROLLING_UPDATE &&
        g_strv_contains(
            NAMES(WAIT_NODE_UNREACHABLE, WAIT_NODE_NOT_READY, WAIT_NODE_UNDER_PRESSURE, WAIT_NODE_INELIGIBLE), reason))
        g_string_append_printf(
            message, ", and counts against maxUnavailable. To continue without it, run `kubectl eds resume %s`",
            object_get_name(context->eds->object));
}

static void append_blocked(GString *message, const NodeTable *nodes, BlockedReason reason, const char *error)
{
    if (reason == BLOCKED_BY_DAEMONSET)
        append_node_names(message, "Run `kubectl eds migrate`: the old DaemonSet would create its pods again on ",
                          nodes, COUNTER_BLOCKED_BY_DAEMONSET);
    else if (reason == BLOCKED_BY_SURGE)
        g_string_append_printf(message,
                               "A surge pod cannot run beside the old pod on %s (host port conflict, or insufficient "
                               "resources), and maxUnavailable is 0",
                               budget_find_node_that_cannot_surge(nodes)->name);
    else
        g_string_append(message, error);
}

static void append_phase(GString *message, const ReconcileContext *context, const PhaseDetails *details)
{
    const NodeTable *nodes = context->nodes;
    const RevisionRoles *roles = &context->roles.desired;
    switch (details->phase) {
    case ROLLOUT_FROZEN:
        g_string_append(message, "The annotation " ANNOTATION_FROZEN " blocks pod creation and replacement");
        return;
    case ROLLOUT_HALTED:
        append_halt(message, context);
        return;
    case ROLLOUT_COMPLETE:
        g_string_append_printf(message, "Revision %s is rolled out", roles->active->name);
        if (node_table_count(nodes, COUNTER_IGNORED))
            g_string_append_printf(message, ", but %d of %d nodes are unresponsive",
                                   node_table_count(nodes, COUNTER_IGNORED), node_table_count(nodes, COUNTER_ELIGIBLE));
        return;
    case ROLLOUT_NO_ELIGIBLE_NODES:
        g_string_append_printf(message,
                               "No node is eligible for %s. Check spec.selector, which selects nodes and not pods, "
                               "spec.nodeProfile, and the template's nodeSelector, affinity and tolerations",
                               roles->target->name);
        return;
    case ROLLOUT_NO_AVAILABLE_PODS:
        g_string_append_printf(message, "No node has an available pod of %s", roles->active->name);
        return;
    case ROLLOUT_DEGRADED:
        g_string_append_printf(message, "%d of %d Ready nodes have no available pod of %s, and maxUnavailable is %d",
                               node_table_count(nodes, COUNTER_OUTAGE), node_table_count(nodes, COUNTER_READY_NODE),
                               roles->active->name, budget_get_max_unavailable(nodes));
        return;
    case ROLLOUT_ROLLING_UPDATE:
        append_rolling_update(message, context, details->awaited_nodes);
        return;
    case ROLLOUT_ROLLING_UPDATE_PAUSED:
        g_string_append_printf(
            message, "The annotation " ANNOTATION_ROLLING_UPDATE_PAUSED " blocks the replacement of %d old pods",
            node_table_count(nodes, COUNTER_OUTDATED));
        return;
    case ROLLOUT_FAILED:
        append_failure(message, context);
        break;
    default:
        append_canary(message, context, details);
    }
    append_superseded_update(message, context);
}

GString *messages_format_phase(const ReconcileContext *context, const PhaseDetails *details)
{
    GString *message = g_string_new(NULL);
    if (details->phase == ROLLOUT_INVALID_SPEC) {
        g_string_append(message, details->error);
    } else if (details->phase == ROLLOUT_PREPARING) {
        g_string_append(message, "Preparing the new revision");
    } else if (details->phase == ROLLOUT_BLOCKED) {
        append_blocked(message, context->nodes, details->blocked_reason, details->error);
    } else {
        append_phase(message, context, details);
        append_cause(message, context, details);
    }
    return message;
}
