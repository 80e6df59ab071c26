#include "strategy/update/rolling_update.h"

#include "strategy/update/budget.h"
#include "strategy/update/completion.h"
#include "strategy/update/pod_control.h"

typedef struct {
    RollingUpdate *update;
    ObjectStore *store;
    ReconcileContext *context;
} UpdateRun;

static bool is_budgeted(NodeOperationType type)
{
    return type >= NODE_OP_CREATE_POD;
}

static bool follows_topology_order(NodeOperationType type)
{
    return type == NODE_OP_CREATE_SURGE_POD || type == NODE_OP_REPLACE_POD || type == NODE_OP_DELETE_EXCLUDED_POD;
}

static bool is_rate_limited(BudgetClass budget_class)
{
    return budget_class == BUDGET_ROLLING_UPDATE || budget_class == BUDGET_UNHEALTHY_NODE;
}

static bool is_operation_allowed(const UpdateRun *run, const NodeState *state)
{
    const NodeTable *nodes = run->context->nodes;
    const NodeClassification *node = &state->classification;
    if (!budget_allows_operation(nodes, node))
        return false;
    if (node->budget_class == BUDGET_ROLLING_UPDATE && follows_topology_order(node->operation.type) &&
        node_table_has_earlier_domain(nodes, state))
        return false;
    /* Last, so that only an operation that waits for nothing else sets a timer. */
    return !is_rate_limited(node->budget_class) ||
           rate_limit_allows_operation(&run->update->rate_limit, run->context, &node->operation);
}

static DryRunResult check_dry_run(const UpdateRun *run, NodeState *state)
{
    const NodeOperation *operation = &state->classification.operation;
    DryRuns *dry_runs = &run->update->dry_runs;
    if (operation->type == NODE_OP_DELETE_EXCLUDED_POD || (operation->replaces_pod && operation->target_pod))
        return dry_runs_check(dry_runs, run->context, state);
    bool is_first_pod =
        is_budgeted(operation->type) && !operation->target_pod && !operation->revision->has_created_pods;
    return is_first_pod ? dry_runs_probe_admission(dry_runs, run->context, state) : DRY_RUN_PASSED;
}

/* Reserves as many nodes from the head of a queue as can be updated at once, so that they share a write. */
static void reserve_batch(const UpdateRun *run, const NodeClassification *head)
{
    const NodeTable *nodes = run->context->nodes;
    bool is_unlimited = head->operation.type == NODE_OP_REPLACE_FAILED_POD && !is_rate_limited(head->budget_class);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    node_table_list_queue(nodes, head->budget_class, head->operation.type,
                          is_unlimited ? INT_MAX : budget_get_concurrency_limit(nodes, head->budget_class), rows);
    for (guint i = 0; i < rows->len; i++)
        disrupted_nodes_reserve(&run->update->disrupted_nodes, rows->pdata[i]);
}

/* Returns true if the node may be disrupted. Otherwise adds what must be persisted first to the desired state. */
static bool is_disruption_persisted(const UpdateRun *run, const NodeState *state)
{
    const NodeTable *nodes = run->context->nodes;
    bool is_recorded = disrupted_nodes_is_recorded(run->context, state);
    if (!is_recorded)
        reserve_batch(run, &state->classification);
    if (!is_recorded && state->classification.budget_class == BUDGET_UNHEALTHY_NODE)
        completion_record_unhealthy_replacement(run->context);
    if (state->classification.budget_class != BUDGET_ROLLING_UPDATE)
        return is_recorded;
    completion_record_replacement(run->context, !nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_OLD_REVISION]);
    return is_recorded && !revision_is_dirty(run->context->roles.desired.active);
}

/* Returns false if the rest of the node's queue must wait too. */
static bool process_node(const UpdateRun *run, NodeState *state)
{
    ReconcileContext *context = run->context;
    const NodeOperation *operation = &state->classification.operation;
    if (is_budgeted(operation->type) && !is_operation_allowed(run, state))
        return false;
    DryRunResult dry_run = check_dry_run(run, state);
    if (dry_run != DRY_RUN_PASSED)
        return dry_run == DRY_RUN_NODE_REQUEUED;
    if (node_operation_disrupts(operation->type) && !is_disruption_persisted(run, state))
        return false;
    if (!context_has_capacity(context))
        return false;
    if (operation->type == NODE_OP_ADOPT_POD && !object_store_confirm_owner(run->store, context, operation->revision))
        return false;

    if (is_budgeted(operation->type) && is_rate_limited(state->classification.budget_class))
        rate_limit_record_operation(&run->update->rate_limit, operation->type, context->now);
    pod_control_start_operation(context, state);
    return true;
}

static void process_queue(const UpdateRun *run, BudgetClass budget_class, NodeOperationType type)
{
    ReconcileContext *context = run->context;
    for (NodeState *state; (state = node_table_peek(context->nodes, budget_class, type)) && process_node(run, state);)
        node_table_refresh(context->nodes, context->now, context->input->pods_version);
}

static void process_queues(const UpdateRun *run, NodeOperationType type)
{
    process_queue(run, BUDGET_CANARY, type);
    process_queue(run, BUDGET_ROLLBACK, type);
    process_queue(run, BUDGET_ROLLING_UPDATE, type);
    process_queue(run, BUDGET_UNHEALTHY_NODE, type);
}

static void replace_pods(const UpdateRun *run, BudgetClass budget_class, bool includes_available_pods)
{
    /* Unavailable old pods are replaced first, so that a faulty revision cannot block the next. */
    process_queue(run, budget_class, NODE_OP_REPLACE_FAILED_POD);
    process_queue(run, budget_class, NODE_OP_REPLACE_UNAVAILABLE_POD);
    process_queue(run, budget_class, NODE_OP_DELETE_SURGED_POD);
    if (!includes_available_pods)
        return;
    process_queue(run, budget_class, NODE_OP_REPLACE_POD);
    process_queue(run, budget_class, NODE_OP_CREATE_SURGE_POD);
    process_queue(run, budget_class, NODE_OP_DELETE_EXCLUDED_POD);
}

static void update_stable_nodes(const UpdateRun *run)
{
    const RevisionRoles *roles = &run->context->roles.desired;
    const NodeTable *nodes = run->context->nodes;
    bool is_superseded =
        roles->active != roles->target && (nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_OLD_REVISION] ||
                                           nodes->counters[BUDGET_UNHEALTHY_NODE][COUNTER_OLD_REVISION]);
    replace_pods(run, BUDGET_ROLLING_UPDATE, !is_superseded);
    /* Unhealthy nodes go last. They do get the update, because it may be the fix that they need. */
    if (!nodes->counters[BUDGET_ROLLING_UPDATE][COUNTER_OUTDATED] && !is_superseded)
        replace_pods(run, BUDGET_UNHEALTHY_NODE, true);
}

static void create_and_replace_pods(const UpdateRun *run)
{
    const ReconcileContext *context = run->context;
    if (context->roles.desired.active->desired.update.halted_at !=
        context->roles.desired.active->persisted.update.halted_at)
        return; /* empty nodes are about to be assigned another revision */
    process_queues(run, NODE_OP_CLEAN_UP_POD);
    process_queues(run, NODE_OP_CREATE_POD_ON_NEW_NODE);
    process_queues(run, NODE_OP_CREATE_POD);
    /* Only replacements wait for the state of the update to be persisted. */
    if (context->roles.status != ROLES_RESOLVED || revision_is_dirty(context->roles.desired.active))
        return;
    if (!context_is_canary_paused(context))
        replace_pods(run, BUDGET_CANARY, true);
    /* An active revision that has failed has no rollback target, and must replace no more pods. */
    if (revision_is_failed(context->roles.desired.active))
        return;
    replace_pods(run, BUDGET_ROLLBACK, true);
    if (!context->eds->persisted.commands.pause_rolling_update && !revision_is_halted(context->roles.desired.active))
        update_stable_nodes(run);
}

void rolling_update_run(RollingUpdate *update, ObjectStore *store, ReconcileContext *context)
{
    const UpdateRun run = {update, store, context};
    rate_limit_advance_window(&update->rate_limit, context);
    process_queues(&run, NODE_OP_DELETE_POD_WITHOUT_NODE);
    process_queues(&run, NODE_OP_ADOPT_POD);

    if (!context->eds->persisted.commands.freeze)
        create_and_replace_pods(&run);
    process_queues(&run, NODE_OP_RELABEL_POD); /* last, because an upgrade can relabel every pod */
    dry_runs_refresh_admission(&update->dry_runs, context);
    update->is_budget_exhausted = budget_is_exhausted(context->nodes);
}
