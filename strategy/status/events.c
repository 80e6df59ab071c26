#include "strategy/status/events.h"

#include "strategy/reasons.h"
#include "strategy/storage/codec.h"

typedef struct {
    const RolloutState *state;
    const ConditionState *conditions;
} EdsVersion;

void events_record(EventSink sink, EventType type, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    sink.config->record_event(sink.config->data, sink.eds->object, type == EVENT_TYPE_WARNING, reason, message);
}

/* Returns the condition if it has become True, or is True for a new reason. Otherwise returns NULL. */
static const ConditionState *find_raised_condition(EdsVersion before, EdsVersion after, EdsCondition type)
{
    const ConditionState *previous = &before.conditions[type];
    const ConditionState *current = &after.conditions[type];
    return current->is_true && (!previous->is_true || previous->reason != current->reason) ? current : NULL;
}

static void record_canary_events(EventSink sink, EdsVersion before, EdsVersion after)
{
    const RolloutState *previous = before.state, *current = after.state;
    const char *name = current->canary_revision;
    int step_index = MAX(current->reported.canary_step_index, 0);
    bool has_started = previous->canary_revision != name;
    if (has_started)
        events_record(sink, EVENT_TYPE_NORMAL, EVENT_CANARY_STARTED, "Canary %s started", name);
    else if (step_index != MAX(previous->reported.canary_step_index, 0))
        events_record(sink, EVENT_TYPE_NORMAL, EVENT_CANARY_STEP, "Canary %s started step %d", name, step_index + 1);

    /* The message names only the first few nodes, so a replacement may not change it. */
    bool has_replaced_nodes = previous->canary_nodes->len == current->canary_nodes->len &&
                              !node_names_equal(previous->canary_nodes, current->canary_nodes);
    const ConditionState *selected = &current->nodes_selected;
    if (selected->is_true && (has_replaced_nodes || previous->nodes_selected.message != selected->message))
        events_record(sink, EVENT_TYPE_NORMAL, EVENT_CANARY_NODES_CHOSEN, "%s", selected->message ?: "");

    const ConditionState *paused = find_raised_condition(before, after, EDS_CONDITION_CANARY_PAUSED);
    if (paused)
        events_record(sink, EVENT_TYPE_WARNING, EVENT_CANARY_PAUSED, "Canary %s paused: %s", name,
                      paused->reason ?: "");
    else if (!has_started && before.conditions[EDS_CONDITION_CANARY_PAUSED].is_true &&
             !after.conditions[EDS_CONDITION_CANARY_PAUSED].is_true)
        events_record(sink, EVENT_TYPE_NORMAL, EVENT_CANARY_UNPAUSED, "Canary %s resumed", name);
}

static void record_events(EventSink sink, EdsVersion before, EdsVersion after)
{
    Atom active = after.state->active_revision;
    if (active && active != before.state->active_revision) {
        if (active == before.state->canary_revision)
            events_record(sink, EVENT_TYPE_NORMAL, EVENT_CANARY_PROMOTED,
                          "Canary %s promoted; updating the remaining nodes", active);
        else
            events_record(sink, EVENT_TYPE_NORMAL, EVENT_ROLLOUT_STARTED, "Revision %s is active", active);
    }
    if (after.state->canary_revision)
        record_canary_events(sink, before, after);

    const ConditionState *error = find_raised_condition(before, after, EDS_CONDITION_RECONCILE_ERROR);
    const ConditionState *stalled = find_raised_condition(before, after, EDS_CONDITION_STALLED);
    const ConditionState *ready = find_raised_condition(before, after, EDS_CONDITION_READY);
    if (error)
        events_record(sink, EVENT_TYPE_WARNING, EVENT_RECONCILE_ERROR, "%s", error->message ?: "");
    else if (stalled)
        events_record(sink, EVENT_TYPE_WARNING, stalled->reason, "%s", stalled->message);
    /* A recovery after completion is not another rollout. */
    RolloutPhase previous_phase = before.state->reported.phase;
    if (ready && previous_phase != ROLLOUT_DEGRADED && previous_phase != ROLLOUT_NO_AVAILABLE_PODS)
        events_record(sink, EVENT_TYPE_NORMAL, EVENT_ROLLOUT_COMPLETE, "%s", ready->message);
}

void events_record_status_change(EventSink sink, const json_t *before, const json_t *after)
{
    g_auto(RolloutState) state_before = codec_decode_rollout_state(before);
    g_auto(RolloutState) state_after = codec_decode_rollout_state(after);
    g_auto(RolloutStatus) status_before = codec_decode_rollout_status(before);
    g_auto(RolloutStatus) status_after = codec_decode_rollout_status(after);
    record_events(sink, (EdsVersion){&state_before, status_before.conditions},
                  (EdsVersion){&state_after, status_after.conditions});
}
