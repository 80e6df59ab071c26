#include "strategy/analysis/scheduler.h"

#include "model/object_meta.h"

#include <string.h>

typedef struct {
    unsigned request_id; /* not 0 while a check is in flight */
    Time last_started_at;
    Time deferred_until;         /* before this, no pod has been Ready for initialDelay */
    bool has_checked_after_bake; /* the last check started after the bake time had ended */
    GateResult result;
    Time result_started_at; /* the start of the check that gave `result` */
} GateState;

static GateState *get_gate_state(const AnalysisScheduler *scheduler, size_t index)
{
    return &g_array_index(scheduler->gates, GateState, index);
}

void analysis_scheduler_init(AnalysisScheduler *scheduler)
{
    *scheduler = (AnalysisScheduler){g_array_new(FALSE, TRUE, sizeof(GateState))};
    pod_overlaps_init(&scheduler->overlaps);
}

void analysis_scheduler_clear(AnalysisScheduler *scheduler)
{
    g_array_unref(scheduler->gates);
    pod_overlaps_clear(&scheduler->overlaps);
}

void analysis_scheduler_reset_gates(AnalysisScheduler *scheduler, const CanarySpec *canary)
{
    g_array_set_size(scheduler->gates, 0);
    g_array_set_size(scheduler->gates, canary ? canary->gate_count : 0);
}

void analysis_scheduler_reset_failures(AnalysisScheduler *scheduler)
{
    scheduler->failed_check_count = 0;
    pod_overlaps_clear(&scheduler->overlaps);
    pod_overlaps_init(&scheduler->overlaps);
}

void analysis_scheduler_record_failures(AnalysisScheduler *scheduler, Revision *canary)
{
    scheduler->failed_check_count = MAX(scheduler->failed_check_count, canary->persisted.progress.failed_check_count);
    canary->desired.progress.failed_check_count = scheduler->failed_check_count;
}

void analysis_scheduler_set_canary_ready(AnalysisScheduler *scheduler, bool is_ready, Time now)
{
    scheduler->canary_ready_since = is_ready ? scheduler->canary_ready_since ?: now : 0;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* `overlap_ends_at` can be NEVER. A gate without an initialDelay does not wait for it. */
static Time get_delay_end_time(const Gate *gate, Time ready_at, Time overlap_ends_at)
{
    if (!gate->initial_delay)
        return ready_at;
    return overlap_ends_at == NEVER ? NEVER : MAX(ready_at, overlap_ends_at) + gate->initial_delay;
}

/* Returns the time from which a check of `gate` reads only the node's canary pod, or NEVER if that is not known yet. */
static Time get_checkable_time(const AnalysisScheduler *scheduler, const NodeState *state, const Gate *gate)
{
    const NodeClassification *node = &state->classification;
    if (node->canary_pod_status < CANARY_POD_READY || !node->canary_pod)
        return NEVER;
    if (!gate->initial_delay)
        return 0;
    return get_delay_end_time(gate, node_state_get_ready_time(state, node->canary_pod),
                              pod_overlaps_get_node_end_time(&scheduler->overlaps, state->name));
}

static Time get_earliest_checkable_time(const AnalysisScheduler *scheduler, const NodeTable *nodes, const Gate *gate)
{
    Time earliest = NEVER;
    node_table_for_each (nodes, state)
        if (state->is_canary)
            earliest = MIN(earliest, get_checkable_time(scheduler, state, gate));
    return earliest;
}

/* `checkable_only` omits each canary node whose samples may be the previous pod's. */
static GateCheck *build_check(const AnalysisScheduler *scheduler, const ReconcileContext *context, const Gate *gate,
                              bool checkable_only)
{
    g_autoptr(GPtrArray) canary_nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) stable_nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) canary_pods = g_ptr_array_new();
    node_table_for_each (context->nodes, state) {
        const NodeClassification *node = &state->classification;
        if (checkable_only && state->is_canary && context->now < get_checkable_time(scheduler, state, gate))
            continue;
        if (state->is_canary || node->is_eligible)
            g_ptr_array_add(state->is_canary ? canary_nodes : stable_nodes, (void *)state->name);
        if (node->canary_pod)
            g_ptr_array_add(canary_pods, node->canary_pod->name);
    }
    g_ptr_array_sort(canary_nodes, compare_strings);
    g_ptr_array_sort(stable_nodes, compare_strings);
    g_ptr_array_sort(canary_pods, compare_strings);
    const json_t *eds = context->eds->object;
    return gate_check_new(
        gate, &(GateContext){object_get_namespace(eds), object_get_name(eds), context->roles.desired.canary->name,
                             (int)context_get_step_index(context), canary_nodes, stable_nodes, canary_pods});
}

/* Starts no check if `checkable_only` would omit every canary node. */
static void start_check(AnalysisScheduler *scheduler, ReconcileContext *context, size_t index, bool checkable_only)
{
    const Gate *gate = &context->eds->strategy->canary->gates[index];
    GateState *state = get_gate_state(scheduler, index);
    if (checkable_only) {
        if (!node_table_count(context->nodes, COUNTER_CANARY_READY))
            return;
        Time checkable_at = get_earliest_checkable_time(scheduler, context->nodes, gate);
        /* A pod that becomes Ready later is not checkable before now + initialDelay. */
        state->deferred_until = MIN(checkable_at, context->now + gate->initial_delay);
        if (!context_has_reached(context, state->deferred_until) || checkable_at == NEVER)
            return;
    }
    Action *action = context_add_action(context, ACTION_CHECK_GATE, RESOURCE_EDS, NULL);
    action->gate_check = build_check(scheduler, context, gate, checkable_only);
    state->request_id = action->request_id;
    state->last_started_at = context->now;
}

static const char *get_result_message(const GateState *state)
{
    return *state->result.message ? state->result.message : NULL;
}

/* A gate with a higher priority explains a wait better. */
static int get_report_priority(GateStatus status)
{
    if (!status.gate)
        return 0;
    if (!status.message)
        return 1;
    return status.is_delayed ? 2 : 3;
}

/* Checks a gate at each interval, and again at `since`. Unless its last result is a pass from a check that started at
 * or after `since`, stores the gate in `*pending` if it has a higher priority. */
static void run_gate(AnalysisScheduler *scheduler, ReconcileContext *context, size_t index, Time since,
                     GateStatus *pending)
{
    const CanarySpec *canary = context->eds->strategy->canary;
    const Gate *gate = &canary->gates[index];
    GateState *state = get_gate_state(scheduler, index);
    bool last_check_passed = state->result.outcome == GATE_PASSED;
    bool is_step_starting = since == NEVER;
    Time delay_ends_at = 0;
    if (!is_step_starting && scheduler->canary_ready_since)
        delay_ends_at = get_delay_end_time(gate, scheduler->canary_ready_since,
                                           pod_overlaps_get_last_end_time(&scheduler->overlaps));
    /* An earlier check may have measured the previous revision, or omitted nodes. */
    if (last_check_passed)
        since = MAX(since, delay_ends_at);
    /* Each loss of readiness moves `since`, and must not use up failureLimit faster than `interval` does. */
    bool needs_extra_check = state->last_started_at < since && (last_check_passed || !state->has_checked_after_bake);
    Time due_at = MIN(state->last_started_at + canary->gate_interval, needs_extra_check ? since : NEVER);
    bool is_delayed = !context_has_reached(context, delay_ends_at);
    if (!is_delayed && !state->request_id && context_has_reached(context, MAX(due_at, state->deferred_until))) {
        start_check(scheduler, context, index, is_step_starting || gate->kind == GATE_METRIC);
        if (state->request_id)
            state->has_checked_after_bake = context->now >= since;
    }
    if (last_check_passed && state->result_started_at >= since)
        return;
    GateStatus status = {gate, last_check_passed ? NULL : get_result_message(state)};
    if (is_delayed || context->now < state->deferred_until)
        status = (GateStatus){gate, "its initialDelay has not elapsed", .is_delayed = true};
    if (get_report_priority(status) > get_report_priority(*pending))
        *pending = status;
}

GateStatus analysis_scheduler_run_gates(AnalysisScheduler *scheduler, ReconcileContext *context, Time bake_ends_at)
{
    const CanarySpec *canary = context->eds->strategy->canary;
    bool has_pods = context->nodes->canary_nodes->len > 0;
    GateStatus pending = {0};
    if (canary->gate_count > 0)
        pod_overlaps_update(&scheduler->overlaps, context);
    for (size_t i = 0; i < canary->gate_count; i++)
        if (canary->gates[i].kind == GATE_WEBHOOK || (canary->gates[i].kind == GATE_METRIC && has_pods))
            run_gate(scheduler, context, i, bake_ends_at, &pending);
    return pending;
}

GateStatus analysis_scheduler_run_confirmations(AnalysisScheduler *scheduler, ReconcileContext *context)
{
    const CanarySpec *canary = context->eds->strategy->canary;
    GateStatus pending = {0};
    for (size_t i = 0; i < canary->gate_count; i++)
        if (canary->gates[i].kind == GATE_CONFIRM_PROMOTION)
            run_gate(scheduler, context, i, 0, &pending);
    return pending;
}

void analysis_scheduler_reset_confirmations(AnalysisScheduler *scheduler, const CanarySpec *canary)
{
    for (size_t i = 0; i < canary->gate_count; i++)
        if (canary->gates[i].kind == GATE_CONFIRM_PROMOTION)
            *get_gate_state(scheduler, i) = (GateState){0};
}

static bool counts_as_failure(const Gate *gate, GateResult result)
{
    return result.outcome == GATE_FAILED && gate->kind != GATE_CONFIRM_PROMOTION;
}

GateStatus analysis_scheduler_find_failed_gate(const AnalysisScheduler *scheduler, const CanarySpec *canary)
{
    for (size_t i = 0; i < canary->gate_count; i++)
        if (counts_as_failure(&canary->gates[i], get_gate_state(scheduler, i)->result))
            return (GateStatus){&canary->gates[i], get_gate_state(scheduler, i)->result.message};
    return (GateStatus){0};
}

/* Returns the index of the gate with that check in flight, or -1. */
static int find_request(const AnalysisScheduler *scheduler, unsigned request_id)
{
    for (guint i = 0; i < scheduler->gates->len; i++)
        if (get_gate_state(scheduler, i)->request_id == request_id)
            return (int)i;
    return -1;
}

bool analysis_scheduler_is_request_current(const AnalysisScheduler *scheduler, unsigned request_id)
{
    return find_request(scheduler, request_id) >= 0;
}

const Gate *analysis_scheduler_handle_response(AnalysisScheduler *scheduler, const CanarySpec *canary,
                                               unsigned request_id, GateResult result)
{
    int index = find_request(scheduler, request_id);
    if (index < 0)
        return NULL;
    GateState *state = get_gate_state(scheduler, index);
    state->request_id = 0;
    state->result = result;
    state->result_started_at = state->last_started_at;
    if (!counts_as_failure(&canary->gates[index], result))
        return NULL;
    scheduler->failed_check_count++;
    return &canary->gates[index];
}
