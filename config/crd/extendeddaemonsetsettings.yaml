apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: extendeddaemonsetsettings.datadoghq.com
spec:
  group: datadoghq.com
  scope: Namespaced
  names:
    kind: ExtendedDaemonsetSetting
    listKind: ExtendedDaemonsetSettingList
    plural: extendeddaemonsetsettings
    singular: extendeddaemonsetsetting
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: status, type: string, jsonPath: .status.status}
    - {name: node selector, type: string, jsonPath: .spec.nodeSelector}
    - {name: error, type: string, jsonPath: .status.error}
    - {name: age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          Overrides the resources of an ExtendedDaemonSet's containers on selected nodes. A change is rolled out without
          a canary.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The ExtendedDaemonSet, the nodes, and the resource overrides.
            type: object
            required: [reference, nodeSelector]
            properties:
              reference:
                description: An ExtendedDaemonSet in this namespace. It need not exist yet.
                type: object
                required: [kind, name]
                properties:
                  apiVersion: {description: Ignored., type: string}
                  kind: {description: ExtendedDaemonSet. The value is ignored., type: string}
                  name: {description: The name of the ExtendedDaemonSet., type: string}
              nodeSelector:
                description: >-
                  Selects nodes by label. If a node also matches a newer setting for the same ExtendedDaemonSet, this
                  setting has the status error and applies to no node.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    description: Labels that must all exist with these values.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Requirements that must all match.
                    type: array
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {description: A label key., type: string}
                        operator: {description: "In, NotIn, Exists or DoesNotExist.", type: string}
                        values:
                          description: The values that the label is compared with, for In and NotIn.
                          type: array
                          items: {type: string}
              containers:
                description: The containers to override. Init containers are not supported.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, resources]
                  properties:
                    name: {description: The container's name in the template., type: string}
                    resources:
                      description: Replaces all of the container's resources; nothing is merged.
                      type: object
                      properties:
                        limits:
                          description: The maximum quantity of each resource that the container may use.
                          <<: &quantities
                            type: object
                            additionalProperties:
                              x-kubernetes-int-or-string: true
                              pattern: ^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                        requests:
                          description: The quantity of each resource that is reserved for the container.
                          <<: *quantities
                        claims:
                          description: The pod's resourceClaims that the container uses.
                          type: array
                          items:
                            type: object
                            required: [name]
                            properties:
                              name: {description: The name of one of the pod's resourceClaims., type: string}
                              request:
                                description: The name of one request in the claim. If absent, all requests are used.
                                type: string
          status:
            description: Whether the setting applies.
            type: object
            required: [status]
            properties:
              status: {description: valid or error., type: string}
              error: {description: The reason that the setting does not apply., type: string}
