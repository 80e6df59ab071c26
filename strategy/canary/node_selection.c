#include "strategy/canary/node_selection.h"

#include "model/object_meta.h"
#include "strategy/reasons.h"

#define AFFINITY_SNAPSHOT_MAX_AGE (5 * SECOND)
#define AFFINITY_POLL_INTERVAL (15 * SECOND) /* other pods are not watched, so a shortfall lists them again */
#define MIN_SELECTION_INTERVAL SECOND

typedef enum {
    TRIGGER_NONE,
    TRIGGER_NEW_CONSTRAINTS,        /* a new canary, a new step or an edit */
    TRIGGER_ANTI_AFFINITY_VIOLATED, /* changed labels violate nodeAntiAffinityPolicy Required */
    TRIGGER_NODES_LOST,
    TRIGGER_SHORTFALL, /* too few nodes are selected, and more may now qualify */
} SelectionTrigger;

CanaryPosition node_selection_get_position(const ReconcileContext *context)
{
    const Revision *canary = context->roles.desired.canary;
    return (CanaryPosition){context->eds->strategy->canary, context_get_step_index(context),
                            &canary->persisted.progress, canary == context->roles.persisted.canary};
}

bool node_selection_exceeds_loss_limit(const ReconcileContext *context)
{
    CanaryPosition position = node_selection_get_position(context);
    return canary_policy_exceeds_loss_limit(&position, node_table_count(context->nodes, COUNTER_CANARY_ELIGIBLE),
                                            (int)context->eds->persisted.canary_nodes->len);
}

/* Returns true if the loss is new. At the limit on records, the canary pauses. */
static bool record_node_loss(Revision *canary, Atom node_name, NodeLossCause cause)
{
    GHashTable *records = canary->desired.progress.lost_nodes;
    if (cause <= canary_progress_get_node_loss(&canary->persisted.progress, node_name) ||
        (records && g_hash_table_size(records) >= MAX_CANARY_RECORD_COUNT))
        return false;
    canary_progress_record_node_loss(&canary->desired.progress, node_name, cause);
    return true;
}

static NodeLossCause get_loss_cause(const ReconcileContext *context, const NodeState *state)
{
    const Node *deleted = state->deleted_node;

    if (state->node)
        return NODE_LOSS_REPLACED;
    /* A node deleted while the controller was down may have been unready, unless its loss is already recorded. */
    if (!deleted)
        return canary_progress_get_node_loss(&context->roles.desired.canary->persisted.progress, state->name)
                   ?: NODE_LOSS_DELETED_UNREADY;
    if (deleted->ready &&
        assignment_get_canary_node_status(&context->nodes->assignment, deleted) != CANARY_NODE_UNHEALTHY)
        return NODE_LOSS_REPLACED;
    g_autoptr(GPtrArray) lost = g_ptr_array_new();
    g_autoptr(GPtrArray) remaining = node_table_list_canary_nodes(context->nodes);
    g_ptr_array_add(lost, (void *)deleted);
    return canary_constraints_is_covered(context_get_step(context)->constraints, lost, remaining)
               ? NODE_LOSS_DELETED_UNREADY
               : NODE_LOSS_LAST_OF_COVERAGE;
}

/* A node that is lost while unready takes its evidence with it, so the step bakes again from the start. */
static void record_lost_nodes(const ReconcileContext *context)
{
    Revision *canary = context->roles.desired.canary;
    const BakeTimer *bake = &canary->persisted.progress.bake;
    int visited_count = 0;
    node_table_for_each_listed (context->nodes, COUNTER_CANARY_LOST, state) {
        if (state->is_removed_gracefully)
            continue;
        if (visited_count++ == MAX_CANARY_RECORD_COUNT)
            break;
        NodeLossCause cause = get_loss_cause(context, state);
        bool was_unready = cause >= NODE_LOSS_DELETED_UNREADY ||
                           (state->node ? bake->suspended_at || !state->node->ready : !state->was_canary_ready);
        if (record_node_loss(canary, state->name, cause) && was_unready)
            canary->desired.progress.bake = (BakeTimer){0};
    }
    if (context->nodes->canary_node_replaced)
        canary->desired.progress.bake = (BakeTimer){0};
    context->nodes->canary_node_replaced &= bake->started_at != 0; /* until the reset is persisted */
}

/* Returns the names of the selected nodes that are not lost. */
static GPtrArray *list_retained_nodes(const NodeTable *nodes)
{
    GPtrArray *names = node_names_new();
    for (guint i = 0; i < nodes->canary_nodes->len; i++) {
        const NodeState *state = node_table_find(nodes, nodes->canary_nodes->pdata[i]);
        if (state->classification.canary_pod_status != CANARY_POD_NODE_LOST)
            g_ptr_array_add(names, (void *)atom_ref(state->name));
    }
    return names;
}

static bool is_anti_affinity_violated(NodeSelection *selection, const ReconcileContext *context)
{
    if (selection->checked_labels_generation == context->nodes->canary_labels_generation)
        return false;
    g_autoptr(GPtrArray) nodes = node_table_list_canary_nodes(context->nodes);
    if (canary_constraints_violates_anti_affinity(context_get_step(context)->constraints, nodes))
        return true;
    selection->checked_labels_generation = context->nodes->canary_labels_generation;
    return false;
}

/* If the result can become true with time alone, requests a reconcile for then. */
static bool is_shortfall_retry_due(const NodeSelection *selection, ReconcileContext *context)
{
    const NodeTable *nodes = context->nodes;
    CanaryPosition position = node_selection_get_position(context);
    if (!canary_policy_needs_more_nodes(&position, node_table_count(nodes, COUNTER_CANARY_ELIGIBLE),
                                        (int)nodes->canary_nodes->len))
        return false;
    if (selection->node_generation != nodes->node_generation)
        return context_has_reached(context, selection->selected_at + MIN_SELECTION_INTERVAL);
    return !selection->selected_at || (selection->affinity_listed_at &&
                                       context_has_reached(context, selection->selected_at + AFFINITY_POLL_INTERVAL));
}

static SelectionTrigger get_trigger(NodeSelection *selection, ReconcileContext *context, const CanaryPosition *position)
{
    if (!canary_policy_is_selection_current(position))
        return TRIGGER_NEW_CONSTRAINTS;
    if (is_anti_affinity_violated(selection, context))
        return TRIGGER_ANTI_AFFINITY_VIOLATED;
    if (node_table_count(context->nodes, COUNTER_CANARY_LOST))
        return TRIGGER_NODES_LOST;
    return is_shortfall_retry_due(selection, context) ? TRIGGER_SHORTFALL : TRIGGER_NONE;
}

/* Returns true if the selection needs no snapshot, or has a recent one. Otherwise requests one. */
static bool ensure_affinity_snapshot(NodeSelection *selection, ReconcileContext *context, const SelectionInput *input)
{
    g_autoptr(AffinityQuery) query = selection_build_affinity_query(input);
    if (!query) {
        selection->affinity_listed_at = 0;
        return true;
    }
    if (selection->affinity_snapshot && context->now < selection->affinity_listed_at + AFFINITY_SNAPSHOT_MAX_AGE)
        return true;
    context_report_error(context, WAIT_AFFINITY_LIST_FAILED, selection->affinity_request.last_error);
    if (context_is_request_due(context, &selection->affinity_request)) {
        Action *action = context_add_action(context, ACTION_LIST_AFFINITY, RESOURCE_POD, NULL);
        action->affinity_query = g_steal_pointer(&query);
        selection->affinity_request.request_id = action->request_id;
    }
    return false;
}

void node_selection_handle_response(NodeSelection *selection, const Action *action, const ActionResponse *response,
                                    Time now)
{
    if (action->request_id != selection->affinity_request.request_id) {
        affinity_snapshot_free(response->affinity_snapshot);
    } else if (response_complete_request(response, &selection->affinity_request,
                                         "list the pods that the canary's affinity terms select", now)) {
        affinity_snapshot_free(selection->affinity_snapshot);
        selection->affinity_snapshot = response->affinity_snapshot;
        selection->affinity_listed_at = now;
    }
}

void node_selection_reset_requests(NodeSelection *selection)
{
    selection_request_reset(&selection->request);
    pending_request_reset(&selection->affinity_request);
    g_clear_pointer(&selection->affinity_snapshot, affinity_snapshot_free);
}

/* An EDS that has lost its status retains the nodes that already run its canary. */
static void collect_nodes_and_pods(const ReconcileContext *context, GPtrArray *nodes, GPtrArray *pods,
                                   GPtrArray *retained_names)
{
    const RevisionAssignment *assignment = &context->nodes->assignment;
    node_table_for_each (context->nodes, state) {
        if (!state->node)
            continue;
        g_ptr_array_add(nodes, (void *)state->node);
        bool has_canary_pod = false;
        for (const TrackedPod *tracked = state->pods; tracked; tracked = tracked->next) {
            g_ptr_array_add(pods, (void *)tracked->pod);
            has_canary_pod |= revision_matches_pod(assignment->canary, tracked->pod);
        }
        if (has_canary_pod && !context->roles.persisted.active && !state->is_canary &&
            assignment_get_canary_node_status(assignment, state->node) != CANARY_NODE_LOST)
            g_ptr_array_add(retained_names, (void *)atom_ref(state->name));
    }
}

/* A release can relabel its nodes, so those that the selection drops count towards the loss limit. */
static void record_dropped_nodes(const ReconcileContext *context, GPtrArray *selected_names)
{
    Revision *canary = context->roles.desired.canary;
    g_autoptr(GPtrArray) retained_names = list_retained_nodes(context->nodes);
    for (guint i = 0; i < retained_names->len; i++)
        if (!g_ptr_array_find(selected_names, retained_names->pdata[i], NULL))
            record_node_loss(canary, retained_names->pdata[i], NODE_LOSS_REPLACED);
}

static void start_selection(NodeSelection *selection, ReconcileContext *context, SelectionInput input)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    g_autoptr(GPtrArray) retained_names = list_retained_nodes(context->nodes);
    collect_nodes_and_pods(context, nodes, pods, retained_names);
    json_auto_t *retained_json = json_array();
    for (guint i = 0; i < retained_names->len; i++)
        json_array_append_new(retained_json, json_string(retained_names->pdata[i]));
    input.nodes = nodes;
    input.pods = pods;
    input.retained_nodes = retained_json;
    input.affinity_snapshot = selection->affinity_snapshot;
    selection_request_start(&selection->request, context, &input);
}

/* Returns STAGE_BLOCKED if some of the selected nodes have since become unusable, and the others are persisted. */
static StageResult apply_selection(const SelectionRequest *request, ReconcileContext *context, SelectionTrigger trigger)
{
    Revision *canary = context->roles.desired.canary;
    bool is_partial;
    g_autoptr(GPtrArray) selected_names = selection_request_list_selected_nodes(request, context, &is_partial);
    if (is_partial && !selected_names->len)
        return STAGE_BLOCKED;
    bool adds_nodes = false;
    for (guint i = 0; i < selected_names->len; i++)
        adds_nodes |= !node_table_find(context->nodes, selected_names->pdata[i])->is_canary;
    bool is_satisfied = selected_names->len || !request->job->input.replicas.value;
    if (trigger == TRIGGER_ANTI_AFFINITY_VIOLATED)
        record_dropped_nodes(context, selected_names);
    if ((trigger == TRIGGER_NEW_CONSTRAINTS && adds_nodes) || !is_satisfied)
        canary->desired.progress.bake = (BakeTimer){0};
    if (revision_is_dirty(canary))
        return STAGE_PERSIST; /* first, so that a restart cannot leave new nodes with the old bake time */

    RolloutState *desired = &context->eds->desired;
    g_autofree char *summary = selection_format_summary(request->job->result);
    condition_set(
        &desired->nodes_selected,
        (ConditionUpdate){is_satisfied, is_satisfied ? REASON_CHOSEN : REASON_NO_CANDIDATE, summary, context->now});
    if (adds_nodes || selected_names->len != context->nodes->canary_nodes->len)
        rollout_state_set_canary_nodes(desired, g_steal_pointer(&selected_names));
    if (eds_is_dirty(context->eds) || canary != context->roles.persisted.canary)
        return STAGE_PERSIST;
    return is_partial ? STAGE_BLOCKED : STAGE_CONTINUE;
}

static StageResult update_selection(NodeSelection *selection, ReconcileContext *context, const CanaryPosition *position,
                                    SelectionTrigger trigger)
{
    Revision *canary = context->roles.desired.canary;
    SelectionInput input = {
        .namespace = object_get_namespace(context->eds->object),
        .name = object_get_name(context->eds->object),
        .placement = canary->placement,
    };
    canary_policy_configure_selection(position, &input);
    /* The role can be persisted while the first selection is pending, along with the previous canary's nodes. */
    input.is_new_canary |= !position->progress->selection_key.fingerprint && !canary->has_created_pods;

    SelectionRequest *request = &selection->request;
    if (!selection_request_revalidate(request, context, &input) && ensure_affinity_snapshot(selection, context, &input))
        start_selection(selection, context, input);
    if (!request->job || selection_request_is_in_flight(request)) {
        bool only_looks_for_more = trigger == TRIGGER_SHORTFALL && selection->selected_at;
        return only_looks_for_more && !selection->affinity_request.last_error ? STAGE_CONTINUE : STAGE_BLOCKED;
    }
    StageResult result = apply_selection(request, context, trigger);
    unsigned node_generation = request->node_generation;
    /* Only the result of an action is kept until it is persisted. An inline selection is repeated with current input.
     */
    if (result != STAGE_PERSIST || !request->is_asynchronous)
        selection_request_reset(request);
    if (result == STAGE_BLOCKED)
        context_has_reached(context, context->now + 1); /* the next reconcile replaces the unusable nodes */
    if (result != STAGE_CONTINUE)
        return result;

    /* The selection is complete only now that the EDS has persisted its nodes and its condition. */
    selection_key_set(&canary->desired.progress.selection_key, context_get_step(context)->fingerprint);
    g_clear_pointer(&selection->affinity_snapshot, affinity_snapshot_free);
    selection->node_generation = node_generation;
    selection->selected_at = context->now;
    is_shortfall_retry_due(selection, context);
    return STAGE_CONTINUE;
}

StageResult node_selection_run(NodeSelection *selection, ReconcileContext *context)
{
    Revision *canary = context->roles.desired.canary;
    CanaryPosition position = node_selection_get_position(context);
    /* Nodes that an edit excludes are not losses. */
    if (canary_policy_is_selection_current(&position))
        record_lost_nodes(context);
    else if (canary_policy_should_reset_losses(&position, context_is_canary_paused(context)))
        canary_progress_clear_node_losses(&canary->desired.progress);
    if (revision_is_dirty(canary))
        return STAGE_PERSIST;

    if (position.is_running && node_selection_exceeds_loss_limit(context)) {
        if (node_table_count(context->nodes, COUNTER_CANARY_LOST))
            rollout_state_set_canary_nodes(&context->eds->desired, list_retained_nodes(context->nodes));
        selection_request_reset(&selection->request);
        return STAGE_BLOCKED;
    }
    SelectionTrigger trigger = get_trigger(selection, context, &position);
    if (trigger == TRIGGER_NONE)
        selection_request_reset(&selection->request);
    return trigger == TRIGGER_NONE ? STAGE_CONTINUE : update_selection(selection, context, &position, trigger);
}
