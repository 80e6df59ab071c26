#include "cli/view/status_hints.h"

#include "cli/output/terminal.h"
#include "cli/view/resume_scope.h"

/* A bit set. Hints are printed in this order. */
typedef enum {
    HINT_UNFREEZE = 1 << 0,
    HINT_UNPAUSE = 1 << 1,
    HINT_PLAN = 1 << 2,
    HINT_MIGRATE = 1 << 3,
    HINT_UNDO = 1 << 4,
    HINT_HISTORY = 1 << 5,
    HINT_RETRY = 1 << 6,
    HINT_GET_YAML = 1 << 7,
    HINT_UNREADY_PODS = 1 << 8,
    HINT_LOGS = 1 << 9,
    HINT_CANARY_LOGS = 1 << 10,
    HINT_RESUME = 1 << 11,
    HINT_CANARY_UNPAUSE = 1 << 12,
    HINT_PROMOTE = 1 << 13,
    HINT_ABORT = 1 << 14,
    HINT_WATCH = 1 << 15,
} Hint;

static bool has_rollback_target(const HintContext *context)
{
    return rollout_view_find_rollback_target(context->view) != NULL;
}

static bool can_abort(const HintContext *context)
{
    const Revision *rollback_target = rollout_view_find_rollback_target(context->view);
    return rollback_target && !rollout_view_has_never_worked(context->view, rollback_target);
}

static const char *get_old_daemonset_name(const HintContext *context)
{
    return object_get_annotation(context->view->eds->object, ANNOTATION_OLD_DAEMONSET);
}

static bool has_old_daemonset(const HintContext *context)
{
    return get_old_daemonset_name(context) != NULL;
}

static bool has_canary_pods(const HintContext *context)
{
    return context->view->canary->status.counters.current > 0;
}

static bool is_not_watching(const HintContext *context)
{
    return !context->is_watching;
}

typedef struct {
    Hint hint;
    const char *command;
    const char *flags;                                 /* printed after the object name, or NULL */
    bool (*is_applicable)(const HintContext *context); /* NULL if the hint always applies */
    bool targets_old_daemonset;                        /* the argument is the DaemonSet to migrate, not the EDS */
} HintDefinition;

static const HintDefinition HINTS[] = {
    {HINT_UNFREEZE, "unfreeze-rollout"},
    {HINT_UNPAUSE, "unpause-rolling-update"},
    {HINT_PLAN, "plan"},
    {HINT_MIGRATE, "migrate", .is_applicable = has_old_daemonset, .targets_old_daemonset = true},
    {HINT_UNDO, "undo", .is_applicable = has_rollback_target},
    {HINT_HISTORY, "history"},
    {HINT_RETRY, "canary retry"},
    {HINT_GET_YAML, "get", " -o yaml"},
    {HINT_UNREADY_PODS, "pods", " --select=not-ready"},
    {HINT_LOGS, "logs"},
    {HINT_CANARY_LOGS, "logs", " --canary", has_canary_pods},
    {HINT_RESUME, "resume"},
    {HINT_CANARY_UNPAUSE, "canary unpause"},
    {HINT_PROMOTE, "canary promote"},
    {HINT_ABORT, "abort", .is_applicable = can_abort},
    {HINT_WATCH, "status", " --watch", is_not_watching},
};

static const unsigned DEFAULT_HINTS[] = {
    [DISPLAY_PHASE_UNOBSERVED] = HINT_WATCH,
    [DISPLAY_PHASE_FAILED] = HINT_UNDO | HINT_RETRY,
    [DISPLAY_PHASE_REVERTED] = HINT_HISTORY | HINT_RETRY,
    [DISPLAY_PHASE_STALLED] = HINT_UNREADY_PODS | HINT_ABORT,
    [DISPLAY_PHASE_DEGRADED] = HINT_UNREADY_PODS | HINT_ABORT,
    [DISPLAY_PHASE_NO_AVAILABLE_PODS] = HINT_UNREADY_PODS | HINT_WATCH,
    [DISPLAY_PHASE_NO_ELIGIBLE_NODES] = HINT_PLAN,
    [DISPLAY_PHASE_COMPLETE] = 0,
    [DISPLAY_PHASE_FROZEN] = HINT_UNFREEZE,
    [DISPLAY_PHASE_PAUSED] = HINT_UNPAUSE,
    [DISPLAY_PHASE_AWAITING_APPROVAL] = HINT_PROMOTE | HINT_ABORT,
    [DISPLAY_PHASE_BLOCKED] = HINT_WATCH,
    [DISPLAY_PHASE_CANARY] = HINT_WATCH,
    [DISPLAY_PHASE_ROLLING] = HINT_WATCH,
};

/* Returns the hint for the reason of the Waiting condition, or 0. DataDog's controller writes no such condition. */
static unsigned select_waiting_hint(const RolloutView *view)
{
    if (eds_is_waiting_for(view->eds, NAMES(WAIT_NO_CANDIDATE)))
        return HINT_PLAN;
    if (eds_is_waiting_for(view->eds, NAMES(WAIT_POD_REJECTED)))
        return HINT_UNDO;
    if (eds_is_waiting_for(view->eds, NAMES(WAIT_OLD_DAEMONSET)))
        return HINT_MIGRATE;
    return !view->canary && eds_is_waiting_for(view->eds, NAMES(WAIT_POD_CRASHING)) ? HINT_LOGS : 0;
}

/* Returns HINT_RESUME if `resume` lifts what stops the rollout, and otherwise the command that must precede it or 0. */
static unsigned select_resume_hint(const RolloutView *view)
{
    const RolloutState *state = &view->eds->persisted;
    bool is_canary_paused = resume_scope_get_paused_canary(view) != NULL;
    bool is_rolling_update_stopped =
        state->reported.phase == ROLLOUT_HALTED || resume_scope_reports_blocking_node(view);
    if (state->reported.phase == ROLLOUT_UNKNOWN || !(is_canary_paused || is_rolling_update_stopped))
        return 0;
    if (state->commands.freeze)
        return HINT_UNFREEZE;
    return state->commands.pause_rolling_update && !is_canary_paused ? HINT_UNPAUSE : HINT_RESUME;
}

static unsigned select_hints(const HintContext *context)
{
    const RolloutView *view = context->view;
    DisplayPhase phase = context->phase;
    bool has_invalid_spec = phase != DISPLAY_PHASE_UNOBSERVED && eds_reports_invalid_spec(view->eds);
    unsigned hints = 0;
    if (phase == DISPLAY_PHASE_FAILED && view->eds->persisted.commands.freeze)
        hints = HINT_UNFREEZE;
    if (phase != DISPLAY_PHASE_UNOBSERVED && phase != DISPLAY_PHASE_FAILED && !has_invalid_spec)
        hints = select_waiting_hint(view) | select_resume_hint(view);

    if (view->canary && phase == DISPLAY_PHASE_PAUSED)
        return hints | HINT_CANARY_LOGS | HINT_CANARY_UNPAUSE | HINT_ABORT;
    if (has_invalid_spec || (phase == DISPLAY_PHASE_STALLED && (!view->target || !view->active)))
        return hints | HINT_GET_YAML;
    if (view->canary && context->has_unready_canary_pods && phase != DISPLAY_PHASE_FROZEN &&
        phase != DISPLAY_PHASE_AWAITING_APPROVAL)
        return hints | HINT_CANARY_LOGS | HINT_ABORT;
    return hints | DEFAULT_HINTS[phase];
}

/* The commands are alternatives. They are on separate lines because a shell would run all of "a | b". */
void status_hints_render(const HintContext *context, GString *out)
{
    unsigned hints = select_hints(context);
    const char *label = "Next";
    for (const HintDefinition *entry = HINTS; entry < HINTS + G_N_ELEMENTS(HINTS); entry++) {
        if (!(hints & entry->hint) || (entry->is_applicable && !entry->is_applicable(context)))
            continue;
        const char *name = entry->targets_old_daemonset ? get_old_daemonset_name(context)
                                                        : object_get_name(context->view->eds->object);
        text_append_line(out, "%4s: kubectl eds %s %s%s%s%s", label, entry->command,
                         entry->targets_old_daemonset ? "ds/" : "", name, context->connection_flags,
                         entry->flags ?: "");
        label = "or";
    }
}
