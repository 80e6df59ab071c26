/* Records Kubernetes Events. Delivery is best effort and rate-limited, with at most one request in flight. */
#pragma once

#include "kube/client/client.h"

/* Values of source.component. They match upstream's, because existing Event filters select on them. */
#define EVENT_SOURCE_EDS "ExtendedDaemonSet"
#define EVENT_SOURCE_POD_TEMPLATE "PodTemplate"
#define EVENT_SOURCE_LEADER_ELECTION "eds-controller"

typedef struct EventRecorder EventRecorder;

typedef struct {
    const char *source, *reason, *message;
    bool is_warning;
} EventDetails;

EventRecorder *event_recorder_create(KubeClient *client);

/* Stops sending requests. Call it before destroying the client. */
void event_recorder_stop(EventRecorder *recorder);

/* Call it after destroying the client. */
void event_recorder_destroy(EventRecorder *recorder);

/* `object` is the Event's involvedObject, and must have apiVersion, kind and metadata. The arguments are copied. */
void event_recorder_record(EventRecorder *recorder, const json_t *object, const EventDetails *details);
