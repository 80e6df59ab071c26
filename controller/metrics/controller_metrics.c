#include "controller/metrics/controller_metrics.h"

#include "controller/version.h"
#include "model/json_fields.h"

#include <sys/resource.h>
#include <time.h>

/* Upstream has separate controllers for the EDS, its ERSs, its Settings and its PodTemplate. One label value covers all
 * four here. */
#define CONTROLLER_LABEL "controller", "extendeddaemonset"

void controller_metrics_add_leader(MetricSet *metrics, bool is_leader)
{
    metric_set_add(metrics, "eds_controller_leader",
                   "Always 1. The leader label is true if this process is the leader.",
                   NAMES("leader", is_leader ? "true" : "false"), 1);
}

static int count_open_files(void)
{
    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
    int count = 0;
    while (directory && g_dir_read_name(directory))
        count++;
    return count;
}

void controller_metrics_add_process(MetricSet *metrics, Time started_at)
{
    metric_set_add(metrics, "eds_controller_build_info", "Always 1. The labels are the version and the Git commit.",
                   NAMES("version", EDS_VERSION, "commit", BUILD_COMMIT), 1);
    metric_set_add(metrics, "process_start_time_seconds", "Start time of the process, in Unix seconds.", NULL,
                   (double)started_at / SECOND);
    metric_set_add(metrics, "process_cpu_seconds_total", "Total user and system CPU time, in seconds.", NULL,
                   (double)clock() / CLOCKS_PER_SEC);
    metric_set_add(metrics, "process_open_fds", "Number of open file descriptors.", NULL, count_open_files());
    struct rlimit file_limit;
    if (getrlimit(RLIMIT_NOFILE, &file_limit) == 0)
        metric_set_add(metrics, "process_max_fds", "Maximum number of open file descriptors.", NULL,
                       (double)file_limit.rlim_cur);
    size_t resident_bytes;
    if (uv_resident_set_memory(&resident_bytes) == 0)
        metric_set_add(metrics, "process_resident_memory_bytes", "Resident memory size, in bytes.", NULL,
                       (double)resident_bytes);
}

void controller_metrics_add_requests(MetricSet *metrics, const KubeStats *stats)
{
    static const char *const code_labels[KUBE_CODE_CLASS_COUNT] = {"<error>", NULL, "2xx", "3xx", "4xx", "5xx"};
    for (KubeVerb verb = 0; verb <= KUBE_DELETE; verb++)
        for (size_t i = 0; i < KUBE_CODE_CLASS_COUNT; i++)
            if (code_labels[i])
                metric_set_add(metrics, "rest_client_requests_total", "Number of completed API server requests.",
                               NAMES("code", code_labels[i], "method", kube_verb_get_method(verb)),
                               (double)stats->requests[verb][i]);
    metric_set_add(metrics, "eds_controller_watch_restarts_total", "Number of watch restarts.", NULL,
                   (double)stats->watch_restarts);
}

void controller_metrics_add_reconciles(MetricSet *metrics, const ControllerStats *stats, bool is_leader)
{
    const char *help = "Number of ExtendedDaemonSet reconciles, by result.";
    metric_set_add(metrics, "controller_runtime_reconcile_total", help, NAMES(CONTROLLER_LABEL, "result", "success"),
                   (double)(stats->reconcile_count - stats->reconcile_error_count));
    metric_set_add(metrics, "controller_runtime_reconcile_total", help, NAMES(CONTROLLER_LABEL, "result", "error"),
                   (double)stats->reconcile_error_count);
    metric_set_add(metrics, "controller_runtime_reconcile_errors_total",
                   "Number of reconciles that reported ReconcileError.", NAMES(CONTROLLER_LABEL),
                   (double)stats->reconcile_error_count);
    metric_set_add(metrics, "workqueue_depth", "Number of ExtendedDaemonSets waiting for a reconcile.",
                   NAMES(CONTROLLER_LABEL, "name", "extendeddaemonset"), stats->queue_depth);
    metric_set_add(metrics, "eds_controller_pods_created_total", "Number of pods created.", NULL,
                   (double)stats->created_pod_count);
    metric_set_add(metrics, "eds_controller_pods_deleted_total", "Number of pods deleted.", NULL,
                   (double)stats->deleted_pod_count);
    if (is_leader)
        metric_set_add(metrics, "eds_controller_caches_current", "1 if all informers have synced and are watching.",
                       NULL, stats->has_synced);
}
