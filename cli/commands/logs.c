/* The `logs` command. */
#include "cli/client/rollout_client.h"
#include "cli/commands/commands.h"
#include "cli/commands/diagnostics.h"
#include "cli/output/terminal.h"
#include "cli/view/log_source.h"
#include "cli/view/node_pod_status.h"
#include "cli/view/object_fields.h"

#include <string.h>

enum { MAX_LINE_LENGTH = 64 * 1024 };

static gboolean only_canary, follow, previous;
static const char *container, *node_name;
static int tail_line_count = 20, max_pod_count = 10;

typedef struct {
    int open_count, failed_count;
} StreamCounts;

typedef struct {
    StreamCounts *counts;
    const char *node_name;
    GString *line;
} LogStream;

static void flush_line(LogStream *stream)
{
    if (g_str_has_suffix(stream->line->str, "\r"))
        g_string_truncate(stream->line, stream->line->len - 1);
    print_line("[%s] %s", stream->node_name, stream->line->str);
    g_string_truncate(stream->line, 0);
}

static void handle_log_data(void *data, const char *text, size_t size)
{
    LogStream *stream = data;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\t' || text[i] == '\0')
            g_string_append(stream->line, text[i] ? "    " : "\\x00");
        else if (text[i] != '\n')
            g_string_append_c(stream->line, text[i]);
        if (text[i] == '\n' || stream->line->len >= MAX_LINE_LENGTH)
            flush_line(stream);
    }
}

static void handle_stream_end(void *data, const KubeResponse *response)
{
    g_autofree LogStream *stream = data;
    if (stream->line->len)
        flush_line(stream);
    if (!kube_response_is_success(response)) {
        print_error("[%s] %s", stream->node_name, response->message);
        stream->counts->failed_count++;
    }
    stream->counts->open_count--;
    g_string_free(stream->line, TRUE);
}

/* Returns the container that `kubectl logs` selects by default. */
static const char *get_default_container(const json_t *object)
{
    const char *annotated = object_get_annotation(field_get(field_get(object, "spec"), "template"),
                                                  "kubectl.kubernetes.io/default-container");
    return annotated ? annotated : field_get_string(json_array_get(template_get_containers(object), 0), "name");
}

typedef struct {
    const Pod *pod;
    const char *container;
    bool is_previous_run;
} LogSource;

static LogSource select_source(BlockingClient *client, const RolloutView *view, const Pod *pod)
{
    if (container)
        return (LogSource){pod, container, previous};
    const Revision *revision = eds_find_revision(view->eds, labels_find(&pod->labels, LABEL_ERS_NAME));
    const char *default_container = get_default_container(revision ? revision->object : view->eds->object);
    Time recent_since = g_get_real_time() - MAX(strategy_get_no_restarts_duration(view->eds->strategy), MINUTE);
    LogSource source = {pod, log_source_get_failing_container(pod, recent_since) ?: default_container, previous};
    if (!previous && !follow && pod->restart_count > 0 && log_source_get_failing_container(pod, recent_since)) {
        json_auto_t *pod_object = blocking_client_get_object(client, &KUBE_PODS, pod->name, NULL);
        source.is_previous_run = log_source_needs_previous_run(pod_object, source.container, recent_since);
    }
    if (source.is_previous_run != (bool)previous || g_strcmp0(source.container, default_container) != 0)
        print_error("[%s] Showing %sthe failing container %s", pod->node,
                    source.is_previous_run ? "the previous run of " : "", source.container);
    return source;
}

static void open_stream(KubeClient *kube_client, const LogSource *source, StreamCounts *counts)
{
    const Pod *pod = source->pod;
    g_autoptr(GString) query = g_string_new(NULL);
    g_string_printf(query, "follow=%s&previous=%s&container=", follow ? "true" : "false",
                    source->is_previous_run ? "true" : "false");
    g_string_append_uri_escaped(query, source->container ?: "", NULL, FALSE);
    if (tail_line_count >= 0)
        g_string_append_printf(query, "&tailLines=%d", tail_line_count);
    LogStream *stream = g_new(LogStream, 1);
    *stream = (LogStream){counts, pod->node, g_string_new(NULL)};
    counts->open_count++;
    kube_client_open_stream(kube_client,
                            &(KubeRequest){KUBE_GET, &KUBE_PODS, pod->namespace, pod->name, "log", query->str},
                            handle_log_data, handle_stream_end, stream);
}

static bool print_logs(BlockingClient *client, const RolloutView *view, const GArray *statuses, GError **err)
{
    KubeClient *kube_client = blocking_client_connect(client, err);
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(LogSource));
    int pod_count = 0;
    for (size_t i = 0; i < statuses->len; i++) {
        const NodePodStatus *status = &g_array_index(statuses, NodePodStatus, i);
        if (status->pod->bound && pod_count++ < max_pod_count) {
            LogSource source = select_source(client, view, status->pod);
            g_array_append_val(sources, source);
        }
    }
    if (pod_count == 0)
        return error_set(err, "%s has no %spod on %s", object_get_name(view->eds->object), only_canary ? "canary " : "",
                         node_name ? node_name : "any node");
    if (pod_count > max_pod_count)
        print_error("Showing %d of %d pods, unready pods first; use --max-pods or --node to show others", max_pod_count,
                    pod_count);
    StreamCounts counts = {0};
    for (size_t i = 0; i < sources->len; i++)
        open_stream(kube_client, &g_array_index(sources, LogSource, i), &counts);
    blocking_client_run_loop(client, &counts.open_count);
    return counts.failed_count == 0 ||
           error_set(err, "%d of %d logs could not be read", counts.failed_count, MIN(pod_count, max_pod_count));
}

static bool run_logs(Invocation *invocation, GError **err)
{
    if (max_pod_count < 1)
        return error_set(err, "--max-pods: must be at least 1");
    g_auto(RolloutView) view = {0};
    if (!rollout_client_get_view(invocation->client, invocation->arguments[0], &view, err) ||
        (only_canary && !require_running_canary(view.eds, err)))
        return false;
    g_autoptr(GPtrArray) pods =
        only_canary
            ? rollout_client_list_pods(invocation->client, LABEL_ERS_NAME, view.eds->persisted.canary_revision,
                                       node_name, err)
            : rollout_client_list_pods(invocation->client, LABEL_EDS_NAME, invocation->arguments[0], node_name, err);
    if (!pods)
        return false;
    g_autoptr(GArray) statuses = node_pod_statuses_new(NULL, pods);
    return print_logs(invocation->client, &view, statuses, err);
}

static const GOptionEntry OPTIONS[] = {
    {"canary", 0, 0, G_OPTION_ARG_NONE, &only_canary, "Select only the canary pods"},
    {"node", 0, 0, G_OPTION_ARG_STRING, &node_name, "Select only the pod on this node", "NODE"},
    {"container", 'c', 0, G_OPTION_ARG_STRING, &container,
     "Container name (default: the failing or the default container)", "NAME"},
    {"follow", 'f', 0, G_OPTION_ARG_NONE, &follow, "Stream new log lines"},
    {"previous", 'p', 0, G_OPTION_ARG_NONE, &previous, "Print the logs of the previous container instance"},
    {"tail", 0, 0, G_OPTION_ARG_INT, &tail_line_count, "Number of lines per pod (default 20); -1 for all", "N"},
    {"max-pods", 0, 0, G_OPTION_ARG_INT, &max_pod_count, "Maximum number of pods (default 10)", "N"},
    {0},
};

const Command LOGS_COMMANDS[] = {
    {
        .name = "logs",
        .arguments = "NAME",
        .summary = "Print the logs of the pods, unready pods first",
        .details = "Without --container, reads the failing container of a broken pod, which can be an init container\n"
                   "or a sidecar. Unless --follow is set, reads its previous run if that is the one that crashed.",
        .examples = "logs agent --canary\nlogs agent --node n0412 -f",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .run = run_logs,
    },
    {0},
};
