/* The `resume` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"
#include "cli/view/resume_scope.h"

enum { MAX_LISTED_NODES = 10 };

/* Fails if the rollout is stopped for a reason that the resume annotation does not lift. */
static bool require_resumable(const RolloutView *view, GError **err)
{
    const Eds *eds = view->eds;
    const RolloutCommands *commands = &eds->persisted.commands;
    const char *name = object_get_name(eds->object);
    g_autofree char *command_target = command_line_format_target(name);
    if (view->target && revision_is_failed(view->target))
        return error_set(err, "revision %s has failed; apply a fix, or run \"kubectl eds canary retry %s\"",
                         view->target->name, command_target);
    if (commands->freeze)
        return error_set(err, "a user has frozen the rollout of %s; run \"kubectl eds unfreeze-rollout %s\"", name,
                         command_target);
    if (view->canary && commands->pause_canary == FLAG_TRUE)
        return error_set(err, "a user has paused the canary of %s; run \"kubectl eds canary unpause %s\"", name,
                         command_target);
    if (commands->pause_rolling_update && !resume_scope_get_paused_canary(view))
        return error_set(err,
                         "a user has paused the rolling update of %s; run \"kubectl eds unpause-rolling-update %s\"",
                         name, command_target);
    if (eds->persisted.reported.phase == ROLLOUT_UNKNOWN && resume_scope_get_paused_canary(view))
        return error_set(err,
                         "DataDog's controller manages %s, and does not support resume; run \"kubectl eds canary "
                         "unpause %s\"",
                         name, command_target);
    return true;
}

/* Describes the disrupted nodes that the rollout waits for, or returns NULL if there are none. If the Nodes cannot be
 * read, relies on the Waiting condition. The caller frees the result. */
static char *format_blocking_nodes(BlockingClient *client, const RolloutView *view)
{
    g_autoptr(GPtrArray) recorded_names = resume_scope_list_disrupted_nodes(view, NULL);
    g_autoptr(GHashTable) nodes = rollout_client_get_nodes(client, recorded_names, false, NULL);
    g_autoptr(GPtrArray) names = resume_scope_list_disrupted_nodes(view, nodes);
    if (names->len == 0)
        return resume_scope_reports_blocking_node(view) ? g_strdup("the unhealthy or ineligible nodes") : NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u unhealthy or ineligible node%s", names->len, text_get_plural_suffix(names->len));
    for (size_t i = 0; i < MIN(names->len, MAX_LISTED_NODES); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : ": ", (const char *)names->pdata[i]);
    if (names->len > MAX_LISTED_NODES)
        g_string_append_printf(text, " and %u more", names->len - MAX_LISTED_NODES);
    return g_string_free(text, FALSE);
}

/* Appends one line for each pause, halt or wait that the annotation lifts. */
static void render_effects(BlockingClient *client, const RolloutView *view, GString *out)
{
    const Revision *paused = resume_scope_get_paused_canary(view), *halted = resume_scope_get_halted_revision(view);
    g_autofree char *blocking_nodes = format_blocking_nodes(client, view);
    if (paused)
        text_append_line(out, "  lifts the automatic pause of canary %s (%s); auto-pause stays enabled", paused->name,
                         paused->persisted.paused.reason ?: REASON_UNKNOWN);
    if (halted)
        text_append_line(out, "  lifts the halt of revision %s (%s); the circuit breaker stays armed", halted->name,
                         halted->persisted.update.halt_message ?: REASON_HALTED);
    if (blocking_nodes)
        text_append_line(out, "  stops waiting for %s", blocking_nodes);
}

static bool run_resume(Invocation *invocation, GError **err)
{
    const char *name = invocation->arguments[0];
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, name, &view, err) || !require_resumable(&view, err))
        return false;
    g_autoptr(GString) effects = g_string_new(NULL);
    render_effects(invocation->client, &view, effects);
    g_autofree char *command_target = command_line_format_target(name);
    if (effects->len == 0)
        return error_set(err,
                         "%s has nothing to resume: it is not automatically paused, halted, or waiting for an "
                         "unhealthy disrupted node; see \"kubectl eds status %s\"",
                         name, command_target);
    view.eds->desired.commands.resume = FLAG_TRUE;
    if (!rollout_client_write_commands(invocation->client, view.eds, err))
        return false;
    print_line("%s/%s: rollout resumed", object_get_namespace(view.eds->object), name);
    terminal_print(COLOR_NONE, effects->str);
    return true;
}

const Command RESUME_COMMANDS[] = {
    {
        .name = "resume",
        .arguments = "NAME",
        .summary = "Lift an automatic pause or a halt, and stop waiting for unhealthy disrupted nodes",
        .details = "Resets the counts that caused the pause or the halt. Auto-pause and the circuit breaker stay\n"
                   "enabled. Does not lift a user's pause or freeze, and does not clear a failure.",
        .examples = "resume agent",
        .resource = &KUBE_EDS,
        .run = run_resume,
    },
    {0},
};
