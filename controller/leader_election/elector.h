/* Runs leader election on the same Lease as upstream, and blocks the client's writes unless this process is the
 * leader. */
#pragma once

#include "controller/runtime/event_recorder.h"

typedef struct LeaderElector LeaderElector;

/* Each callback runs at most once. */
typedef struct {
    void (*on_started_leading)(void *data);
    void (*on_stopped_leading)(void *data);
    void *data;
} LeaderHandler;

LeaderElector *leader_elector_create(uv_loop_t *loop, KubeClient *client, EventRecorder *event_recorder,
                                     const char *namespace, const LeaderHandler *handler);

/* Returns true if the last Lease request received an expected response, so that this process could take over. */
bool leader_elector_can_access_lease(const LeaderElector *elector);

/* Blocks all further writes. If this process holds the Lease, runs the loop for up to 3 s to wait for the writes in
 * flight and then release the Lease. Must not be called from a loop callback. */
void leader_elector_stop(LeaderElector *elector);

/* Call it after leader_elector_stop, and after destroying the client. */
void leader_elector_destroy(LeaderElector *elector);
