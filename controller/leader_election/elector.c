#include "controller/leader_election/elector.h"

#include "controller/leader_election/state.h"
#include "controller/log.h"
#include "model/object_meta.h"

#include <time.h>

#define LEASE_NAME "extendeddaemonset-lock"
#define REQUEST_TIMEOUT (ELECTION_RENEW_DEADLINE / 2) /* allows one retry before the deadline */
#define RELEASE_TIMEOUT (3 * SECOND)
#define RELEASE_POLL_INTERVAL_MS 10

typedef enum { ROLE_STANDBY, ROLE_LEADER, ROLE_STOPPED } ElectorRole;

struct LeaderElector {
    KubeClient *client;
    EventRecorder *event_recorder;
    LeaderHandler handler;
    char *namespace;
    ElectionState election;
    ElectorRole role;
    uv_timer_t timer;
    Time next_request_at; /* NEVER while a request is in flight */
    Time write_sent_at;   /* of the write in flight, or 0 */
    bool can_access_lease;
    bool last_write_succeeded; /* if true, a renewal does not read the Lease first */
};

static void handle_timer(uv_timer_t *timer);

/* Unlike CLOCK_MONOTONIC, CLOCK_BOOTTIME advances during suspend, as the other candidates' clocks do. */
static Time get_boot_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static bool is_write_allowed(void *data)
{
    const LeaderElector *elector = data;
    return elector->role == ROLE_LEADER && election_is_leader(&elector->election, get_boot_time());
}

/* Starts the timer for `next_request_at`, or for the renew deadline if that is earlier. */
static void schedule_timer(LeaderElector *elector, Time next_request_at)
{
    elector->next_request_at = next_request_at;
    Time expires_at = MIN(next_request_at, elector->role == ROLE_LEADER ? elector->election.renew_deadline : NEVER);
    if (elector->role != ROLE_STOPPED && expires_at != NEVER)
        uv_timer_start(&elector->timer, handle_timer, (uint64_t)MAX(expires_at - get_boot_time(), 0) / MILLISECOND + 1,
                       0);
}

static void send_request(LeaderElector *elector, KubeVerb verb, const json_t *body, KubeResponseCallback *on_complete)
{
    KubeRequest request = {.verb = verb,
                           .resource = &KUBE_LEASES,
                           .namespace = elector->namespace,
                           .name = verb == KUBE_POST ? NULL : LEASE_NAME,
                           .body = body,
                           .urgent = true,
                           .timeout = REQUEST_TIMEOUT};
    elector->write_sent_at = body ? get_boot_time() : 0;
    kube_client_send(elector->client, &request, on_complete, elector);
    schedule_timer(elector, NEVER);
}

static void record_lease_access(LeaderElector *elector, const KubeResponse *response, int expected_error_code)
{
    elector->can_access_lease = kube_response_is_success(response) || response->code == expected_error_code;
    if (!elector->can_access_lease && elector->role != ROLE_STOPPED)
        log_message(LOG_ERROR, "Cannot read or update the Lease", "namespace", elector->namespace, "error",
                    response->message);
}

static void start_leading(LeaderElector *elector)
{
    elector->role = ROLE_LEADER;
    log_message(LOG_INFO, "Became the leader", "identity", elector->election.identity);
    g_autofree char *message = g_strdup_printf("%s became leader", elector->election.identity);
    event_recorder_record(elector->event_recorder, elector->election.lease,
                          &(EventDetails){EVENT_SOURCE_LEADER_ELECTION, "LeaderElection", message});
    elector->handler.on_started_leading(elector->handler.data);
}

static void handle_acquire_response(void *data, const KubeResponse *response)
{
    LeaderElector *elector = data;
    record_lease_access(elector, response, 409);
    Time sent_at = elector->write_sent_at;
    elector->write_sent_at = 0;
    elector->last_write_succeeded = kube_response_is_success(response);
    if (elector->last_write_succeeded)
        election_record_renewal(&elector->election, response->object, sent_at);
    if (elector->role == ROLE_STANDBY && election_is_leader(&elector->election, get_boot_time()))
        start_leading(elector);
    schedule_timer(elector, sent_at + ELECTION_RETRY_PERIOD);
}

static void acquire_or_renew(LeaderElector *elector)
{
    json_t *stored = elector->election.lease;
    json_auto_t *lease = stored ? json_incref(stored) : lease_new(elector->namespace, LEASE_NAME);
    json_auto_t *acquired =
        lease_acquire(lease, elector->election.identity, ELECTION_LEASE_DURATION, g_get_real_time());
    send_request(elector, stored ? KUBE_PUT : KUBE_POST, acquired, handle_acquire_response);
}

static void handle_read_response(void *data, const KubeResponse *response)
{
    LeaderElector *elector = data;
    Time now = get_boot_time();
    record_lease_access(elector, response, 404);
    if (elector->can_access_lease)
        election_observe_lease(&elector->election, kube_response_is_success(response) ? response->object : NULL, now);
    bool is_candidate = elector->role == ROLE_STANDBY || is_write_allowed(elector);
    if (is_candidate && elector->can_access_lease && election_can_acquire(&elector->election, now))
        acquire_or_renew(elector);
    else
        schedule_timer(elector, now + election_get_retry_delay(&elector->election, now));
}

static void handle_timer(uv_timer_t *timer)
{
    LeaderElector *elector = timer->data;
    if (elector->role == ROLE_LEADER && !is_write_allowed(elector)) {
        elector->role = ROLE_STOPPED;
        elector->handler.on_stopped_leading(elector->handler.data);
    } else if (get_boot_time() < elector->next_request_at) {
        schedule_timer(elector, elector->next_request_at);
    } else if (elector->last_write_succeeded) {
        acquire_or_renew(elector);
    } else {
        send_request(elector, KUBE_GET, NULL, handle_read_response);
    }
}

LeaderElector *leader_elector_create(uv_loop_t *loop, KubeClient *client, EventRecorder *event_recorder,
                                     const char *namespace, const LeaderHandler *handler)
{
    g_autofree char *uuid = g_uuid_string_random();
    g_autofree char *host = g_utf8_make_valid(g_get_host_name(), -1);
    LeaderElector *elector = g_new(LeaderElector, 1);
    *elector = (LeaderElector){.client = client,
                               .event_recorder = event_recorder,
                               .handler = *handler,
                               .namespace = g_strdup(namespace),
                               .election.identity = g_strdup_printf("%s_%s", host, uuid),
                               .timer.data = elector};
    log_message(LOG_INFO, "Waiting for the Lease", "namespace", namespace, "name", LEASE_NAME, "identity",
                elector->election.identity);
    kube_client_set_write_guard(client, is_write_allowed, elector);
    uv_timer_init(loop, &elector->timer);
    schedule_timer(elector, get_boot_time());
    return elector;
}

bool leader_elector_can_access_lease(const LeaderElector *elector)
{
    return elector->can_access_lease;
}

static void handle_release_response(void *data, const KubeResponse *response)
{
    if (kube_response_is_success(response))
        log_message(LOG_INFO, "Released the Lease");
    else
        log_message(LOG_WARN, "Cannot release the Lease", "error", response->message);
}

static void stop_loop(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* Returns true if all writes completed before `deadline`. */
static bool wait_for_writes(LeaderElector *elector, Time deadline)
{
    while (kube_client_get_pending_write_count(elector->client) > 0) {
        if (get_boot_time() >= deadline)
            return false;
        uv_timer_start(&elector->timer, stop_loop, RELEASE_POLL_INTERVAL_MS, 0);
        uv_run(elector->timer.loop, UV_RUN_DEFAULT);
    }
    return true;
}

void leader_elector_stop(LeaderElector *elector)
{
    bool already_stopped = elector->role == ROLE_STOPPED;
    elector->role = ROLE_STOPPED;
    uv_timer_stop(&elector->timer);
    if (already_stopped || !(elector->write_sent_at || election_is_holder(&elector->election)))
        return;
    Time deadline = get_boot_time() + RELEASE_TIMEOUT;
    if (!wait_for_writes(elector, deadline)) {
        log_message(LOG_WARN, "Not releasing the Lease, because writes are still in flight; it will expire");
    } else if (election_is_holder(&elector->election)) {
        json_auto_t *released = lease_release(elector->election.lease, g_get_real_time());
        send_request(elector, KUBE_PUT, released, handle_release_response);
        wait_for_writes(elector, deadline);
    }
}

static void handle_close(uv_handle_t *handle)
{
    LeaderElector *elector = handle->data;
    election_clear(&elector->election);
    g_free(elector->namespace);
    g_free(elector);
}

void leader_elector_destroy(LeaderElector *elector)
{
    uv_close((uv_handle_t *)&elector->timer, handle_close);
}
