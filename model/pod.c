#include "model/pod.h"

Pod *pod_new(void)
{
    return g_rc_box_new0(Pod);
}

const Pod *pod_ref(const Pod *pod)
{
    return g_rc_box_acquire((Pod *)pod);
}

static void pod_clear(void *data)
{
    Pod *pod = data;
    const Atom atoms[] = {pod->namespace,         pod->node,           pod->owner_uid,
                          pod->eds_name,          pod->template_hash,  pod->extra_hash,
                          pod->node_hash,         pod->setting_hash,   pod->reason,
                          pod->restart_reason,    pod->waiting_reason, pod->container_names,
                          pod->failing_container, pod->status_message};
    for (size_t i = 0; i < G_N_ELEMENTS(atoms); i++)
        atom_unref(atoms[i]);
    g_free(pod->name);
    g_free(pod->uid);
    labels_clear(&pod->labels);
    labels_clear(&pod->resources);
}

void pod_unref(const Pod *pod)
{
    if (pod)
        g_rc_box_release_full((Pod *)pod, pod_clear);
}
