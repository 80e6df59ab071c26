/* check-eds: waits in a CI pipeline or a Helm hook until an upgrade reaches its completion threshold. */
#include "cli/client/rollout_client.h"
#include "cli/framework/completion.h"
#include "cli/framework/program.h"
#include "cli/output/terminal.h"
#include "cli/view/upgrade_check.h"
#include "strategy/storage/object_reader.h"

#include <math.h>

static const char *interval_text = "30s";

static double get_number_from_environment(const char *name, double default_value)
{
    const char *text = g_getenv(name);
    char *end = NULL;
    double value = text ? g_ascii_strtod(text, &end) : NAN;
    return isfinite(value) && end != text && !*end ? CLAMP(value, 0, 1e9) : default_value;
}

static void print_progress(Invocation *invocation, const char *text)
{
    g_autofree char *now = time_format(g_get_real_time());
    print_line("[%s] ExtendedDaemonset '%s/%s': %s", now, blocking_client_get_namespace(invocation->client),
               invocation->arguments[0], text);
}

/* Adds the ERS `name`, which may be NULL, to `eds`. Uses GET because check-eds may lack the permission to list. */
static void load_revision(Invocation *invocation, Eds *eds, const char *name)
{
    if (!name || eds_find_revision(eds, name))
        return;
    g_autoptr(GError) error = NULL;
    json_auto_t *ers = blocking_client_get_object(invocation->client, &KUBE_ERS, name, &error);
    if (ers)
        eds_add_revision(eds, object_reader_create_revision(ers));
    else
        print_progress(invocation, error->message);
}

static UpgradeResult check_upgrade(Invocation *invocation, GString *message)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Eds) eds = rollout_client_get_eds(invocation->client, invocation->arguments[0], &error);
    if (!eds) {
        g_string_assign(message, error->message);
        return g_error_matches(error, API_ERROR, 404) ? UPGRADE_FAILED : UPGRADE_IN_PROGRESS;
    }
    load_revision(invocation, eds, eds->persisted.active_revision);
    load_revision(invocation, eds, eds->persisted.reported.failed_revision);
    UpgradeCheck check = {eds, get_number_from_environment("NODE_COMPLETION_PCT", 95),
                          (int)get_number_from_environment("NODE_COMPLETION_MIN", 10)};
    return upgrade_check_evaluate(&check, message);
}

static bool wait_for_upgrade(Invocation *invocation, GError **err)
{
    Duration interval = 0;
    if (!duration_parse(interval_text, &interval, err))
        return error_prepend_path(err, "--interval");
    if (interval <= 0)
        return error_set(err, "--interval: must be greater than 0");
    if (!blocking_client_connect(invocation->client, err))
        return false;
    double timeout_minutes = get_number_from_environment("CHECK_TIMEOUT_MINUTES", 120);
    Time deadline = g_get_monotonic_time() + (Duration)(timeout_minutes * MINUTE);
    g_autoptr(GString) message = g_string_new("start checking deployment state");
    print_progress(invocation, message->str);
    for (Duration remaining; (remaining = deadline - g_get_monotonic_time()) > 0;) {
        g_usleep((gulong)MIN(interval, remaining));
        UpgradeResult result = check_upgrade(invocation, message);
        if (result == UPGRADE_FAILED)
            return error_set(err, "%s", message->str);
        print_progress(invocation, message->str);
        if (result == UPGRADE_COMPLETE)
            return true;
    }
    return error_set(err, "timed out after %g minutes: %s", timeout_minutes, message->str);
}

static const GOptionEntry OPTIONS[] = {
    {"interval", 0, 0, G_OPTION_ARG_STRING, &interval_text, "Delay before each check (default 30s)", "DURATION"},
    {0},
};

static const Command COMMANDS[] = {
    {
        .name = "upgrade",
        .arguments = "NAME",
        .summary = "Wait until enough pods are up to date and available, or the upgrade fails",
        .details =
            "Succeeds when more than NODE_COMPLETION_PCT percent (default 95) of the pods are updated and available,\n"
            "or when fewer than NODE_COMPLETION_MIN (default 10) are not.\n"
            "Times out after CHECK_TIMEOUT_MINUTES (default 120). All three are environment variables.",
        .examples = "upgrade agent -n monitoring",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = wait_for_upgrade,
    },
    {0},
};

int main(int argc, char **argv)
{
    static const Command *const command_tables[] = {COMMANDS, COMPLETION_COMMANDS, NULL};
    return program_run(
        &(Program){"check-eds", "check-eds", "Check the rollout of an ExtendedDaemonSet", command_tables}, argv);
}
