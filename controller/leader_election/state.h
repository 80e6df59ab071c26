/* One candidate's leader election state, computed from its observations of the Lease. Every Time is on the local
 * monotonic clock, and is never compared with the timestamps in the Lease. */
#pragma once

#include "kube/client/lease.h"

/* Without a renewal, the leader stops after the renew deadline, and other candidates wait for the lease duration. The
 * difference lets the leader's in-flight writes complete. */
#define ELECTION_LEASE_DURATION (15 * SECOND)
#define ELECTION_RENEW_DEADLINE (10 * SECOND)
#define ELECTION_RETRY_PERIOD (2 * SECOND)

typedef struct {
    char *identity;
    json_t *lease;               /* as last observed; NULL if it did not exist */
    Time other_lease_expires_at; /* another candidate may be the leader until this time */
    Time renew_deadline;         /* this candidate is the leader until this time */
} ElectionState;

/* Records the result of a read. `lease` is NULL if the Lease does not exist. */
void election_observe_lease(ElectionState *election, json_t *lease, Time now);

/* Records a successful acquisition or renewal whose request was sent at `sent_at`. */
void election_record_renewal(ElectionState *election, json_t *lease, Time sent_at);

bool election_can_acquire(const ElectionState *election, Time now);
bool election_is_leader(const ElectionState *election, Time now);

/* Returns true if the last observed holderIdentity equals `election->identity`. */
bool election_is_holder(const ElectionState *election);

/* Returns the delay before the next read or renewal. */
Duration election_get_retry_delay(const ElectionState *election, Time now);

void election_clear(ElectionState *election);
