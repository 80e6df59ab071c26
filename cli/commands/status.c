/* The `status` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/framework/argument_parser.h"
#include "cli/output/terminal.h"
#include "cli/view/rollout_phase.h"
#include "cli/view/status_printer.h"

static gboolean watch;
static const char *timeout_text, *node_name;

typedef struct {
    Invocation *invocation;
    char *connection_flags;
    Time started_at;
    GString *last_output; /* the last printed report, rendered with `started_at` as the current time */
} StatusWatcher;

/* The unready revisions' pods, with the records that they borrow. */
typedef struct {
    GArray *revision_pods; /* RevisionPods */
    GPtrArray *pod_lists, *node_tables;
} PodListing;

static void pod_listing_clear(PodListing *listing)
{
    for (size_t i = 0; i < listing->revision_pods->len; i++)
        g_array_unref(g_array_index(listing->revision_pods, RevisionPods, i).statuses);
    g_array_unref(listing->revision_pods);
    g_ptr_array_unref(listing->pod_lists);
    g_ptr_array_unref(listing->node_tables);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PodListing, pod_listing_clear)

/* The exit code does not depend on the pods, so a failure to list them, such as HTTP 403, is ignored. */
static PodListing list_unready_revision_pods(BlockingClient *client, const RolloutView *view)
{
    PodListing listing = {g_array_new(FALSE, FALSE, sizeof(RevisionPods)),
                          g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                          g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref)};
    g_autoptr(GPtrArray) revisions = status_report_list_unready_revisions(view);
    for (size_t i = 0; i < revisions->len; i++) {
        const Revision *revision = revisions->pdata[i];
        GPtrArray *pods = rollout_client_list_pods(client, LABEL_ERS_NAME, revision->name, NULL, NULL);
        if (!pods)
            continue;
        g_ptr_array_add(listing.pod_lists, pods);
        GArray *statuses =
            node_pod_statuses_new(revision == view->canary ? view->eds->persisted.canary_nodes : NULL, pods);
        g_array_append_val(listing.revision_pods, ((RevisionPods){revision, statuses}));
        if (node_pod_statuses_count_unready(statuses) == 0)
            continue;
        g_autoptr(GPtrArray) node_names = node_pod_statuses_list_node_names(statuses);
        GHashTable *nodes = rollout_client_get_nodes(client, node_names, true, NULL);
        g_ptr_array_add(listing.node_tables, nodes);
        node_pod_statuses_set_nodes(statuses, nodes);
    }
    return listing;
}

static bool render_node_report(BlockingClient *client, const RolloutView *view, GString *out, GError **err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (void *)node_name);
    g_autoptr(GHashTable) nodes = rollout_client_get_nodes(client, names, true, NULL);
    const Node *node = g_hash_table_lookup(nodes, node_name);
    if (!node)
        return error_set(err, "node \"%s\" does not exist or cannot be read", node_name);

    const char *name = object_get_name(view->eds->object);
    g_autoptr(GPtrArray) pods = rollout_client_list_pods(client, LABEL_EDS_NAME, name, node->name, err);
    if (pods && pods->len == 0) { /* the node's pod may not be bound yet */
        g_ptr_array_unref(pods);
        pods = rollout_client_list_pods(client, LABEL_EDS_NAME, name, "", err);
    }
    if (!pods)
        return false;
    for (unsigned i = pods->len; i-- > 0;)
        if (((const Pod *)pods->pdata[i])->node != node->name)
            g_ptr_array_remove_index(pods, i);
    status_report_render_node(view, node, pods, out);
    return true;
}

static Color get_exit_code_color(int exit_code)
{
    if (exit_code == EXIT_COMPLETE)
        return COLOR_GREEN;
    return exit_code == EXIT_FAILED ? COLOR_RED : COLOR_YELLOW;
}

/* Prints `report` unless it differs from the previous one only in elapsed time. */
static void print_report_if_changed(StatusWatcher *watcher, StatusReport *report, const char *node_report)
{
    g_autoptr(GString) text = g_string_new(node_report);
    report->now = watcher->started_at;
    status_report_render(report, text);
    if (g_string_equal(text, watcher->last_output))
        return;
    if (watcher->last_output->len)
        terminal_print(COLOR_NONE, "\n");
    g_string_assign(watcher->last_output, text->str);
    report->now = g_get_real_time();
    status_report_render(report, g_string_truncate(text, 0));
    terminal_print(get_exit_code_color(watcher->invocation->exit_code), g_string_append(text, node_report)->str);
}

static bool poll_status(StatusWatcher *watcher, GError **err)
{
    BlockingClient *client = watcher->invocation->client;
    g_auto(RolloutView) view = {0};
    g_autoptr(GString) node_report = g_string_new(NULL);
    if (!rollout_client_get_view(client, watcher->invocation->arguments[0], &view, err) ||
        (node_name && !render_node_report(client, &view, node_report, err)))
        return false;
    g_auto(PodListing) listing = list_unready_revision_pods(client, &view);
    watcher->invocation->exit_code = display_phase_get_exit_code(display_phase_compute(&view));
    StatusReport report = {&view, (const RevisionPods *)(void *)listing.revision_pods->data, listing.revision_pods->len,
                           watcher->connection_flags, .is_watching = watch};
    print_report_if_changed(watcher, &report, node_report->str);
    return true;
}

/* Polls until the rollout is no longer in progress. Retries transient errors, such as an API server restart. */
static bool watch_status(StatusWatcher *watcher, Time deadline, GError **err)
{
    Duration poll_duration = 0;
    while (watcher->invocation->exit_code == EXIT_IN_PROGRESS) {
        Duration remaining = deadline - g_get_monotonic_time();
        if (remaining <= 0)
            return error_set(err, "the rollout is still in progress after --timeout=%s", timeout_text);
        g_usleep((gulong)MIN(remaining,
                             CLAMP(5 * poll_duration, SECOND, 10 * SECOND))); /* polls a large cluster less often */
        Time poll_started_at = g_get_monotonic_time();
        g_autoptr(GError) poll_error = NULL;
        if (!poll_status(watcher, &poll_error) && !api_error_is_transient(poll_error)) {
            watcher->invocation->exit_code = EXIT_FAILED;
            return error_set(err, "%s", poll_error->message);
        }
        if (poll_error)
            print_error("Warning: %s", poll_error->message);
        poll_duration = g_get_monotonic_time() - poll_started_at;
    }
    return true;
}

static bool run_status(Invocation *invocation, GError **err)
{
    Duration timeout = 0;
    if (timeout_text && !command_line_parse_timeout("--timeout", timeout_text, &timeout, err))
        return false;
    if (node_name && !*node_name)
        return error_set(err, "--node requires a value");
    g_autofree char *connection_flags = command_line_format_target("");
    g_autoptr(GString) last_output = g_string_new(NULL);
    StatusWatcher watcher = {invocation, connection_flags, g_get_real_time(), last_output};
    watch = watch || timeout_text;
    Time deadline = timeout ? g_get_monotonic_time() + timeout : NEVER;
    blocking_client_set_deadline(invocation->client, deadline);
    return poll_status(&watcher, err) && (!watch || watch_status(&watcher, deadline, err));
}

static const GOptionEntry OPTIONS[] = {
    {"watch", 'w', 0, G_OPTION_ARG_NONE, &watch, "Wait until the rollout completes, fails or requires approval"},
    {"timeout", 0, 0, G_OPTION_ARG_STRING, &timeout_text, "Maximum time to watch; 0 means no timeout", "DURATION"},
    {"node", 0, 0, G_OPTION_ARG_STRING, &node_name, "Also show the desired revision and the pods of this node", "NODE"},
    {0},
};

const Command STATUS_COMMANDS[] = {
    {
        .name = "status",
        .arguments = "NAME",
        .summary = "Show the progress of a rollout, what blocks it, and the next command to run",
        .details = "Exit codes: 0 complete or no eligible node, 1 failed, stalled or degraded, 3 awaiting approval,\n"
                   "4 in progress or no available pod.",
        .examples = "status agent\nstatus agent --watch --timeout 30m\nstatus agent --node n0412",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_status,
    },
    {0},
};
