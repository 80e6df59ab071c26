/* The `abort` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/commands/diagnostics.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"
#include "cli/view/object_fields.h"

static gboolean force;

static bool require_working_revision(const RolloutView *view, const Revision *rollback_target, GError **err)
{
    if (force || !rollout_view_has_never_worked(view, rollback_target))
        return true;
    g_autofree char *images = template_format_images(rollback_target->object);
    g_autofree char *alternative = format_ready_alternative(view, rollback_target);
    return error_set(err,
                     "the rollback target %s (%s) has never completed a rollout and has no available pod; use --force "
                     "to roll back to it anyway%s%s",
                     rollback_target->name, images, alternative ? ". Revision " : "", alternative ?: "");
}

static bool run_abort(Invocation *invocation, GError **err)
{
    const char *name = invocation->arguments[0];
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, name, &view, err))
        return false;
    const Revision *rollback_target = rollout_view_find_rollback_target(&view);
    if (!rollback_target)
        return error_set(err, "%s has no earlier revision to roll back to", name);
    g_autofree char *command_target = command_line_format_target(name);
    if (!view.target)
        return error_set(err,
                         "the current template of %s has no revision yet; run \"kubectl eds undo %s\" to revert it",
                         name, command_target);
    if (revision_is_failed(view.target))
        return error_set(err, "revision %s has already failed", view.target->name);
    if (!require_working_revision(&view, rollback_target, err) ||
        !rollout_client_fail_revision(invocation->client, view.target->name, err))
        return false;
    g_autofree char *images = template_format_images(rollback_target->object);
    g_autofree char *suffix = format_rollback_blocked_suffix(view.eds)
                                  ?: g_strdup_printf("; rolling back to %s (%s)", rollback_target->name, images);
    print_line("%s/%s: %s aborted%s", object_get_namespace(view.eds->object), name, view.target->name, suffix);
    warn_if_halt_remains(&view, rollback_target);
    warn_if_rollback_target_is_unready(&view, rollback_target);
    return true;
}

static const GOptionEntry OPTIONS[] = {
    {"force", 0, 0, G_OPTION_ARG_NONE, &force, "Roll back even to a revision that has never worked"},
    {0},
};

const Command ABORT_COMMANDS[] = {
    {
        .name = "abort",
        .arguments = "NAME",
        .summary = "Mark the current revision as failed, in any phase, and roll back to the previous one",
        .details = "Does not modify the spec, so a GitOps tool does not revert the rollback.",
        .examples = "abort agent\nabort agent --force",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_abort,
    },
    {0},
};
