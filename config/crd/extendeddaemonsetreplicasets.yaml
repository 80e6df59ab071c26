# Only the controller writes this spec. It copies fields that are already validated, so the schema preserves them as is.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: extendeddaemonsetreplicasets.datadoghq.com
spec:
  group: datadoghq.com
  scope: Namespaced
  names:
    kind: ExtendedDaemonSetReplicaSet
    listKind: ExtendedDaemonSetReplicaSetList
    plural: extendeddaemonsetreplicasets
    singular: extendeddaemonsetreplicaset
    shortNames: [ers]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: status, type: string, jsonPath: .status.status}
    - {name: desired, type: integer, jsonPath: .status.desired}
    - {name: current, type: integer, jsonPath: .status.current}
    - {name: ready, type: integer, jsonPath: .status.ready}
    - {name: available, type: integer, jsonPath: .status.available}
    - {name: ignored unresponsive nodes, type: integer, jsonPath: .status.ignoredUnresponsiveNodes}
    - {name: node selector, type: string, jsonPath: .spec.selector}
    - {name: age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: One revision of an ExtendedDaemonSet, and the owner of that revision's pods.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The ExtendedDaemonSet's fields at the time that this revision was created.
            type: object
            required: [template]
            properties:
              template:
                description: The pod template; see `kubectl explain eds.spec.template`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              selector:
                description: Selects nodes by label; see `kubectl explain eds.spec.selector`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nodeProfile:
                description: Requirements for the nodes; see `kubectl explain eds.spec.nodeProfile`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              templateGeneration: {description: The hash of the template., type: string}
          status:
            description: The revision's role, pod counts and conditions.
            type: object
            required: [status, desired, current, ready, available, ignoredUnresponsiveNodes]
            properties:
              status: {description: "The role: active, canary, canary-failed or unknown.", type: string}
              desired:
                description: The number of nodes that should have a pod of this revision.
                type: integer
                format: int32
              current:
                description: The number of nodes with an up-to-date pod of this revision.
                type: integer
                format: int32
              ready: {description: The number of nodes whose up-to-date pod is Ready., type: integer, format: int32}
              available:
                description: The number of nodes whose up-to-date pod has been Ready for minReadySeconds.
                type: integer
                format: int32
              ignoredUnresponsiveNodes:
                description: >-
                  The number of nodes that the rollout skips because they are unresponsive or have a stuck pod.
                type: integer
                format: int32
              conditions:
                description: The revision's conditions. Setting Canary-Failed to True fails the revision.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {description: The condition type., type: string}
                    status: {description: True or False., type: string}
                    reason: {description: The machine-readable cause., type: string}
                    message: {description: The human-readable cause., type: string}
                    lastTransitionTime: {description: When status last changed., type: string, format: date-time}
                    lastUpdateTime: {description: When the condition was last written., type: string, format: date-time}
