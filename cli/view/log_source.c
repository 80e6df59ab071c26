#include "cli/view/log_source.h"

#include "cli/view/object_fields.h"

const char *log_source_get_failing_container(const Pod *pod, Time recent_since)
{
    bool has_failed = !pod->ready && !pod_is_terminating(pod) && !pod->is_initializing;
    return has_failed || pod->last_restart_at > recent_since ? pod->failing_container : NULL;
}

static const json_t *find_container_status(const json_t *pod_object, const char *container)
{
    for (const char *const *key = NAMES("initContainerStatuses", "containerStatuses"); *key; key++) {
        size_t i;
        json_t *status;
        json_array_foreach (status_get_field(pod_object, *key), i, status)
            if (g_strcmp0(field_get_string(status, "name"), container) == 0)
                return status;
    }
    return NULL;
}

bool log_source_needs_previous_run(const json_t *pod_object, const char *container, Time recent_since)
{
    const json_t *status = find_container_status(pod_object, container);
    const json_t *state = field_get(status, "state");
    const json_t *last_termination = field_get(field_get(status, "lastState"), "terminated");
    if (!last_termination || field_get(state, "terminated"))
        return false;
    return field_get(state, "waiting") || time_parse(field_get_string(last_termination, "finishedAt")) > recent_since;
}
