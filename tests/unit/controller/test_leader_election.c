#include "controller/leader_election/state.h"

#include "tests/unit/support.h"

#include <criterion/criterion.h>

/* One read of the Lease. A NULL `holder` means that the Lease does not exist. `renew_second` sets its renewTime. */
typedef struct {
    int time_seconds;
    const char *holder;
    int renew_second;
} Observation;

static void apply_observation(ElectionState *election, Observation observation)
{
    json_auto_t *lease = NULL;
    if (observation.holder)
        lease = test_parse_json(
            "{'spec':{'holderIdentity':'%s','leaseDurationSeconds':15,'renewTime':'2001-01-01T00:00:0%dZ'}}",
            observation.holder, observation.renew_second);
    election_observe_lease(election, lease, observation.time_seconds * SECOND);
}

Test(leader_election, standby_waits_for_the_lease_duration_on_its_local_clock)
{
    static const struct {
        const char *name;
        Observation observations[4];
        int acquirable_seconds; /* 0 means immediately */
    } cases[] = {
        {"no Lease", {{100, NULL}}, 0},
        {"released", {{100, "other"}, {102, ""}}, 0},
        {"already held by this candidate", {{100, "self"}}, 0},
        {"held, with an old renewTime", {{100, "other"}}, 115},
        {"unchanged", {{100, "other"}, {110, "other"}}, 115},
        {"renewed", {{100, "other", 1}, {110, "other", 2}}, 125},
        {"acquired by a third candidate", {{100, "other"}, {114, "third"}}, 129},
        {"deleted while held", {{100, "other"}, {102, NULL}, {104, NULL}}, 117},
        {"deleted after release", {{100, ""}, {102, NULL}}, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ElectionState election = {.identity = g_strdup("self")};
        Time now = 0;
        for (const Observation *observation = cases[i].observations; observation->time_seconds; observation++) {
            apply_observation(&election, *observation);
            now = observation->time_seconds * SECOND;
        }
        Time acquirable_at = MAX(cases[i].acquirable_seconds * SECOND, now);
        cr_expect(election_can_acquire(&election, acquirable_at), "%s", cases[i].name);
        cr_expect(acquirable_at == now || !election_can_acquire(&election, acquirable_at - 1), "%s", cases[i].name);
        cr_expect(acquirable_at == now || election_get_retry_delay(&election, acquirable_at - 1) == 1, "%s",
                  cases[i].name);
        cr_expect_not(election_is_leader(&election, now), "%s", cases[i].name);
        election_clear(&election);
    }
}

Test(leader_election, leader_stops_at_the_renew_deadline_or_when_the_holder_changes)
{
    static const struct {
        const char *name;
        Observation observation;
        Time now;
        bool expected_is_leader;
    } cases[] = {
        {"just before the renew deadline", {104, "self"}, 110 * SECOND - 1, true},
        {"a read does not extend the renew deadline", {109, "self"}, 110 * SECOND, false},
        {"held by another candidate", {102, "other"}, 102 * SECOND, false},
        {"deleted", {102, NULL}, 102 * SECOND, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ElectionState election = {.identity = g_strdup("self")};
        json_auto_t *own_lease = test_parse_json("{'spec':{'holderIdentity':'self'}}");
        election_record_renewal(&election, own_lease, 100 * SECOND);
        apply_observation(&election, cases[i].observation);
        cr_expect_eq(election_is_leader(&election, cases[i].now), cases[i].expected_is_leader, "%s", cases[i].name);
        election_clear(&election);
    }
}

Test(leader_election, lease_updates_match_client_go)
{
#define NOW "'1970-01-01T00:01:40.000120Z'"
#define HELD_BY(holder) "{'holderIdentity':'" holder "','acquireTime':'earlier','leaseTransitions':3}"
    static const struct {
        const char *name, *before, *holder, *acquire_time;
        int duration_seconds, transition_count;
    } cases[] = {
        {"first acquisition", "null", "self", NOW, 15, 0},
        {"renewal", HELD_BY("self"), "self", "'earlier'", 15, 3},
        {"takeover", HELD_BY("other"), "self", NOW, 15, 4},
        {"release", HELD_BY("self"), "", NOW, 1, 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *before = test_parse_json("{'metadata':{'resourceVersion':'7'},'spec':%s}", cases[i].before);
        Time now = 100 * SECOND + 120;
        json_auto_t *after =
            *cases[i].holder ? lease_acquire(before, "self", ELECTION_LEASE_DURATION, now) : lease_release(before, now);
        json_auto_t *expected = test_parse_json(
            "{'metadata':{'resourceVersion':'7'},'spec':{'holderIdentity':'%s','acquireTime':%s,"
            "'renewTime':" NOW ",'leaseDurationSeconds':%d,'leaseTransitions':%d}}",
            cases[i].holder, cases[i].acquire_time, cases[i].duration_seconds, cases[i].transition_count);
        cr_expect(json_equal(after, expected), "%s", cases[i].name);
    }
}
