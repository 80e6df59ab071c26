# A spec that uses every EDS field. The fuzz target sets `nodeAnnotation` as the node's resource annotation.
nodeAnnotation: '{"limits": {"cpu": "1500m"}, "requests": {"memory": 1000}}'
selector:
  matchLabels: {kubernetes.io/arch: amd64}
  matchExpressions: [{key: pool, operator: NotIn, values: [gpu]}]
nodeProfile: &profile
  {gpus: 1, cpu: "8", memory: 32Gi, architectures: [amd64], regions: [r], zones: [a], instanceTypes: [g], spot: false}
strategy:
  reconcileFrequency: 1s
  minReadySeconds: 5
  progressDeadline: 10m
  revisionHistoryLimit: 5
  rollbackWindow: {revisions: 2}
  rollingUpdate:
    {maxUnavailable: 10%, maxSurge: 1, maxPodSchedulerFailure: 1, maxParallelPodCreation: 9, topologyKey: zone,
     slowStartIntervalDuration: 1m, slowStartAdditiveIncrease: 5%}
  canary:
    replicas: 2%
    maxReplicas: 10%
    tolerance: 1
    duration: 10m
    noRestartsDuration: 5m
    validationMode: auto
    autoPause: {enabled: true, maxRestarts: 2, maxSlowStartDuration: 1m}
    autoFail: {enabled: true, maxRestarts: 5, maxRestartsDuration: 1h, canaryTimeout: 9h}
    nodeSelector: {matchExpressions: [{key: canary, operator: Exists}]}
    nodeAntiAffinityKeys: [service]
    nodeAntiAffinityPolicy: Required
    nodeCoverageKeys: [kubernetes.io/arch]
    nodeProfile: *profile
    affinity: &affinity
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [n2]}]
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 5, preference: {matchExpressions: [{key: zone, operator: In, values: [a]}]}}
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: zone, labelSelector: {matchLabels: {app: db}}, namespaces: [a], namespaceSelector: {}}
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}}}
    steps: [{replicas: 3, pause: {duration: 10m}}, {replicas: 5%, pause: {}, nodeSelector: {}}]
    analysis:
      interval: 1m
      failureLimit: 2
      metrics:
        - name: errors
          provider: prod
          query: 'up{node=~"{{ canaryNodes }}",pod=~"{{ canaryPods }}"} / up{node=~"{{ stableNodes }}"}'
          thresholdRange: {min: 0, max: 1.5}
      webhooks: [{name: smoke, provider: qa, path: /check, type: confirm-promotion}]
template:
  metadata: {labels: {app: agent}, annotations: {note: text}, finalizers: [a/b]}
  spec:
    affinity: *affinity
    hostNetwork: true
    nodeSelector: {cores: "8"}
    tolerations: [{key: dedicated, operator: Equal, value: gpu, effect: NoSchedule}]
    volumes: [{name: cache, emptyDir: {sizeLimit: 1.5Gi}}]
    containers:
      - name: main
        image: agent:1
        ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]
        resources: {limits: {cpu: 0.5}, requests: {memory: 200Mi}}
        readinessProbe: {httpGet: {path: /, port: http}}
