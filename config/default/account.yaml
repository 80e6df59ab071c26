apiVersion: v1
kind: Namespace
metadata:
  name: eds-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: eds-controller
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eds-controller-fleet
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: eds-controller-fleet}
subjects:
  - {kind: ServiceAccount, name: eds-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: eds-controller-workloads
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: eds-controller-workloads}
subjects:
  - {kind: ServiceAccount, name: eds-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: eds-controller-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: eds-controller-election}
subjects:
  - {kind: ServiceAccount, name: eds-controller}
---
# GKE admits a pod of a critical priority class only in a namespace that has a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: eds-controller
spec:
  hard: {pods: 1G} # effectively unlimited
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
