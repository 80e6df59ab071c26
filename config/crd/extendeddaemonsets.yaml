# The spec schema has no defaults. The controller applies them in memory, so the stored spec equals the applied one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: extendeddaemonsets.datadoghq.com
spec:
  group: datadoghq.com
  scope: Namespaced
  names:
    kind: ExtendedDaemonSet
    listKind: ExtendedDaemonSetList
    plural: extendeddaemonsets
    singular: extendeddaemonset
    shortNames: [eds]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: desired, type: integer, jsonPath: .status.desired}
    - {name: current, type: integer, jsonPath: .status.current}
    - {name: ready, type: integer, jsonPath: .status.ready}
    - {name: up-to-date, type: integer, jsonPath: .status.upToDate}
    - {name: available, type: integer, jsonPath: .status.available}
    - {name: ignored unresponsive nodes, type: integer, jsonPath: .status.ignoredUnresponsiveNodes}
    # The API server prints the first of the two fields that exists.
    - {name: status, type: string, jsonPath: ".status['errorReason','state']"}
    - {name: reason, type: string, jsonPath: .status.reason}
    - {name: active rs, type: string, jsonPath: .status.activeReplicaSet}
    - {name: canary rs, type: string, jsonPath: .status.canary.replicaSet}
    - {name: age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          Runs one pod on each eligible node, and rolls out each change to canary nodes before the other nodes.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The pod template, the nodes that run it, and the rollout strategy.
            type: object
            required: [template, strategy]
            properties:
              selector:
                description: >-
                  Selects NODES by label. Unlike a DaemonSet's selector, it does not select pods. An edit takes effect
                  with the next template change, or immediately if the active revision has no pods.
                <<: &selector
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      description: Labels that must all exist with these values.
                      type: object
                      additionalProperties: &label-value
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    matchExpressions:
                      description: Requirements that must all match.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                        - &values-match-operator
                          rule: self.operator.contains('Exist') != (has(self.values) && size(self.values) > 0)
                          message: values must be empty when operator is Exists or DoesNotExist, and non-empty otherwise
                        properties:
                          key: &key
                            description: A label key.
                            <<: &label-key
                              type: string
                              maxLength: 317
                              pattern: ^([a-z0-9]+((-+|\.)[a-z0-9]+)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          operator:
                            description: >-
                              How the label is compared with values. NotIn also matches when the label is absent.
                            type: string
                            enum: [In, NotIn, Exists, DoesNotExist]
                          values: &values
                            description: >-
                              The values that the label is compared with. Must be empty for Exists and DoesNotExist.
                            <<: &label-values
                              type: array
                              items: *label-value
              nodeProfile:
                description: >-
                  Hardware and location requirements for the nodes that run the pod. It is part of the revision, so a
                  change starts a canary. gpus, cpu and memory only prevent pod creation; they never cause a deletion.
                <<: &profile
                  type: object
                  properties:
                    gpus:
                      description: >-
                        The minimum number of NVIDIA, AMD or Intel GPUs: installed ones in spec.nodeProfile, and
                        allocatable ones for a canary. 0 selects nodes without GPUs.
                      <<: &non-negative-integer {type: integer, format: int32, minimum: 0, maximum: 2147483647}
                    cpu:
                      description: The minimum allocatable CPU, such as 8 or 3500m.
                      <<: &quantity
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        pattern: ^\+?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$
                    memory:
                      description: The minimum allocatable memory, such as 32Gi.
                      <<: *quantity
                    architectures:
                      description: Accepted values of the label kubernetes.io/arch.
                      <<: *label-values
                    regions:
                      description: Accepted values of the label topology.kubernetes.io/region.
                      <<: *label-values
                    zones:
                      description: Accepted values of the label topology.kubernetes.io/zone.
                      <<: *label-values
                    instanceTypes:
                      description: Accepted values of the label node.kubernetes.io/instance-type.
                      <<: *label-values
                    spot:
                      description: >-
                        true selects only spot nodes, and false excludes them. Spot nodes are identified by the labels
                        of Karpenter, EKS, GKE and AKS.
                      type: boolean
              template:
                description: The pod template. A change starts a rollout.
                type: object
                required: [spec]
                properties:
                  metadata:
                    description: The pod's metadata; see `kubectl explain pod.metadata`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      labels:
                        description: Labels for each pod.
                        type: object
                        additionalProperties: {type: string}
                      annotations:
                        description: Annotations for each pod.
                        type: object
                        additionalProperties: {type: string}
                  spec:
                    description: The pod's spec. Every field is preserved; see `kubectl explain pod.spec`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required: [containers]
                    properties:
                      containers:
                        description: The pod's containers; see `kubectl explain pod.spec.containers`.
                        minItems: 1
                        <<: &containers
                          type: array
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            required: [name, image]
                            properties:
                              name: {description: The container's name., type: string, minLength: 1}
                              image: {description: The container's image., type: string, minLength: 1}
                      initContainers:
                        description: The pod's init containers; see `kubectl explain pod.spec.initContainers`.
                        <<: *containers
              strategy:
                description: The rollout strategy. `{}` is a rolling update with no canary.
                type: object
                properties:
                  reconcileFrequency:
                    description: >-
                      The length of the rate-limit window for pod creations and replacements. 0s disables rate limiting.
                      Default 10s.
                    <<: &duration
                      type: string
                      maxLength: 64
                      x-kubernetes-validations:
                      - rule: duration(self) >= duration('0s')
                        message: expected a duration such as 90s, 10m or 1h30m
                  minReadySeconds:
                    description: How long a pod must be Ready before it counts as available. Default 0.
                    <<: *non-negative-integer
                  progressDeadline:
                    description: >-
                      The condition Stalled becomes True after this long without progress. No pod is deleted. Default
                      10m.
                    <<: &positive-duration
                      type: string
                      maxLength: 64
                      x-kubernetes-validations:
                      - rule: duration(self) > duration('0s')
                        message: expected a duration greater than 0, such as 90s, 10m or 1h30m
                  revisionHistoryLimit:
                    description: The number of revisions without pods that are kept for `kubectl eds undo`. Default 5.
                    <<: *non-negative-integer
                  rollbackWindow:
                    description: Lets a recently active template skip the canary when it is applied again.
                    type: object
                    properties:
                      revisions:
                        description: >-
                          The number of previously active revisions whose templates skip the canary, if they completed
                          and never failed or halted. 0 disables the window. Default 1.
                        <<: *non-negative-integer
                  rollingUpdate:
                    description: >-
                      The limits for updating nodes outside the canary. Percentages are of the eligible nodes, rounded
                      up.
                    type: object
                    x-kubernetes-validations:
                    - rule: >-
                        !has(self.maxUnavailable) || !(string(self.maxUnavailable) in ['0', '0%']) ||
                        has(self.maxSurge) && !(string(self.maxSurge) in ['0', '0%'])
                      message: must be greater than 0 when maxSurge is 0
                      fieldPath: .maxUnavailable
                    properties:
                      maxUnavailable:
                        description: >-
                          Available pods are replaced only while fewer than this many nodes lack an available pod. An
                          integer or a percentage. 0 requires maxSurge. Default 1.
                        <<: &int-or-percent
                          x-kubernetes-int-or-string: true
                          minimum: 0
                          maximum: 2147483647
                          maxLength: 10
                          pattern: ^[0-9]+%$
                      maxSurge:
                        description: >-
                          The maximum number of nodes that run the new pod and the old pod at the same time. The old pod
                          is deleted when the new pod is available. An integer or a percentage. Default 0.
                        <<: *int-or-percent
                      maxPodSchedulerFailure:
                        description: >-
                          The maximum number of stuck pods, unscheduled or terminating, that do not count against
                          maxUnavailable. An integer or a percentage. Default 0.
                        <<: *int-or-percent
                      maxParallelPodCreation:
                        description: The maximum number of pods created per reconcileFrequency window. Default 250.
                        type: integer
                        format: int32
                        minimum: 1
                        maximum: 2147483647
                      slowStartIntervalDuration:
                        description: The interval at which the creation limit per window increases. Default 1m.
                        <<: *positive-duration
                      slowStartAdditiveIncrease:
                        description: >-
                          The initial creation limit per window, and its increase after each slowStartIntervalDuration.
                          An integer or a percentage, greater than 0. Default 1.
                        <<: *int-or-percent
                        x-kubernetes-validations:
                        - {rule: "!(string(self) in ['0', '0%'])", message: must be greater than 0}
                      topologyKey:
                        description: >-
                          A node label key. Nodes are updated one label value at a time, in bytewise order. Nodes
                          without the label are updated last.
                        <<: *label-key
                  canary:
                    description: >-
                      Rolls out each change to a subset of the nodes first. If absent, there is no canary. `{}` uses the
                      defaults.
                    type: object
                    x-kubernetes-validations:
                    - rule: >-
                        has(self.autoFail) && has(self.autoFail.enabled) && !self.autoFail.enabled ||
                        has(self.autoPause) && has(self.autoPause.enabled) && !self.autoPause.enabled ||
                        (has(self.autoFail) && has(self.autoFail.maxRestarts) ? self.autoFail.maxRestarts : 5) >=
                        (has(self.autoPause) && has(self.autoPause.maxRestarts) ? self.autoPause.maxRestarts : 2)
                      message: autoFail.maxRestarts (default 5) must be at least autoPause.maxRestarts (default 2)
                      fieldPath: .autoFail.maxRestarts
                    # If validationMode and duration are both unset, the mode depends on EDS_VALIDATION_MODE, so only
                    # the controller can validate canaryTimeout.
                    - rule: >-
                        !has(self.autoFail) || !has(self.autoFail.canaryTimeout) ||
                        has(self.autoFail.enabled) && !self.autoFail.enabled || has(self.steps) ||
                        (has(self.validationMode) ? self.validationMode == 'manual' : !has(self.duration)) ||
                        duration(self.autoFail.canaryTimeout) > duration(has(self.duration) ? self.duration : '10m')
                      message: must be longer than canary.duration (default 10m)
                      fieldPath: .autoFail.canaryTimeout
                    properties:
                      replicas:
                        description: >-
                          The number of canary nodes: an integer, or a percentage of the eligible nodes, rounded up.
                          With 0, the canary has no nodes and only waits. Ignored when steps is set. Default 1.
                        <<: *int-or-percent
                      validationMode:
                        description: >-
                          auto promotes a healthy canary when its duration has elapsed. manual waits for `kubectl eds
                          canary validate`. Defaults to the controller's EDS_VALIDATION_MODE, or to auto if that is
                          unset.
                        type: string
                        enum: [auto, manual]
                      duration:
                        description: >-
                          The bake time, measured from when all canary pods are first Ready. Ignored in manual mode and
                          when steps is set. Default 10m.
                        <<: *duration
                      noRestartsDuration:
                        description: >-
                          How long the canary pods must run without a restart before a timed step ends. Ignored in
                          manual mode. Default 5m.
                        <<: *duration
                      tolerance:
                        description: >-
                          The number of canary nodes that may be unready without blocking the rollout: an integer, or a
                          percentage of the selected nodes, rounded down. It is always less than the number of selected
                          nodes. Default 2%.
                        <<: *int-or-percent
                      nodeSelector:
                        description: Only nodes with matching labels may be canaries.
                        <<: *selector
                      nodeProfile:
                        description: Only nodes that match this profile may be canaries.
                        <<: *profile
                      nodeAntiAffinityKeys:
                        description: >-
                          Node label keys whose values should differ between canary nodes, in order of priority.
                        <<: &label-keys
                          type: array
                          maxItems: 16
                          x-kubernetes-list-type: set
                          items: *label-key
                      nodeAntiAffinityPolicy:
                        description: >-
                          Preferred repeats a label value if that is necessary to reach replicas. Required never repeats
                          a value, even if fewer nodes are selected. Default Preferred.
                        type: string
                        enum: [Preferred, Required]
                      nodeCoverageKeys:
                        description: >-
                          Node label keys for which every value should have a canary node, in order of priority.
                        <<: *label-keys
                      maxReplicas:
                        description: >-
                          The maximum canary size that nodeCoverageKeys may cause. An integer or a percentage. Default
                          10%.
                        <<: *int-or-percent
                      affinity:
                        description: >-
                          A core/v1 Affinity that selects canary nodes. Required terms filter the nodes, and preferred
                          terms rank them. It is not copied to the pods.
                        type: object
                        properties:
                          nodeAffinity:
                            description: Selects nodes by label and name.
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: The node selector that a canary node must match.
                                type: object
                                required: [nodeSelectorTerms]
                                properties:
                                  nodeSelectorTerms:
                                    description: At least one term must match. An empty term matches no node.
                                    type: array
                                    items: &node-term
                                      description: Requirements that must all match.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: Requirements on the node's labels.
                                          type: array
                                          items:
                                            type: object
                                            required: [key, operator]
                                            x-kubernetes-validations:
                                            - *values-match-operator
                                            - rule: >-
                                                !(self.operator in ['Gt', 'Lt']) ||
                                                has(self.values) && size(self.values) == 1
                                              message: values must have exactly one item when operator is Gt or Lt
                                            properties:
                                              key: *key
                                              operator:
                                                description: >-
                                                  How the label is compared with values. Gt and Lt require one integer.
                                                type: string
                                                enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt]
                                              values: *values
                                        matchFields:
                                          description: Requirements on the node's name.
                                          type: array
                                          items:
                                            type: object
                                            required: [key, operator, values]
                                            properties:
                                              key:
                                                description: The node field to compare.
                                                type: string
                                                enum: [metadata.name]
                                              operator:
                                                description: How the field is compared with values.
                                                type: string
                                                enum: [In, NotIn]
                                              values:
                                                description: One node name.
                                                type: array
                                                minItems: 1
                                                maxItems: 1
                                                items: {type: string}
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: A node's score is the sum of the weights of the terms that it matches.
                                type: array
                                items:
                                  type: object
                                  required: [weight, preference]
                                  properties:
                                    weight: &weight
                                      description: The score that a match adds, from 1 to 100.
                                      type: integer
                                      format: int32
                                      minimum: 1
                                      maximum: 100
                                    preference: *node-term
                          podAffinity:
                            description: Selects nodes in the same topology domain as other pods.
                            <<: &pod-affinity
                              type: object
                              properties:
                                requiredDuringSchedulingIgnoredDuringExecution:
                                  description: Terms that must all be satisfied. Each is evaluated independently.
                                  type: array
                                  items: &pod-term
                                    description: A set of pods, and the label key that defines their topology domains.
                                    type: object
                                    required: [topologyKey]
                                    properties:
                                      labelSelector:
                                        description: Selects the pods. If absent, it selects none. `{}` selects all.
                                        <<: *selector
                                      namespaces:
                                        description: >-
                                          The namespaces of the pods, in addition to those of namespaceSelector. If both
                                          are unset, the ExtendedDaemonSet's namespace is used.
                                        type: array
                                        items: {type: string, pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}
                                      namespaceSelector:
                                        description: Selects the namespaces of the pods. `{}` selects all.
                                        <<: *selector
                                      topologyKey:
                                        description: >-
                                          A node label key. Nodes with the same value form one topology domain.
                                        <<: *label-key
                                      matchLabelKeys:
                                        description: Pod label keys whose values must equal those in spec.template.
                                        type: array
                                        items: *label-key
                                      mismatchLabelKeys:
                                        description: >-
                                          Pod label keys whose values must differ from those in spec.template.
                                        type: array
                                        items: *label-key
                                preferredDuringSchedulingIgnoredDuringExecution:
                                  description: >-
                                    Terms whose weight counts once if the node's topology domain contains a matching
                                    pod.
                                  type: array
                                  items:
                                    type: object
                                    required: [weight, podAffinityTerm]
                                    properties:
                                      weight: *weight
                                      podAffinityTerm: *pod-term
                          podAntiAffinity:
                            description: Avoids nodes in the same topology domain as other pods.
                            <<: *pod-affinity
                      autoPause:
                        description: Pauses a canary whose pods restart or cannot start.
                        type: object
                        properties:
                          enabled: {description: Enables auto-pause. Default true., type: boolean}
                          maxRestarts:
                            description: Pauses the canary when a container's restart count exceeds this. Default 2.
                            <<: *non-negative-integer
                          maxSlowStartDuration:
                            description: >-
                              The time allowed for a pod to start. If unset, a pod that cannot start pauses the canary
                              immediately, and a pod that only starts slowly never does.
                            <<: *duration
                      autoFail:
                        description: Fails an unhealthy canary, and rolls its nodes back to the active revision.
                        type: object
                        properties:
                          enabled:
                            description: Enables maxRestarts, maxRestartsDuration and canaryTimeout. Default true.
                            type: boolean
                          maxRestarts:
                            description: >-
                              Fails the canary when a container's restart count exceeds this. Must be at least
                              autoPause.maxRestarts. Default 5.
                            <<: *non-negative-integer
                          maxRestartsDuration:
                            description: >-
                              Fails the canary when the time between the first and the latest restart exceeds this.
                            <<: *duration
                          canaryTimeout:
                            description: >-
                              Fails the canary when it has run for this long. Must exceed the total bake time.
                            <<: *duration
                      steps:
                        description: Increases the canary size in steps. Replaces replicas and duration.
                        type: array
                        maxItems: 32
                        x-kubernetes-validations:
                        # Compares adjacent steps that are both integers or both percentages. Older API servers reject
                        # isSorted() here, because its estimated cost is too high.
                        - rule: >-
                            [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
                            26, 27, 28, 29, 30, 31].all(i, i >= size(self) ||
                            (type(self[i - 1].replicas) == int) != (type(self[i].replicas) == int) ||
                            (type(self[i].replicas) == string && size(self[i - 1].replicas) != size(self[i].replicas)
                            ? size(self[i - 1].replicas) < size(self[i].replicas)
                            : self[i - 1].replicas <= self[i].replicas))
                          message: >-
                            replicas must not decrease between steps, because it includes the nodes of earlier steps
                        items:
                          type: object
                          required: [replicas]
                          properties:
                            replicas:
                              description: >-
                                The canary size at this step, earlier nodes included. An integer or a percentage.
                              <<: *int-or-percent
                            pause:
                              description: >-
                                When the step ends. If absent, it ends when its pods are available. `{}` waits for
                                `kubectl eds canary promote`.
                              type: object
                              properties:
                                duration:
                                  description: The step's bake time, measured from when all its pods are first Ready.
                                  <<: *duration
                            nodeSelector:
                              description: Replaces the canary's nodeSelector for this step.
                              <<: *selector
                      analysis:
                        description: >-
                          Checks that every step must pass. A check with no data or no response blocks the step.
                        type: object
                        x-kubernetes-validations:
                        - rule: >-
                            !has(self.metrics) || !has(self.webhooks) ||
                            self.metrics.all(m, self.webhooks.all(w, w.name != m.name))
                          message: a webhook must not have the same name as a metric
                          fieldPath: .webhooks
                        properties:
                          interval:
                            description: The time between checks. Must be at least 1s. Default 1m.
                            type: string
                            maxLength: 64
                            x-kubernetes-validations:
                            - rule: duration(self) >= duration('1s')
                              message: expected a duration of at least 1s
                          failureLimit:
                            description: The canary fails when the number of failed checks exceeds this. Default 0.
                            <<: *non-negative-integer
                          metrics:
                            description: Prometheus queries whose results must be within thresholdRange.
                            <<: &gates
                              type: array
                              maxItems: 16
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys: [name]
                            items:
                              type: object
                              required: [name, provider, query, thresholdRange]
                              properties:
                                name: &gate-name
                                  description: >-
                                    The name of the check in the status. Must be unique among metrics and webhooks.
                                  <<: &name {type: string, maxLength: 63, pattern: "^[A-Za-z0-9][-A-Za-z0-9_.]*$"}
                                provider: &provider
                                  description: >-
                                    The name of a provider that the cluster administrator allows this namespace to use.
                                  <<: *name
                                query:
                                  description: >-
                                    A PromQL query. Inside a quoted regular expression, the placeholders canaryNodes,
                                    stableNodes and canaryPods, each in double braces, expand to those names.
                                  type: string
                                  minLength: 1
                                  maxLength: 8192
                                  x-kubernetes-validations:
                                  - rule: >-
                                      size(self.findAll('[{][{]')) ==
                                      size(self.findAll(r'[{][{]\s*(canaryNodes|stableNodes|canaryPods)\s*[}][}]'))
                                    message: unknown placeholder; expected canaryNodes, stableNodes or canaryPods
                                initialDelay:
                                  description: >-
                                    How long a step's pods must be Ready before the query is checked. The default is the
                                    longest range in the query, including its offset and subqueries, or else interval.
                                  <<: *duration
                                thresholdRange:
                                  description: The inclusive range that every series of the result must be in.
                                  type: object
                                  minProperties: 1
                                  x-kubernetes-validations:
                                  - rule: "!has(self.min) || !has(self.max) || self.min <= self.max"
                                    message: min must not exceed max
                                  properties:
                                    min: {description: The minimum value that passes., type: number}
                                    max: {description: The maximum value that passes., type: number}
                          webhooks:
                            description: Endpoints that must respond to a POST with a 2xx status.
                            <<: *gates
                            items:
                              type: object
                              required: [name, provider, path]
                              properties:
                                name: *gate-name
                                provider: *provider
                                path:
                                  description: One of the paths that the provider allows.
                                  type: string
                                  maxLength: 1024
                                  pattern: ^/[!-~]*$
                                type:
                                  description: >-
                                    A rollout webhook is called during each step, and its failures count against
                                    failureLimit. A confirm-promotion webhook blocks promotion until it passes. Default
                                    rollout.
                                  type: string
                                  enum: [rollout, confirm-promotion]
          status:
            description: The state that the controller last observed, and the progress of the rollout.
            type: object
            required: [desired, current, ready, available, upToDate, ignoredUnresponsiveNodes, activeReplicaSet]
            # Without observedGeneration, Helm and Flux treat a new object as fully rolled out.
            default:
              observedGeneration: 0
              desired: 0
              current: 0
              ready: 0
              available: 0
              upToDate: 0
              ignoredUnresponsiveNodes: 0
              activeReplicaSet: ""
            properties:
              observedGeneration: {description: The generation that the status describes., type: integer, format: int64}
              desired: {description: The number of nodes that should have a pod., type: integer, format: int32}
              current:
                description: The number of desired nodes with a pod of any revision.
                type: integer
                format: int32
              ready: {description: The number of desired nodes with a Ready pod., type: integer, format: int32}
              available:
                description: The number of desired nodes whose pod has been Ready for minReadySeconds.
                type: integer
                format: int32
              upToDate:
                description: >-
                  The number of up-to-date pods of the canary revision during a canary, and of the active revision
                  otherwise.
                type: integer
                format: int32
              ignoredUnresponsiveNodes:
                description: >-
                  The number of nodes that the rollout skips because they are unresponsive or have a stuck pod.
                type: integer
                format: int32
              state:
                description: Running, Canary, Canary Paused, Canary Failed, RollingUpdate Paused or Rollout frozen.
                type: string
              reason: {description: The reason that the canary is paused., type: string}
              errorReason:
                description: Halted, Degraded, ProgressDeadlineExceeded, InvalidSpec or NoAvailablePods, while it applies.
                type: string
              activeReplicaSet: {description: The revision for nodes outside the canary., type: string}
              canary:
                description: Set only during a canary.
                type: object
                required: [replicaSet]
                properties:
                  replicaSet: {description: The canary revision., type: string}
                  nodes:
                    description: The names of the canary nodes.
                    x-kubernetes-list-type: set
                    type: array
                    items: {type: string}
                  step: {description: The zero-based index of the current step., type: integer, format: int32}
              conditions:
                description: >-
                  Ready, Reconciling and Stalled are always set. Canary-Failed, Canary-Paused, CanaryNodesChosen and
                  ReconcileError are added when they first apply.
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
