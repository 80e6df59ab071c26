/* Summarizes a pod's status and the statuses of its containers. Private to kube/codec/. */
#pragma once

#include "kube/codec/protobuf_message.h"
#include "model/pod.h"

/* `message` must have metadata and a status, and the metadata and spec fields of `pod` must be set. */
void pod_status_decode(Pod *pod, const Api__Pod *message);
