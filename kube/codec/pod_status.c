#include "kube/codec/pod_status.h"

#include "kube/codec/message_fields.h"
#include "model/json_fields.h"

enum { EXIT_CODE_SIGKILL = 137, EXIT_CODE_SIGTERM = 143 };

static const char *const CANNOT_START_REASONS[] = {
    "ErrImagePull",        "ImagePullBackOff",   "ImageInspectError",          "ErrImageNeverPull",
    "RegistryUnavailable", "InvalidImageName",   "CreateContainerConfigError", "CreateContainerError",
    "PreStartHookError",   "PostStartHookError", "PreCreateHookError",         NULL};

static const char *const PHASES[] = {
    [POD_PENDING] = "Pending", [POD_RUNNING] = "Running", [POD_SUCCEEDED] = "Succeeded", [POD_FAILED] = "Failed", NULL};

/* How well a container explains why its pod is not Ready, in increasing order. */
typedef enum {
    FAILURE_NONE,
    FAILURE_RECOVERED, /* it has restarted, and is now ready or completed */
    FAILURE_NOT_STARTED,
    FAILURE_UNREADY,
    FAILURE_EXITED,
    FAILURE_CANNOT_START,
} FailureRank;

/* The state of one pass over the init and regular containers of a pod. */
typedef struct {
    Pod *pod;
    const Api__PodSpec *spec; /* may be NULL */
    int max_resize_count;
    bool survived_shutdown; /* the pod has the markers of a graceful node shutdown, but is not finished */
    bool has_started_container, has_starting_container;
    const Api__ContainerStatus *failing_container;
    FailureRank failure_rank;
    int failing_restart_count;
} ContainerScan;

static const Api__ContainerStateWaiting *get_waiting(const Api__ContainerState *state)
{
    return state ? state->waiting : NULL;
}

static const Api__ContainerStateTerminated *get_termination(const Api__ContainerState *state)
{
    return state ? state->terminated : NULL;
}

/* The kubelet sets the reason Terminated on a pod that it stops, and NodeShutdown on one that it rejects; before
 * Kubernetes 1.22, both were Shutdown. An eviction has the same DisruptionTarget reason, but another message. */
static bool has_shutdown_marker(const Api__PodStatus *status)
{
    const Api__Condition *disruption = find_condition(status->conditions, status->n_conditions, "DisruptionTarget");
    return g_strv_contains(NAMES("Terminated", "NodeShutdown", "Shutdown"), status->reason) ||
           (strcmp(disruption->status, "True") == 0 && strcmp(disruption->reason, "TerminationByKubelet") == 0 &&
            strstr(disruption->message, "node shutdown"));
}

/* Each in-place resize increments metadata.generation, which starts at 1. So do a deletion and an added ephemeral
 * container. Before Kubernetes 1.33 a pod has no generation, and the result is 0. */
static int get_max_resize_count(const Api__Pod *message)
{
    int64_t other_change_count =
        (int64_t)message->status->n_ephemeral_container_statuses + (message->metadata->deletion_timestamp != NULL);
    return (int)MAX((int64_t)message->metadata->generation - 1 - other_change_count, 0);
}

/* Never returns NULL: an absent container has empty fields. */
static const Api__Container *find_container(const Api__PodSpec *spec, const char *name, bool is_init)
{
    static const Api__Container absent = API__CONTAINER__INIT;
    if (!spec)
        return &absent;
    Api__Container *const *containers = is_init ? spec->init_containers : spec->containers;
    size_t count = is_init ? spec->n_init_containers : spec->n_containers;
    for (size_t i = 0; i < count; i++)
        if (strcmp(containers[i]->name, name) == 0)
            return containers[i];
    return &absent;
}

/* Returns how many restarts of `container` in-place resizes and a graceful node shutdown can explain. The kubelet does
 * not record why it stopped a container, so this is an upper bound. */
static int get_exempt_restart_count(const ContainerScan *scan, const Api__ContainerStatus *container, bool is_init)
{
    if (scan->max_resize_count > 0) {
        const Api__Container *spec = find_container(scan->spec, container->name, is_init);
        for (size_t i = 0; i < spec->n_resize_policy; i++)
            if (strcmp(spec->resize_policy[i]->restart_policy, "RestartContainer") == 0)
                return scan->max_resize_count + scan->survived_shutdown;
    }
    return scan->survived_shutdown;
}

/* Returns true if a stop by the kubelet cannot explain `termination`, which may be NULL. After a reboot, the runtime
 * reports the reason Unknown for a container whose exit it did not observe. */
static bool is_crash(const ContainerScan *scan, const Api__ContainerStateTerminated *termination)
{
    if (!termination || (scan->survived_shutdown && strcmp(termination->reason, "Unknown") == 0))
        return false;
    int exit_code = termination->exit_code;
    return strcmp(termination->reason, "OOMKilled") == 0 ||
           (exit_code != 0 && exit_code != EXIT_CODE_SIGTERM && exit_code != EXIT_CODE_SIGKILL);
}

static void record_restarts(Pod *pod, int restart_count, const Api__ContainerStateTerminated *last_termination)
{
    Time finished_at = last_termination ? convert_time(last_termination->finished_at) : 0;
    if (restart_count > 0 && finished_at > pod->last_restart_at) {
        Time started_at = convert_time(last_termination->started_at); /* the epoch, if the process failed to start */
        pod->last_restart_at = finished_at;
        pod->last_run_duration = started_at ? MAX(finished_at - started_at, 0) : 0;
    }
    if (restart_count <= pod->restart_count)
        return;
    pod->restart_count = restart_count;
    pod->exit_code = last_termination ? last_termination->exit_code : 0;
    atom_unref(pod->restart_reason);
    pod->restart_reason = last_termination ? intern_unless_empty(last_termination->reason) : NULL;
}

/* Ranks waiting reasons; the pod reports the highest. PodInitializing ranks low because the cause is in another
 * container. ContainerCreating ranks high because a timeout applies to it. */
static int rank_waiting_reason(const char *reason)
{
    if (!string_is_set(reason))
        return 0;
    if (strcmp(reason, "PodInitializing") == 0)
        return 1;
    if (strcmp(reason, "ContainerCreating") == 0)
        return 3;
    return g_strv_contains(CANNOT_START_REASONS, reason) ? 4 : 2;
}

static void record_waiting_reason(Pod *pod, const Api__ContainerStateWaiting *waiting)
{
    if (!waiting || rank_waiting_reason(waiting->reason) <= rank_waiting_reason(pod->waiting_reason))
        return;
    atom_unref(pod->waiting_reason);
    pod->waiting_reason = atom_new(waiting->reason);
    pod->cannot_start = g_strv_contains(CANNOT_START_REASONS, waiting->reason);
}

static bool is_starting(const Api__ContainerStateWaiting *waiting)
{
    return waiting && g_strv_contains(NAMES("ContainerCreating", "PodInitializing"), waiting->reason);
}

/* Ranks the current state of `container`, regardless of its restarts. */
static FailureRank rank_state(const ContainerScan *scan, const Api__ContainerStatus *container, bool is_init)
{
    const Api__ContainerStateWaiting *waiting = get_waiting(container->state);
    const Api__ContainerStateTerminated *termination = get_termination(container->state);
    if (scan->pod->ready || scan->pod->ended_by_shutdown)
        return FAILURE_NONE;
    if (waiting && (is_starting(waiting) || !*waiting->reason))
        return FAILURE_NOT_STARTED;
    if (waiting)
        return g_strv_contains(CANNOT_START_REASONS, waiting->reason) ? FAILURE_CANNOT_START : FAILURE_EXITED;
    if (!termination)
        return container->ready ? FAILURE_NONE : FAILURE_UNREADY;
    /* A sidecar is an init container with restartPolicy Always, and never completes. */
    bool is_completed = is_init && termination->exit_code == 0 &&
                        strcmp(find_container(scan->spec, container->name, true)->restart_policy, "Always") != 0;
    return is_completed ? FAILURE_NONE : FAILURE_EXITED;
}

/* Returns true if `container` is between two runs only because of an exempt restart. */
static bool is_in_exempt_restart(const ContainerScan *scan, const Api__ContainerStatus *container, int exempt_count)
{
    const Api__ContainerStateWaiting *waiting = get_waiting(container->state);
    bool is_in_backoff = waiting && strcmp(waiting->reason, "CrashLoopBackOff") == 0;
    const Api__ContainerStateTerminated *termination =
        get_termination(is_in_backoff ? container->last_state : container->state);
    return termination && exempt_count > MAX(container->restart_count, 0) && !is_crash(scan, termination);
}

/* Returns the restart count of `container`, without its exempt restarts. */
static int scan_container(ContainerScan *scan, const Api__ContainerStatus *container, bool is_init)
{
    const Api__ContainerState *state = container->state;
    const Api__ContainerStateTerminated *last_termination = get_termination(container->last_state);
    scan->has_started_container |=
        (state && (state->running || state->terminated)) || last_termination || container->restart_count > 0;
    scan->has_starting_container |= is_starting(get_waiting(state));

    int exempt_count = get_exempt_restart_count(scan, container, is_init);
    int restart_count = 0;
    if (container->restart_count > 0)
        restart_count = MAX(container->restart_count - exempt_count, (int)is_crash(scan, last_termination));
    record_restarts(scan->pod, restart_count, last_termination);

    FailureRank rank = FAILURE_NONE;
    if (!is_in_exempt_restart(scan, container, exempt_count)) {
        record_waiting_reason(scan->pod, get_waiting(state));
        rank = rank_state(scan, container, is_init);
    }
    if (rank == FAILURE_NONE && restart_count > 0)
        rank = FAILURE_RECOVERED;
    if (rank > scan->failure_rank || (rank == scan->failure_rank && restart_count > scan->failing_restart_count)) {
        scan->failing_container = container;
        scan->failure_rank = rank;
        scan->failing_restart_count = restart_count;
    }
    return restart_count;
}

/* Init containers go first, so that of two containers with the same rank, the one that blocks the other is reported. */
static void scan_containers(ContainerScan *scan, const Api__PodStatus *status)
{
    Pod *pod = scan->pod;
    for (size_t i = 0; i < status->n_init_container_statuses; i++)
        scan_container(scan, status->init_container_statuses[i], true);
    int64_t restart_count = 0;
    for (size_t i = 0; i < status->n_container_statuses; i++)
        restart_count += scan_container(scan, status->container_statuses[i], false);
    pod->regular_restart_count = (int)MIN(restart_count, INT32_MAX);
    pod->is_initializing = scan->has_starting_container && !scan->has_started_container;
    pod->failing_container = scan->failing_container ? intern_unless_empty(scan->failing_container->name) : NULL;
}

/* Returns the waiting or terminated message of the failing container, or "". */
static const char *get_container_message(const ContainerScan *scan)
{
    if (scan->failure_rank <= FAILURE_RECOVERED)
        return "";
    const Api__ContainerStateWaiting *waiting = get_waiting(scan->failing_container->state);
    const Api__ContainerStateTerminated *termination = get_termination(scan->failing_container->state);
    if (waiting)
        return waiting->message;
    return termination ? termination->message : "";
}

/* A container writes its own termination message, so `text` may contain any bytes. Replaces invalid UTF-8 with U+FFFD
 * and control characters with spaces, and truncates at a character boundary. Returns NULL if the result is blank. */
static Atom intern_message(const char *text)
{
    char buffer[POD_MAX_MESSAGE_LENGTH + 1];
    size_t length = 0;
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        bool is_valid = g_unichar_validate(character);
        text = is_valid ? g_utf8_next_char(text) : text + 1;
        if (!is_valid)
            character = 0xFFFD;
        else if (g_unichar_iscntrl(character))
            character = ' ';
        if (length + g_unichar_to_utf8(character, NULL) > POD_MAX_MESSAGE_LENGTH)
            break;
        length += g_unichar_to_utf8(character, buffer + length);
    }
    buffer[length] = '\0';
    return intern_unless_empty(g_strstrip(buffer));
}

void pod_status_decode(Pod *pod, const Api__Pod *message)
{
    const Api__PodStatus *status = message->status;
    pod->phase = *status->phase ? find_name_index(PHASES, status->phase) : POD_PENDING;
    pod->reason = intern_unless_empty(status->reason);
    pod->started_at = convert_time(status->start_time);
    const Api__Condition *ready = find_condition(status->conditions, status->n_conditions, "Ready");
    pod->ready = strcmp(ready->status, "True") == 0;
    pod->ready_changed_at = convert_time(ready->last_transition_time);
    const Api__Condition *scheduled = find_condition(status->conditions, status->n_conditions, "PodScheduled");
    pod->unschedulable =
        !pod->bound && strcmp(scheduled->status, "False") == 0 && strcmp(scheduled->reason, "Unschedulable") == 0;
    bool was_shut_down = has_shutdown_marker(status);
    pod->ended_by_shutdown = was_shut_down && pod_is_finished(pod);

    ContainerScan scan = {
        .pod = pod,
        .spec = message->spec,
        .max_resize_count = get_max_resize_count(message),
        .survived_shutdown = was_shut_down && !pod_is_finished(pod),
    };
    scan_containers(&scan, status);
    if (pod->ready)
        return;
    const char *const explanations[] = {pod->unschedulable ? scheduled->message : "", get_container_message(&scan),
                                        status->message, ready->message};
    for (size_t i = 0; i < G_N_ELEMENTS(explanations) && !pod->status_message; i++)
        pod->status_message = intern_message(explanations[i]);
}
