/* The cached fields of a Pod. Records are reference-counted, and immutable once shared. An absent or empty string is
 * NULL. "Containers" means regular and init containers, including sidecars, unless a comment says otherwise. Ephemeral
 * containers are ignored. "Restarts" excludes those that an in-place resize or a graceful node shutdown explains. */
#pragma once

#include "model/labels.h"
#include "model/time.h"

#define POD_MAX_MESSAGE_LENGTH 256 /* of Pod.status_message, in bytes */

typedef enum { POD_PENDING, POD_RUNNING, POD_SUCCEEDED, POD_FAILED, POD_UNKNOWN } PodPhase;

typedef struct {
    Atom namespace;
    char *name, *uid;
    uint64_t resource_version;
    Atom node;      /* spec.nodeName, or else the node name that its node affinity requires */
    Atom owner_uid; /* from the controller owner reference */
    Labels labels;
    Atom eds_name; /* the value of LABEL_EDS_NAME */
    Atom template_hash, extra_hash, node_hash, setting_hash;
    Atom container_names; /* names of the regular containers, as "/a/b/" */
    Labels resources;     /* regular containers only: "<container>/{limits,requests}/<resource>" -> quantity */

    Time created_at, started_at;
    Time deletion_deadline; /* deletionTimestamp; non-zero if the pod is terminating */
    Duration deletion_grace_period;
    Time ready_changed_at; /* lastTransitionTime of the Ready condition */
    PodPhase phase;
    Atom reason; /* status.reason */
    bool bound, ready, unschedulable;
    bool has_canary_label;  /* LABEL_CANARY is set */
    bool has_drain_label;   /* LABEL_DRAIN is set, to any value */
    bool ended_by_shutdown; /* it is finished because of a graceful node shutdown */

    int restart_count;         /* the maximum restartCount of any container */
    Atom restart_reason;       /* that container's lastState.terminated.reason */
    int exit_code;             /* that container's lastState.terminated.exitCode */
    Time last_restart_at;      /* the latest lastState.terminated.finishedAt of a container that has restarted */
    int regular_restart_count; /* summed over the regular containers */
    Atom waiting_reason;       /* a container's state.waiting.reason; a start failure takes precedence */
    bool is_initializing;      /* no container has started yet, and one waits in ContainerCreating or PodInitializing */
    Duration last_run_duration; /* of the container run that ended at `last_restart_at` */
    Atom failing_container;     /* the container that best explains why the pod is not Ready, or has restarted */
    Atom status_message;        /* while it is not Ready: the scheduler's or the kubelet's explanation */
    bool cannot_start;          /* waiting_reason is a start failure: ImagePullBackOff, CreateContainerError, … */
} Pod;

Pod *pod_new(void);
const Pod *pod_ref(const Pod *pod);
void pod_unref(const Pod *pod); /* accepts NULL */

static inline bool pod_is_terminating(const Pod *pod)
{
    return pod->deletion_deadline != 0;
}

static inline bool pod_is_finished(const Pod *pod)
{
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pod, pod_unref)
