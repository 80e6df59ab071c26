/* The `undo` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/commands/diagnostics.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"
#include "cli/view/object_fields.h"
#include "cli/view/role_preview.h"

static const char *to_revision;
static gboolean skip_canary;

typedef struct {
    const RolloutView *view;
    const Revision *revision;
} UndoRequest;

/* Replaces the whole template, because a merge patch would keep fields that only the newer template has. */
static bool restore_template(json_t *eds, const void *data, GError **err)
{
    const UndoRequest *undo = data;
    if (object_get_generation(eds) != object_get_generation(undo->view->eds->object))
        return error_set(err,
                         "Conflict: metadata.generation of %s changed from %" JSON_INTEGER_FORMAT
                         " to %" JSON_INTEGER_FORMAT ". Run the command again",
                         object_get_name(eds), object_get_generation(undo->view->eds->object),
                         object_get_generation(eds));
    json_t *spec = field_get(eds, "spec"), *ers_spec = undo->revision->spec;
    json_object_set(spec, "template", field_get(ers_spec, "template"));
    json_object_del(spec, "nodeProfile");
    if (field_get(ers_spec, "nodeProfile"))
        json_object_set(spec, "nodeProfile", field_get(ers_spec, "nodeProfile"));
    if (skip_canary && undo->revision != undo->view->active) {
        json_auto_t *approval = json_pack("{s:{s:s}}", "annotations", ANNOTATION_CANARY_VALID, undo->revision->name);
        json_object_update_recursive(field_get(eds, "metadata"), approval);
    }
    return true;
}

/* Returns a suffix for the confirmation that describes how the controller rolls out the restored template. The caller
 * frees it. */
static char *format_rollout_suffix(const UndoRequest *undo)
{
    const Eds *eds = undo->view->eds;
    if (eds->persisted.commands.freeze)
        return format_rollback_blocked_suffix(eds);
    json_auto_t *restored = json_deep_copy(eds->object);
    restore_template(restored, undo, NULL);
    RolePreview preview = role_preview_compute(undo->view, restored);
    if (preview == PREVIEW_RUNS_CANARY)
        return g_strdup("; it starts with a canary");
    return g_strdup(preview == PREVIEW_SKIPS_CANARY ? "; it is rolled out without a canary" : "");
}

static bool run_undo(Invocation *invocation, GError **err)
{
    const char *name = invocation->arguments[0];
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, name, &view, err))
        return false;
    /* As in kubectl, 0 means the previous revision. */
    bool has_revision_flag = to_revision && !g_str_equal(to_revision, "0");
    const Revision *revision =
        has_revision_flag ? rollout_view_find_revision(&view, to_revision) : rollout_view_find_rollback_target(&view);
    g_autofree char *command_target = command_line_format_target(name);
    if (!revision && has_revision_flag)
        return error_set(err, "%s has no revision %s; see \"kubectl eds history %s\"", name, to_revision,
                         command_target);
    if (!revision)
        return error_set(err, "%s has no earlier revision to roll back to", name);
    if (revision_is_failed(revision) && !skip_canary)
        return error_set(err,
                         "revision %s has failed; run \"kubectl eds canary retry %s --revision %s\" to clear the "
                         "failure, or use --now to roll it out without a canary",
                         revision->name, command_target, revision->name);
    if (revision == view.target && (revision == view.active || !skip_canary)) {
        print_line("%s/%s: spec.template already matches revision %s", object_get_namespace(view.eds->object), name,
                   revision->name);
        warn_if_halt_remains(&view, revision);
        return true;
    }
    UndoRequest undo = {&view, revision};
    if (!blocking_client_update_object(invocation->client, &KUBE_EDS, name, NULL, restore_template, &undo, err))
        return false;
    g_autofree char *images = template_format_images(revision->object);
    g_autofree char *suffix = format_rollout_suffix(&undo);
    print_line("%s/%s: spec.template rolled back to revision %s (%s)%s", object_get_namespace(view.eds->object), name,
               revision->name, images, suffix);
    warn_if_halt_remains(&view, revision);
    warn_if_rollback_target_is_unready(&view, revision);
    return true;
}

static const GOptionEntry OPTIONS[] = {
    {"to-revision", 0, 0, G_OPTION_ARG_STRING, &to_revision, "Revision number or name, as listed by \"history\"",
     "REVISION"},
    {"now", 0, 0, G_OPTION_ARG_NONE, &skip_canary, "Skip the canary, even outside strategy.rollbackWindow"},
    {0},
};

const Command UNDO_COMMANDS[] = {
    {
        .name = "undo",
        .arguments = "NAME",
        .summary = "Restore the template of an earlier revision in the spec",
        .examples = "undo agent\nundo agent --to-revision 3 --now",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_undo,
    },
    {0},
};
