/* eds-controller: starts the components, runs the event loop until a signal arrives or the Lease is lost, and then
 * stops the components in dependency order. */
#include "controller/leader_election/elector.h"
#include "controller/manager.h"
#include "controller/metrics/controller_metrics.h"
#include "controller/metrics/state_metrics.h"
#include "controller/options.h"
#include "controller/runtime/http_server.h"
#include "controller/version.h"
#include "model/error.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

static const int STOP_SIGNALS[] = {SIGTERM, SIGINT};
enum { HEAP_TRIM_INTERVAL_MS = 10000 };

typedef struct {
    const Options *options;
    Services services;
    LeaderElector *elector; /* NULL if leader election is disabled */
    Manager *manager;       /* NULL until this process is the leader */
    HttpServer *health_server, *metrics_server;
    uv_signal_t signals[G_N_ELEMENTS(STOP_SIGNALS)];
    uv_timer_t trim_timer;
    Time started_at;
    int exit_status;
} Process;

static bool handle_healthz(void *data, GString *body)
{
    g_string_append(body, "ok");
    return true;
}

/* A standby reports ready too. Otherwise a Deployment's rolling update could never replace the leader. */
static bool handle_readyz(void *data, GString *body)
{
    const Process *process = data;
    bool ready = process->manager ? manager_get_stats(process->manager).has_synced
                                  : process->elector && leader_elector_can_access_lease(process->elector);
    g_string_append(body, ready ? "ok" : "waiting for the API server");
    return ready;
}

static bool handle_metrics(void *data, GString *body)
{
    const Process *process = data;
    bool is_leader = process->manager != NULL;
    ControllerStats stats = is_leader ? manager_get_stats(process->manager) : (ControllerStats){0};
    g_autoptr(MetricSet) metrics = metric_set_new();
    controller_metrics_add_leader(metrics, is_leader);
    controller_metrics_add_process(metrics, process->started_at);
    controller_metrics_add_requests(metrics, kube_client_get_stats(process->services.client));
    controller_metrics_add_reconciles(metrics, &stats, is_leader);
    if (is_leader)
        manager_for_each_rollout(process->manager, state_metrics_add_progress, metrics);
    metric_set_format(metrics, body);
    return true;
}

static bool handle_ksmetrics(void *data, GString *body)
{
    const Process *process = data;
    g_autoptr(MetricSet) metrics = metric_set_new();
    controller_metrics_add_leader(metrics, process->manager != NULL);
    if (process->manager)
        manager_for_each_rollout(process->manager, state_metrics_add_status, metrics);
    metric_set_format(metrics, body);
    return true;
}

static const HttpRoute HEALTH_ROUTES[] = {
    {"/healthz", "text/plain", handle_healthz},
    {"/healthz/", "text/plain", handle_healthz},
    {"/readyz", "text/plain", handle_readyz},
    {"/readyz/", "text/plain", handle_readyz},
    {NULL},
};

static const HttpRoute METRICS_ROUTES[] = {
    {"/metrics", METRICS_CONTENT_TYPE, handle_metrics},
    {"/ksmetrics", METRICS_CONTENT_TYPE, handle_ksmetrics},
    {NULL},
};

static bool start_server(Process *process, const char *address, const HttpRoute *routes, HttpServer **server,
                         GError **err)
{
    if (g_str_equal(address, "0"))
        return true;
    *server = http_server_create(process->services.loop, address, routes, process, err);
    return *server != NULL;
}

static void start_manager(void *data)
{
    Process *process = data;
    const Options *options = process->options;
    ManagerConfig config = {.namespaces = options->namespaces,
                            .binding = options->binding,
                            .validation_mode = options->validation_mode,
                            .revert_failed_template = options->revert_failed_template};
    process->manager = manager_create(&process->services, &config);
}

static void handle_leadership_lost(void *data)
{
    Process *process = data;
    log_message(LOG_FATAL, "Lost the Lease");
    process->exit_status = EXIT_FAILURE;
    uv_stop(process->services.loop);
}

static void handle_stop_signal(uv_signal_t *signal, int signal_number)
{
    log_message(LOG_INFO, "Stopping", "signal", g_strsignal(signal_number));
    uv_stop(signal->loop);
}

/* free() returns only the top of the heap to the kernel, so resident memory would grow after each burst of work. */
static void trim_heap(uv_timer_t *timer)
{
    malloc_trim(0);
}

static bool connect_to_cluster(Process *process, GError **err)
{
    Services *services = &process->services;
    const Options *options = process->options;
    g_autoptr(KubeConfig) config = kube_config_load(&(KubeFlags){.kubeconfig = options->kubeconfig}, err);
    if (!config)
        return false;
    if (options->leader_election && !options->election_namespace && !config->in_cluster)
        return error_set(err,
                         "not running in a pod: set --leader-election-namespace or --enable-leader-election=false");
    g_autofree char *namespace =
        g_strdup(options->election_namespace ? options->election_namespace : config->namespace);

    services->client = kube_client_create(services->loop, g_steal_pointer(&config), "eds-controller/" EDS_VERSION);
    services->event_recorder = event_recorder_create(services->client);
    if (options->leader_election)
        process->elector = leader_elector_create(services->loop, services->client, services->event_recorder, namespace,
                                                 &(LeaderHandler){.on_started_leading = start_manager,
                                                                  .on_stopped_leading = handle_leadership_lost,
                                                                  .data = process});
    else
        start_manager(process);
    return true;
}

static bool start_process(Process *process, GError **err)
{
    Services *services = &process->services;
    const Options *options = process->options;
    for (size_t i = 0; i < G_N_ELEMENTS(STOP_SIGNALS); i++) {
        uv_signal_init(services->loop, &process->signals[i]);
        uv_signal_start(&process->signals[i], handle_stop_signal, STOP_SIGNALS[i]);
    }
    uv_timer_init(services->loop, &process->trim_timer);
    uv_timer_start(&process->trim_timer, trim_heap, HEAP_TRIM_INTERVAL_MS, HEAP_TRIM_INTERVAL_MS);
    services->job_pool = job_pool_create(services->loop);
    services->provider_client = provider_client_create(services->loop, options->providers_file, err);
    if (!services->provider_client)
        return false;
    if (!start_server(process, options->health_addr, HEALTH_ROUTES, &process->health_server, err))
        return error_prepend_path(err, "--health-addr");
    if (!start_server(process, options->metrics_addr, METRICS_ROUTES, &process->metrics_server, err))
        return error_prepend_path(err, "--metrics-addr");
    return connect_to_cluster(process, err);
}

/* Also valid after start_process has failed. */
static void stop_process(Process *process)
{
    Services *services = &process->services;
    g_clear_pointer(&process->metrics_server, http_server_destroy);
    g_clear_pointer(&process->health_server, http_server_destroy);
    g_clear_pointer(&process->manager, manager_destroy);
    g_clear_pointer(&services->job_pool, job_pool_destroy);
    g_clear_pointer(&services->provider_client, provider_client_destroy);
    if (services->event_recorder)
        event_recorder_stop(services->event_recorder);
    if (process->elector)
        leader_elector_stop(process->elector);
    g_clear_pointer(&services->client, kube_client_destroy);
    g_clear_pointer(&process->elector, leader_elector_destroy);
    g_clear_pointer(&services->event_recorder, event_recorder_destroy);
    for (size_t i = 0; i < G_N_ELEMENTS(STOP_SIGNALS); i++)
        uv_close((uv_handle_t *)&process->signals[i], NULL);
    uv_close((uv_handle_t *)&process->trim_timer, NULL);
    uv_run(services->loop, UV_RUN_DEFAULT);
}

static int run_controller(const Options *options)
{
    log_configure(options->log_level, options->log_encoder);
    log_message(LOG_INFO, "Starting", "version", EDS_VERSION, "commit", BUILD_COMMIT);
    Process process = {.options = options, .services.loop = uv_default_loop(), .started_at = g_get_real_time()};
    g_autoptr(GError) error = NULL;
    if (start_process(&process, &error)) {
        uv_run(process.services.loop, UV_RUN_DEFAULT);
    } else {
        log_message(LOG_FATAL, "Cannot start", "error", error->message);
        process.exit_status = EXIT_FAILURE;
    }
    stop_process(&process);
    g_warn_if_fail(uv_loop_close(process.services.loop) == 0);
    return process.exit_status;
}

/* Opens /dev/null on each closed standard descriptor. Otherwise a socket could get descriptor 1 and receive the log. */
static void reserve_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    (void)signal(SIGPIPE, SIG_IGN);
    json_set_alloc_funcs(g_malloc, g_free);

    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    int status = options_parse(&options, argv + 1, environ, &error);
    if (status != EXIT_SUCCESS) {
        g_printerr("eds-controller: %s\nRun eds-controller --help for the flags and environment variables.\n",
                   error->message);
        return status;
    }
    if (options.help) {
        g_autofree char *help = options_format_help();
        g_print("%s", help);
        return EXIT_SUCCESS;
    }
    if (options.version) {
        g_print("Version: %s\nBuild time: %s\nGit commit: %s\n", EDS_VERSION, BUILD_TIME, BUILD_COMMIT);
        return EXIT_SUCCESS;
    }
    return run_controller(&options);
}
