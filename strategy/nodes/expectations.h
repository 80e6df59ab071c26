/* The watch can show a write before or after its response arrives. From the time that a write is sent until the watch
 * shows it, the node counts it as done, so that no budget is spent twice. */
#pragma once

#include "strategy/nodes/node_state.h"

void expectations_begin_write(NodeState *state, ExpectationType type, const char *pod_name, unsigned request_id);

/* For a write with an unknown result. The node may repeat it, but no other node may use its share of the budget. */
void expectations_mark_unconfirmed(NodeState *state, Time now);

/* Call when the server has accepted a deletion, or has not found its pod. */
void expectations_acknowledge_deletion(NodeState *state, Time now);

/* Returns true if the node has requested a pod with the name of `pod`. */
bool expectations_include_creation(const NodeState *state, const Pod *pod);

/* Call for each watch event of a pod on the node. */
void expectations_observe_pod(NodeState *state, const Pod *pod, bool removed);

/* Ends the expectations that no watch event will end. `pods_version` is the pod watch's resourceVersion. */
void expectations_expire(NodeState *state, Time now, uint64_t pods_version);

void expectation_clear(Expectation *expectation);

/* Accepts a NULL `pod`. */
static inline bool expectation_deletes_pod(const Expectation *expectation, const Pod *pod)
{
    return pod && expectation->type == EXPECT_DELETION && g_str_equal(expectation->pod_name, pod->name);
}
