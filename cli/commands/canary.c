/* The `canary` command group: promote, validate, pause, unpause, fail and retry. */
#include "cli/client/rollout_client.h"
#include "cli/commands/canary_readiness.h"
#include "cli/commands/commands.h"
#include "cli/commands/diagnostics.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"

static gboolean force;
static const char *revision_flag;

/* Writes the approval that the caller has set in view->eds->desired. */
static bool approve_canary(Invocation *invocation, const RolloutView *view, GError **err)
{
    const char *name = invocation->arguments[0], *canary = view->eds->persisted.canary_revision;
    if (revision_flag && (!view->canary || rollout_view_find_revision(view, revision_flag) != view->canary))
        return error_set(err, "the canary is %s (revision %d), not %s", canary,
                         view->canary ? view->canary->persisted.number : 0, revision_flag);
    if (!eds_is_dirty(view->eds))
        return error_set(err, "canary %s is already approved", canary);
    if (!force && view->canary != view->target)
        return error_set(
            err,
            "spec.template of %s changed after canary %s started; run the command again when the new canary is running",
            name, canary);
    if (!force && view->canary && revision_is_failed(view->canary))
        return error_set(err, "canary %s has failed", canary);
    return (force || canary_readiness_check(invocation->client, view, err)) &&
           rollout_client_write_commands(invocation->client, view->eds, err);
}

static bool run_validate(Invocation *invocation, GError **err)
{
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, invocation->arguments[0], &view, err) ||
        !require_running_canary(view.eds, err))
        return false;
    const char *canary = view.eds->persisted.canary_revision;
    atom_assign(&view.eds->desired.commands.validate_revision, canary);
    if (!approve_canary(invocation, &view, err))
        return false;
    print_line("%s/%s: canary %s validated", object_get_namespace(view.eds->object), invocation->arguments[0], canary);
    return true;
}

static bool run_promote(Invocation *invocation, GError **err)
{
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, invocation->arguments[0], &view, err) ||
        !require_running_canary(view.eds, err))
        return false;
    StepReference step = rollout_view_get_step_reference(&view);
    atom_assign(&view.eds->desired.commands.promote_step.revision, step.revision);
    view.eds->desired.commands.promote_step.step_index = step.step_index;
    if (!approve_canary(invocation, &view, err))
        return false;
    print_line("%s/%s: canary %s promoted past step %d", object_get_namespace(view.eds->object),
               invocation->arguments[0], step.revision, step.step_index + 1);
    return true;
}

static bool set_canary_paused(Invocation *invocation, bool paused, GError **err)
{
    const char *name = invocation->arguments[0];
    g_autoptr(Eds) eds = rollout_client_get_eds(invocation->client, name, err);
    if (!eds || !require_running_canary(eds, err))
        return false;
    OptionalFlag pause_flag = eds->persisted.commands.pause_canary, desired_flag = paused ? FLAG_TRUE : FLAG_FALSE;
    bool is_already_set = pause_flag == desired_flag;
    if (paused && is_already_set)
        return error_set(err, "the canary of %s is already paused", name);
    bool was_paused = eds_reports_state(eds, EDS_STATE_CANARY_PAUSED) || pause_flag == FLAG_TRUE;
    if (is_already_set && !was_paused)
        return error_set(err, "the canary of %s is not paused", name);
    eds->desired.commands.pause_canary = desired_flag;
    eds->desired.commands.unpause_canary = paused ? FLAG_FALSE : FLAG_TRUE;
    if (!rollout_client_write_commands(invocation->client, eds, err))
        return false;
    const char *unpause_result = was_paused ? "unpaused" : "was not paused";
    print_line("%s/%s: canary %s %s%s", object_get_namespace(eds->object), name, eds->persisted.canary_revision,
               paused ? "paused" : unpause_result, paused ? "" : "; auto-pause is now disabled for this canary");
    return true;
}

static bool run_pause(Invocation *invocation, GError **err)
{
    return set_canary_paused(invocation, true, err);
}

static bool run_unpause(Invocation *invocation, GError **err)
{
    return set_canary_paused(invocation, false, err);
}

static bool run_fail(Invocation *invocation, GError **err)
{
    g_autoptr(Eds) eds = rollout_client_get_eds(invocation->client, invocation->arguments[0], err);
    if (!eds || !require_running_canary(eds, err) ||
        !rollout_client_fail_revision(invocation->client, eds->persisted.canary_revision, err))
        return false;
    g_autofree char *blocked_suffix = format_rollback_blocked_suffix(eds);
    print_line("%s/%s: canary %s failed%s", object_get_namespace(eds->object), invocation->arguments[0],
               eds->persisted.canary_revision, blocked_suffix ?: "");
    return true;
}

/* Returns the revision named by --revision, or else the target revision. If the controller reverted the failed
 * template, the spec no longer contains it, so the default is the most recent failed revision. */
static const Revision *find_revision_to_retry(const RolloutView *view)
{
    if (revision_flag)
        return rollout_view_find_revision(view, revision_flag);
    if (eds_reports_revert(view->eds, view->active))
        for (size_t i = view->history->len; i-- > 0;)
            if (revision_is_failed(view->history->pdata[i]))
                return view->history->pdata[i];
    return view->target;
}

static bool run_retry(Invocation *invocation, GError **err)
{
    const char *name = invocation->arguments[0];
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, name, &view, err))
        return false;
    const Revision *revision = find_revision_to_retry(&view);
    g_autofree char *command_target = command_line_format_target(name);
    bool has_failed = revision && revision_is_failed(revision);
    if (!has_failed && revision_flag)
        return error_set(err, "%s has no failed revision %s; see \"kubectl eds history %s\"", name, revision_flag,
                         command_target);
    if (!has_failed)
        return error_set(err, "the current template of %s has not failed; use --revision to select another revision",
                         name);
    atom_assign(&view.eds->desired.commands.retry_revision, revision->name);
    if (!rollout_client_write_commands(invocation->client, view.eds, err))
        return false;
    print_line("%s/%s: revision %s will be retried%s", object_get_namespace(view.eds->object), name, revision->name,
               revision == view.target ? "" : " when its template is applied");
    return true;
}

static const GOptionEntry RETRY_OPTIONS[] = {
    {"revision", 0, 0, G_OPTION_ARG_STRING, &revision_flag,
     "Number or name of a failed revision (default: the current one)", "REVISION"},
    {0},
};

static const GOptionEntry APPROVAL_OPTIONS[] = {
    {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Approve a canary that is not Ready"},
    {"revision", 0, 0, G_OPTION_ARG_STRING, &revision_flag, "Fail unless the canary has this revision number or name",
     "REVISION"},
    {0},
};

const Command CANARY_COMMANDS[] = {
    {
        .name = "canary promote",
        .arguments = "NAME",
        .summary = "Complete the current canary step",
        .examples = "canary promote agent\ncanary promote agent --revision 7",
        .options = APPROVAL_OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_promote,
    },
    {
        .name = "canary validate",
        .arguments = "NAME",
        .summary = "Skip the remaining steps and roll out the canary revision to every node",
        .examples = "canary validate agent\ncanary validate agent --revision agent-x7k2p --force",
        .options = APPROVAL_OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_validate,
    },
    {
        .name = "canary pause",
        .arguments = "NAME",
        .summary = "Pause the canary at its current step",
        .examples = "canary pause agent",
        .resource = &KUBE_EDS,
        .run = run_pause,
    },
    {
        .name = "canary unpause",
        .arguments = "NAME",
        .summary = "Lift any pause of the canary, and disable auto-pause for it",
        .examples = "canary unpause agent",
        .resource = &KUBE_EDS,
        .run = run_unpause,
    },
    {
        .name = "canary fail",
        .arguments = "NAME",
        .summary = "Mark the canary as failed and roll its nodes back to the active revision",
        .examples = "canary fail agent",
        .resource = &KUBE_EDS,
        .run = run_fail,
    },
    {
        .name = "canary retry",
        .arguments = "NAME",
        .summary = "Start a new canary for a failed revision",
        .examples = "canary retry agent\ncanary retry agent --revision 7",
        .options = RETRY_OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_retry,
    },
    {0},
};
