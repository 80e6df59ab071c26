#include "controller/leader_election/state.h"

#include "model/json_fields.h"

static void store_lease(ElectionState *election, json_t *lease)
{
    json_incref(lease);
    json_decref(election->lease);
    election->lease = lease;
}

void election_observe_lease(ElectionState *election, json_t *lease, Time now)
{
    bool changed = !json_equal(field_get(lease, "spec"), field_get(election->lease, "spec"));
    const char *holder = lease_get_holder(lease ? lease : election->lease);
    if (!*holder || g_str_equal(holder, election->identity)) {
        /* A missing Lease does not prove that the previous holder has stopped. */
        election->other_lease_expires_at = lease ? 0 : election->other_lease_expires_at;
    } else if (changed) {
        /* Deleting the Lease does not stop its holder, so a deletion restarts the wait too. */
        election->other_lease_expires_at = now + lease_get_duration(lease ? lease : election->lease);
        election->renew_deadline = 0;
    }
    store_lease(election, lease);
}

void election_record_renewal(ElectionState *election, json_t *lease, Time sent_at)
{
    store_lease(election, lease);
    election->renew_deadline = sent_at + ELECTION_RENEW_DEADLINE;
}

bool election_can_acquire(const ElectionState *election, Time now)
{
    return now >= election->other_lease_expires_at;
}

bool election_is_leader(const ElectionState *election, Time now)
{
    return now < election->renew_deadline;
}

bool election_is_holder(const ElectionState *election)
{
    return g_str_equal(lease_get_holder(election->lease), election->identity);
}

Duration election_get_retry_delay(const ElectionState *election, Time now)
{
    return election_can_acquire(election, now) ? ELECTION_RETRY_PERIOD
                                               : MIN(ELECTION_RETRY_PERIOD, election->other_lease_expires_at - now);
}

void election_clear(ElectionState *election)
{
    g_free(election->identity);
    json_decref(election->lease);
}
