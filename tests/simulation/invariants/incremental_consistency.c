/* Invariant: the incrementally maintained node table equals one that is computed from scratch. */
#include "strategy/reconcile/rollout_internal.h"
#include "tests/simulation/invariants/checker.h"

#include <string.h>

typedef struct {
    int counters[BUDGET_CLASS_COUNT][COUNTER_COUNT];
    int queue_lengths[BUDGET_CLASS_COUNT][NODE_OP_COUNT];
    int expiring_count;
} TableTotals;

static bool operations_equal(const NodeOperation *a, const NodeOperation *b)
{
    return a->type == b->type && a->revision == b->revision && a->target_pod == b->target_pod &&
           a->replaces_pod == b->replaces_pod;
}

static bool is_row_current(const NodeState *state, const NodeClassification *expected)
{
    const NodeClassification *actual = &state->classification;
    return state->counters == counters_from_classification(expected) && actual->phase == expected->phase &&
           actual->budget_class == expected->budget_class && actual->unavailable_cause == expected->unavailable_cause &&
           actual->counted_revision == expected->counted_revision &&
           actual->revision_readiness == expected->revision_readiness && actual->canary_pod == expected->canary_pod &&
           actual->record_status == expected->record_status && actual->loss_kind == expected->loss_kind &&
           actual->is_retry == expected->is_retry && actual->topology_domain == expected->topology_domain &&
           operations_equal(&actual->operation, &expected->operation);
}

static bool has_observed_records(const NodeState *state, const SimNode *node)
{
    int observed_pod_count = 0;
    for_each_item (node->pods, SimPod, pod) {
        observed_pod_count += pod->record != NULL;
        if (pod->record && !(state && node_state_find_pod(state, pod->uid) &&
                             node_state_find_pod(state, pod->uid)->pod == pod->record))
            return false;
    }
    for (const TrackedPod *tracked = state ? state->pods : NULL; tracked; tracked = tracked->next)
        observed_pod_count--;
    return observed_pod_count == 0 && (state ? state->node : NULL) == node->record;
}

static void add_row(TableTotals *totals, const NodeState *state)
{
    const NodeClassification *classification = &state->classification;
    for (NodeCounterSet remaining = state->counters; remaining; remaining &= remaining - 1)
        totals->counters[classification->budget_class][__builtin_ctzll(remaining)]++;
    totals->queue_lengths[classification->budget_class][classification->operation.type]++;
    totals->expiring_count += classification->expires_at != 0;
}

static bool totals_match(const NodeTable *table, const TableTotals *totals)
{
    bool match = memcmp(totals->counters, table->counters, sizeof table->counters) == 0 &&
                 totals->expiring_count == g_tree_nnodes(table->by_expiry);
    for (int budget_class = 0; budget_class < BUDGET_CLASS_COUNT; budget_class++)
        for (int type = NODE_OP_WAIT; type < NODE_OP_COUNT; type++)
            match &= totals->queue_lengths[budget_class][type] == g_tree_nnodes(table->queues[budget_class][type]);
    for (NodeCounter counter = COUNTER_FIRST_LISTED; counter < COUNTER_COUNT; counter++)
        match &= node_table_count(table, counter) == g_tree_nnodes(table->lists[counter]);
    return match;
}

static bool pod_counts_match(const NodeTable *table, const Revision *revision)
{
    PodCounts counts = {0};
    node_table_for_each (table, state) {
        if (state->classification.counted_revision == revision) {
            counts.current++;
            counts.ready += state->classification.revision_readiness >= READINESS_READY;
            counts.available += state->classification.revision_readiness == READINESS_AVAILABLE;
        }
    }
    return memcmp(&counts, &revision->pod_counts, sizeof counts) == 0;
}

/* A reconcile that waits for a decision to be persisted classifies nothing, so dirty rows are not compared. */
void check_incremental_consistency(Simulator *sim)
{
    const NodeTable *table = &sim->rollout->nodes;
    TableTotals totals = {0};
    for_each_node (sim, node) {
        const NodeState *state = node_table_find(table, node->name);
        if (!has_observed_records(state, node))
            simulator_fail(sim, "consistency: the row of %s lacks a watch event", node->name);
        if (!state)
            continue;
        NodeClassification expected = table->assignment.active && !state->is_dirty
                                          ? classify_node(&table->assignment, state, sim->now)
                                          : (NodeClassification){0};
        if (!state->is_dirty && !is_row_current(state, &expected))
            simulator_fail(sim, "consistency: the classification of %s is stale", node->name);
        add_row(&totals, state);
    }
    if (!totals_match(table, &totals))
        simulator_fail(sim, "consistency: a counter or a queue differs from the rows");
    eds_for_each_revision (sim->rollout->eds, revision)
        if (!pod_counts_match(table, revision))
            simulator_fail(sim, "consistency: the pod counts of %s differ from the rows", revision->name);
}
