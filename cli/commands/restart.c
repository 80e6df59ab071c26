/* The `restart` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"

static bool run_restart(Invocation *invocation, GError **err)
{
    const char *name = invocation->arguments[0];
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, name, &view, err))
        return false;
    if (view.target && revision_is_failed(view.target))
        return error_set(
            err,
            "the current template of %s has failed, and a restart would roll it out again; use \"undo\" or "
            "\"canary retry\"",
            name);
    g_autofree char *now = time_format(g_get_real_time());
    json_t *patch = json_pack("{s:{s:{s:{s:{s:s}}}}}", "spec", "template", "metadata", "annotations",
                              "kubectl.kubernetes.io/restartedAt", now);
    if (!rollout_client_patch_eds(invocation->client, name, patch, err))
        return false;
    print_line("%s/%s: restarted", object_get_namespace(view.eds->object), name);
    return true;
}

const Command RESTART_COMMANDS[] = {
    {
        .name = "restart",
        .arguments = "NAME",
        .summary = "Replace every pod, using the canary and the rolling update strategy",
        .examples = "restart agent",
        .resource = &KUBE_EDS,
        .run = run_restart,
    },
    {0},
};
