#include "cli/commands/diagnostics.h"

#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"

bool require_running_canary(const Eds *eds, GError **err)
{
    const char *name = object_get_name(eds->object);
    /* Reads the JSON because eds->strategy has no canary if the spec is invalid. */
    if (!field_get(field_get(eds->spec, "strategy"), "canary"))
        return error_set(err, "%s has no canary strategy: spec.strategy.canary is not set", name);
    if (eds->persisted.canary_revision)
        return true;
    g_autofree char *command_target = command_line_format_target(name);
    if (eds->persisted.reported.canary_failed)
        return error_set(err, "%s has no canary running: the canary failed; see \"kubectl eds status %s\"", name,
                         command_target);
    return error_set(err, "%s has no canary running", name);
}

char *format_rollback_blocked_suffix(const Eds *eds)
{
    g_autofree char *blocked_reason = eds_format_blocked_reason(eds);
    if (!blocked_reason)
        return NULL;
    GString *suffix = g_string_new(NULL);
    g_string_printf(suffix, ", but the rollback is blocked because %s", blocked_reason);
    g_autofree char *command_target = command_line_format_target(object_get_name(eds->object));
    if (eds->persisted.commands.freeze)
        g_string_append_printf(suffix, "; run \"kubectl eds unfreeze-rollout %s\"", command_target);
    return g_string_free(suffix, FALSE);
}

char *format_ready_alternative(const RolloutView *view, const Revision *rollback_target)
{
    const Revision *alternative = rollout_view_find_ready_alternative(view, rollback_target);
    if (!alternative)
        return NULL;
    g_autofree char *command_target = command_line_format_target(object_get_name(view->eds->object));
    g_autofree char *number =
        alternative->persisted.number ? g_strdup_printf("%d", alternative->persisted.number) : NULL;
    int ready_count = alternative->status.counters.ready;
    return g_strdup_printf(
        "%s has %d Ready pod%s; to roll back to it, run \"kubectl eds undo %s --to-revision %s --now\"",
        alternative->name, ready_count, text_get_plural_suffix(ready_count), command_target,
        number ?: alternative->name);
}

void warn_if_halt_remains(const RolloutView *view, const Revision *revision)
{
    if (revision != view->active || !revision_is_halted(revision))
        return;
    g_autofree char *command_target = command_line_format_target(object_get_name(view->eds->object));
    print_error("Warning: the rolling update of %s stays halted; see \"kubectl eds status %s\"", revision->name,
                command_target);
}

void warn_if_rollback_target_is_unready(const RolloutView *view, const Revision *rollback_target)
{
    g_autofree char *alternative = format_ready_alternative(view, rollback_target);
    if (alternative)
        print_error("Warning: revision %s has no Ready pod, but %s", rollback_target->name, alternative);
}
