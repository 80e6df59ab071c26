#include "strategy/nodes/expectations.h"

/* The API server abandons a request after one minute, and the watch gets one more minute to show its effect. */
#define UNCONFIRMED_WRITE_TIMEOUT (2 * MINUTE)
#define DELETION_TIMEOUT (30 * SECOND) /* from the response to the watch event */

void expectations_begin_write(NodeState *state, ExpectationType type, const char *pod_name, unsigned request_id)
{
    state->expected_write = (Expectation){type, g_strdup(pod_name)};
    state->request.request_id = request_id;
}

void expectation_clear(Expectation *expectation)
{
    g_free(expectation->pod_name);
    *expectation = (Expectation){0};
}

void expectations_mark_unconfirmed(NodeState *state, Time now)
{
    if (state->expected_write.type == EXPECT_PATCH)
        return;
    expectation_clear(&state->unconfirmed_write);
    state->unconfirmed_write = state->expected_write;
    state->unconfirmed_write.expires_at = now + UNCONFIRMED_WRITE_TIMEOUT;
    state->expected_write = (Expectation){0};
}

void expectations_acknowledge_deletion(NodeState *state, Time now)
{
    state->expected_write.expires_at = now + DELETION_TIMEOUT;
}

static bool creates_pod(const Expectation *expectation, const Pod *pod)
{
    return expectation->type == EXPECT_CREATION && g_str_equal(expectation->pod_name, pod->name);
}

bool expectations_include_creation(const NodeState *state, const Pod *pod)
{
    return creates_pod(&state->expected_write, pod) || creates_pod(&state->unconfirmed_write, pod);
}

static void fulfill_expectation(NodeState *state, Expectation *expectation)
{
    expectation_clear(expectation);
    if (expectation == &state->expected_write)
        pending_request_reset(&state->request);
    else
        pending_request_clear_failure(&state->request);
    state->pod_name_taken = state->adoption_rejected = false;
}

static bool is_fulfilled_by(const Expectation *expectation, const Pod *pod, bool removed)
{
    return expectation->type != EXPECT_NOTHING && g_str_equal(expectation->pod_name, pod->name) &&
           (removed || expectation->type == EXPECT_CREATION || pod_is_terminating(pod));
}

void expectations_observe_pod(NodeState *state, const Pod *pod, bool removed)
{
    if (is_fulfilled_by(&state->expected_write, pod, removed))
        fulfill_expectation(state, &state->expected_write);
    if (is_fulfilled_by(&state->unconfirmed_write, pod, removed))
        fulfill_expectation(state, &state->unconfirmed_write);
}

void expectations_expire(NodeState *state, Time now, uint64_t pods_version)
{
    /* A patch has no distinctive event, and a relist does not show a pod that was created and deleted meanwhile. */
    if (state->expected_write.resource_version && pods_version >= state->expected_write.resource_version)
        fulfill_expectation(state, &state->expected_write);
    if (state->expected_write.expires_at && now >= state->expected_write.expires_at) {
        /* The first timeout may be a slow watch. */
        bool is_repeated = state->request.backoff.failure_count > 0;
        expectations_mark_unconfirmed(state, now);
        pending_request_record_failure(
            &state->request, is_repeated ? "the pod still exists after its deletion was accepted" : NULL, now);
    }
    if (state->unconfirmed_write.type != EXPECT_NOTHING && now >= state->unconfirmed_write.expires_at)
        expectation_clear(&state->unconfirmed_write);
}
