# A valid spec that sets every field of the CRD outside the pod template.
selector: &selector
  matchLabels: {example.com/pool: general}
  matchExpressions: [{key: tier, operator: NotIn, values: [edge]}]
nodeProfile: &profile
  gpus: 0
  cpu: 2
  memory: 1.5Gi
  architectures: [amd64]
  regions: [eu-west-1]
  zones: [eu-west-1a]
  instanceTypes: [m7g.2xlarge]
  spot: false
strategy:
  reconcileFrequency: 10s
  minReadySeconds: 5
  progressDeadline: 10m
  revisionHistoryLimit: 5
  rollbackWindow: {revisions: 2}
  rollingUpdate:
    maxUnavailable: 0
    maxSurge: 10%
    maxPodSchedulerFailure: 1
    maxParallelPodCreation: 100
    slowStartIntervalDuration: 1m
    slowStartAdditiveIncrease: 5%
    topologyKey: topology.kubernetes.io/zone
  canary:
    replicas: 3
    validationMode: auto
    duration: 10m
    noRestartsDuration: 5m
    tolerance: 2%
    nodeSelector: *selector
    nodeProfile: *profile
    nodeAntiAffinityKeys: [service]
    nodeAntiAffinityPolicy: Required
    nodeCoverageKeys: [kubernetes.io/arch]
    maxReplicas: 10%
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - &node-term
              matchExpressions: [{key: generation, operator: Gt, values: ["5"]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: *node-term}]
      podAffinity: &pod-affinity
        requiredDuringSchedulingIgnoredDuringExecution:
          - &pod-term
            labelSelector: *selector
            namespaces: [shop]
            namespaceSelector: *selector
            topologyKey: kubernetes.io/hostname
            matchLabelKeys: [app]
            mismatchLabelKeys: [team]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: *pod-term}]
      podAntiAffinity: *pod-affinity
    autoPause: {enabled: true, maxRestarts: 2, maxSlowStartDuration: 5m}
    autoFail: {enabled: true, maxRestarts: 5, maxRestartsDuration: 10m, canaryTimeout: 2h}
    steps:
      - {replicas: 3, pause: {duration: 10m}, nodeSelector: *selector}
      - {replicas: 5%, pause: {}}
      - {replicas: 25%}
    analysis:
      interval: 1m
      failureLimit: 2
      metrics:
        - name: errors
          provider: prod
          query: sum(rate(errors{node=~"{{ canaryNodes }}"}[2m])) / sum(up{node=~"{{stableNodes}}"})
          initialDelay: 2m
          thresholdRange: {min: 0, max: 0.5}
      webhooks: [{name: smoke, provider: qa, path: /check, type: confirm-promotion}]
