#include "strategy/update/circuit_breaker.h"

#include "strategy/nodes/wait_cause.h"
#include "strategy/spec/canary_rules.h"

#define MIN_LOSS_LIMIT 2
#define MAX_LOSS_WEIGHT 10 /* one of the last outdated nodes says little about the rate of all updated nodes */
#define LOSS_RATE_MARGIN 2 /* updated nodes may be lost at this multiple of the outdated nodes' rate */
#define MAX_EXPECTED_LOSS_THOUSANDTHS 1000000000

/* An update that is stuck stays watched, because auto-repair can delete its nodes much later. */
Time circuit_breaker_get_disarm_time(const Strategy *strategy, const Revision *active)
{
    const UpdateProgress *update = &active->persisted.update;
    if (!update->finished_at || update->halted_at)
        return NEVER;
    return update->replaces_pods ? update->finished_at + strategy_get_no_restarts_duration(strategy) : 0;
}

/* Each lost outdated node explains the loss of as many updated nodes as there are for each outdated one. */
static void count_losses(CircuitBreaker *breaker, const NodeTable *nodes, const Revision *active)
{
    const UpdateProgress *update = &active->persisted.update;
    if (breaker->activated_at != active->persisted.activated_at || breaker->update_started_at != update->started_at)
        *breaker = (CircuitBreaker){active->persisted.activated_at, update->started_at};
    int64_t updated_count = node_table_count(nodes, COUNTER_UPDATED_POD) + nodes->updated_loss_count;
    int64_t outdated_count = node_table_count(nodes, COUNTER_OUTDATED) + nodes->outdated_loss_count;
    int64_t weight = MIN(1000 * updated_count / MAX(outdated_count, 1), 1000LL * MAX_LOSS_WEIGHT);
    int64_t expected = MAX(breaker->expected_loss_thousandths, update->expected_loss_thousandths) +
                       nodes->outdated_loss_count * weight;
    breaker->expected_loss_thousandths = (int)MIN(expected, MAX_EXPECTED_LOSS_THOUSANDTHS);
    breaker->lost_node_count = MAX(breaker->lost_node_count, update->lost_node_count) + nodes->updated_loss_count;
}

/* Returns why the breaker trips, or NULL. The caller frees the result. */
static char *format_trip_cause(const CircuitBreaker *breaker, const NodeTable *nodes, const Strategy *strategy)
{
    int updated_count = node_table_count(nodes, COUNTER_UPDATED_POD);
    int loss_limit = MAX(MIN_LOSS_LIMIT, strategy_get_tolerance(strategy, updated_count + breaker->lost_node_count)) +
                     LOSS_RATE_MARGIN * breaker->expected_loss_thousandths / 1000;
    if (breaker->lost_node_count > loss_limit)
        return g_strdup_printf("%d updated nodes were lost, and the limit is %d", breaker->lost_node_count, loss_limit);
    if (node_table_count(nodes, COUNTER_UPDATED_POD_FAILING) <= strategy_get_tolerance(strategy, updated_count))
        return NULL;
    g_autofree char *failures = wait_cause_format_nodes(nodes, COUNTER_UPDATED_POD_FAILING);
    return g_strconcat("new pods exceeded autoFail.maxRestarts or progressDeadline on ", failures, NULL);
}

static void evaluate_update(CircuitBreaker *breaker, const ReconcileContext *context, Revision *active)
{
    UpdateProgress *update = &active->desired.update;
    /* Overrides that have changed again are a new update, and may be the fix of a halted one. */
    if (update->is_resource_update && node_table_count(context->nodes, COUNTER_SUPERSEDED_OVERRIDES)) {
        update_progress_restart(update, context->now);
        update->replaces_pods = update->is_resource_update = true;
        return;
    }
    if (update->halted_at)
        return;
    count_losses(breaker, context->nodes, active);
    update->lost_node_count = breaker->lost_node_count;
    update->expected_loss_thousandths = breaker->expected_loss_thousandths;
    g_autofree char *cause = format_trip_cause(breaker, context->nodes, context->eds->strategy);
    if (cause) {
        update->halted_at = context->now;
        atom_unref(update->halt_message);
        update->halt_message = atom_new(cause);
        active->desired.has_failed_earlier |= !update->is_resource_update;
    }
}

void circuit_breaker_run(CircuitBreaker *breaker, ReconcileContext *context)
{
    Revision *active = context->roles.desired.active;
    if (active->persisted.update.replaces_pods && context->nodes->assignment.update_started_at != NEVER)
        evaluate_update(breaker, context, active);
    context->nodes->updated_loss_count = context->nodes->outdated_loss_count = 0;
}
