#include "strategy/object_status.h"

RevisionStatus revision_status_copy(const RevisionStatus *status)
{
    RevisionStatus copy = {atom_ref(status->role), status->counters};
    for (int i = 0; i < ERS_CONDITION_COUNT; i++)
        copy.conditions[i] = condition_copy(&status->conditions[i]);
    return copy;
}

static bool counters_equal(const StatusCounters *a, const StatusCounters *b)
{
    return a->exist == b->exist && a->desired == b->desired && a->current == b->current && a->ready == b->ready &&
           a->available == b->available && a->ignored_nodes == b->ignored_nodes;
}

bool revision_status_equal(const RevisionStatus *a, const RevisionStatus *b)
{
    for (int i = 0; i < ERS_CONDITION_COUNT; i++)
        if (!condition_equal(&a->conditions[i], &b->conditions[i]))
            return false;
    return a->role == b->role && counters_equal(&a->counters, &b->counters);
}

void revision_status_clear(RevisionStatus *status)
{
    atom_assign(&status->role, NULL);
    for (int i = 0; i < ERS_CONDITION_COUNT; i++)
        condition_clear(&status->conditions[i]);
}

RolloutStatus rollout_status_copy(const RolloutStatus *status)
{
    RolloutStatus copy = *status;
    atom_ref(copy.state);
    atom_ref(copy.pause_reason);
    atom_ref(copy.error_reason);
    for (int i = 0; i < EDS_CONDITION_COUNT; i++)
        copy.conditions[i] = condition_copy(&status->conditions[i]);
    return copy;
}

void rollout_status_clear(RolloutStatus *status)
{
    atom_assign(&status->state, NULL);
    atom_assign(&status->pause_reason, NULL);
    atom_assign(&status->error_reason, NULL);
    for (int i = 0; i < EDS_CONDITION_COUNT; i++)
        condition_clear(&status->conditions[i]);
}
