/* The `history` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/view/object_fields.h"

static const char *get_revision_role(const RolloutView *view, const Revision *revision)
{
    if (revision_is_failed(revision))
        return "failed";
    if (revision == view->active)
        return "active";
    return revision == view->canary ? "canary" : "-";
}

static bool run_history(Invocation *invocation, GError **err)
{
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, invocation->arguments[0], &view, err))
        return false;
    g_autoptr(Table) table =
        table_new(TABLE_PLAIN, NAMES("REVISION", "NAME", "STATUS", "PODS", "IMAGES", "AGE", "CHANGE-CAUSE"));
    for (size_t i = 0; i < view.history->len; i++) {
        const Revision *revision = view.history->pdata[i];
        g_autofree char *images = template_format_images(revision->object);
        g_autofree char *age = text_format_age(g_get_real_time() - revision->created_at);
        if (revision->persisted.number)
            table_add_cell_printf(table, "%d", revision->persisted.number);
        else
            table_add_cell(table, "-");
        table_add_cell(table, revision->name);
        table_add_cell(table, get_revision_role(&view, revision));
        table_add_cell_printf(table, "%d", revision->status.counters.current);
        table_add_cell(table, images);
        table_add_cell(table, age);
        table_add_cell(table, object_get_annotation(revision->object, "kubernetes.io/change-cause"));
    }
    table_print(table);
    return true;
}

const Command HISTORY_COMMANDS[] = {
    {
        .name = "history",
        .arguments = "NAME",
        .summary = "List the revisions",
        .examples = "history agent",
        .resource = &KUBE_EDS,
        .run = run_history,
    },
    {0},
};
