# All of the controller's permissions. config/default and the Helm chart both bind these roles.
#
# Bound cluster-wide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eds-controller-fleet
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  # For the namespaceSelector of a pod affinity term.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
---
# Bound in the watched namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eds-controller-workloads
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch, create, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # For migration from a DaemonSet.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch]
  - apiGroups: [datadoghq.com]
    resources: [extendeddaemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [datadoghq.com]
    resources: [extendeddaemonsetreplicasets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [datadoghq.com]
    resources: [extendeddaemonsetsettings]
    verbs: [list, watch]
  - apiGroups: [datadoghq.com]
    resources: [extendeddaemonsets/status, extendeddaemonsetreplicasets/status, extendeddaemonsetsettings/status]
    verbs: [patch]
  # For clusters that enforce permissions for blockOwnerDeletion in owner references.
  - apiGroups: [datadoghq.com]
    resources: [extendeddaemonsets/finalizers, extendeddaemonsetreplicasets/finalizers]
    verbs: [update]
---
# Bound in the controller's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: eds-controller-election
rules:
  # RBAC cannot restrict `create` with resourceNames.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [extendeddaemonset-lock]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
