/* A fake KubeClient stores the last request, and each test completes the requests one at a time. */
#include "controller/runtime/event_recorder.h"

#include "controller/log.h"
#include "model/object_meta.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>

const KubeResource KUBE_EVENTS = {"/api/v1", "events"};

struct KubeClient {
    int request_count;
    KubeVerb verb;
    json_t *body;
    KubeResponseCallback *on_complete; /* of the request in flight */
};

static KubeClient fake_client;
static EventRecorder *recorder;

void kube_client_send(KubeClient *client, const KubeRequest *request, KubeResponseCallback *on_complete, void *data)
{
    cr_assert_null(client->on_complete, "two Events are in flight");
    json_decref(client->body);
    *client = (KubeClient){client->request_count + 1, request->verb, json_deep_copy(request->body), on_complete};
}

static void complete_request(int code)
{
    KubeResponseCallback *on_complete = fake_client.on_complete;
    fake_client.on_complete = NULL;
    on_complete(recorder, &(KubeResponse){.code = code, .reason = "", .message = ""});
}

static void complete_all_requests(void)
{
    while (fake_client.on_complete)
        complete_request(200);
}

static void record_details(int uid, const EventDetails *details)
{
    json_auto_t *eds =
        test_parse_json("{'kind':'ExtendedDaemonSet','metadata':{'namespace':'ns','name':'a','uid':'%d'}}", uid);
    event_recorder_record(recorder, eds, details);
}

static void record_event(int uid, const char *reason, const char *message)
{
    record_details(uid, &(EventDetails){EVENT_SOURCE_EDS, reason, message});
}

static void set_up(void)
{
    log_configure(LOG_FATAL, LOG_JSON);
    recorder = event_recorder_create(&fake_client);
}

static void tear_down(void)
{
    event_recorder_destroy(recorder);
    json_decref(fake_client.body);
}

TestSuite(event_recorder, .init = set_up, .fini = tear_down);

Test(event_recorder, repeats_are_aggregated_and_an_expired_event_is_recreated)
{
    record_event(1, "Paused", "message");
    g_autofree char *name = g_strdup(object_get_name(fake_client.body));
    record_event(1, "Paused", "message");
    record_event(1, "Paused", "message");
    complete_request(201);
    cr_expect_eq(fake_client.verb, KUBE_MERGE_PATCH);
    cr_expect_eq(json_integer_value(field_get(fake_client.body, "count")), 3);
    cr_expect_str_eq(object_get_name(fake_client.body), name);
    complete_request(404);
    cr_expect_eq(fake_client.verb, KUBE_POST);
    complete_request(404);
    cr_expect_eq(fake_client.request_count, 3);
}

Test(event_recorder, rate_limit_applies_per_object)
{
    for (int i = 0; i < 500; i++) {
        record_event(1, "Repeated", "");
        complete_all_requests();
    }
    cr_expect(fake_client.request_count >= 100 && fake_client.request_count < 110, "%d requests",
              fake_client.request_count);
    record_event(2, "Created", "");
    cr_expect_str_eq(field_get_string(fake_client.body, "reason"), "Created");
}

Test(event_recorder, full_cache_drops_the_oldest_events)
{
    for (int uid = 1; uid <= 1000; uid++)
        record_event(uid, "Created", "");
    complete_all_requests();
    cr_expect_eq(fake_client.request_count, 256);
    cr_expect_str_eq(field_get_string(field_get(fake_client.body, "involvedObject"), "uid"), "1000");
}

Test(event_recorder, no_request_is_sent_after_stop)
{
    record_event(1, "First", "");
    record_event(1, "Second", "");
    event_recorder_stop(recorder);
    complete_all_requests();
    cr_expect_eq(fake_client.request_count, 1);
}

Test(event_recorder, long_message_is_truncated_at_a_character_boundary)
{
    g_autoptr(GString) message = g_string_new(NULL);
    while (message->len < 2000)
        g_string_append(message, "€");
    record_event(1, "Long", message->str);
    cr_expect_str_eq(field_get_string(fake_client.body, "message"), g_string_truncate(message, 1023)->str);
}

Test(event_recorder, source_matches_upstream_and_is_independent_of_the_reason)
{
    static const struct {
        const char *source, *reason, *expected;
    } cases[] = {
        {EVENT_SOURCE_EDS, "Create ExtendedDaemonSetReplicaSet", "ExtendedDaemonSet"},
        {EVENT_SOURCE_POD_TEMPLATE, "Create PodTemplate", "PodTemplate"},
        {EVENT_SOURCE_POD_TEMPLATE, "Update PodTemplate", "PodTemplate"},
        {EVENT_SOURCE_LEADER_ELECTION, "LeaderElection", "eds-controller"},
        {EVENT_SOURCE_EDS, "Invalid PodTemplate", "ExtendedDaemonSet"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        record_details(1, &(EventDetails){cases[i].source, cases[i].reason, "ns/a"});
        complete_all_requests();
        cr_expect_str_eq(field_get_string(field_get(fake_client.body, "source"), "component"), cases[i].expected, "%s",
                         cases[i].reason);
    }
}
