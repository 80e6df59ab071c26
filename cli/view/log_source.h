/* Selects the container, and the run of it, whose log explains the state of a pod. Performs no I/O. */
#pragma once

#include "model/pod.h"

#include <jansson.h>

/* Returns the container that explains why `pod` is not Ready, or that restarted after `recent_since`. Returns NULL if
 * there is none. */
const char *log_source_get_failing_container(const Pod *pod, Time recent_since);

/* Returns true if the previous run of `container` explains its failure: the container waits for a restart, or it
 * restarted after `recent_since`. If it has terminated, the kubelet still serves that run as the current one.
 * `pod_object` may be NULL. */
bool log_source_needs_previous_run(const json_t *pod_object, const char *container, Time recent_since);
