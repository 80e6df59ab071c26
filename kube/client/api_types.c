#include "kube/client/api_types.h"

#define CORE_PREFIX "/api/v1"
#define EDS_PREFIX "/apis/datadoghq.com/v1alpha1"

const KubeResource KUBE_NODES = {CORE_PREFIX, "nodes"};
const KubeResource KUBE_PODS = {CORE_PREFIX, "pods"};
const KubeResource KUBE_NAMESPACES = {CORE_PREFIX, "namespaces"};
const KubeResource KUBE_EVENTS = {CORE_PREFIX, "events"};
const KubeResource KUBE_POD_TEMPLATES = {CORE_PREFIX, "podtemplates"};
const KubeResource KUBE_DAEMONSETS = {"/apis/apps/v1", "daemonsets"};
const KubeResource KUBE_LEASES = {"/apis/coordination.k8s.io/v1", "leases"};
const KubeResource KUBE_EDS = {EDS_PREFIX, "extendeddaemonsets"};
const KubeResource KUBE_ERS = {EDS_PREFIX, "extendeddaemonsetreplicasets"};
const KubeResource KUBE_SETTINGS = {EDS_PREFIX, "extendeddaemonsetsettings"};

const char *kube_verb_get_method(KubeVerb verb)
{
    static const char *const methods[] = {[KUBE_GET] = "GET",
                                          [KUBE_POST] = "POST",
                                          [KUBE_PUT] = "PUT",
                                          [KUBE_MERGE_PATCH] = "PATCH",
                                          [KUBE_DELETE] = "DELETE"};
    return methods[verb];
}
