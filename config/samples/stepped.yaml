# The canary covers every architecture, grows in steps, and waits for approval.
# The other nodes are then updated one zone at a time.
apiVersion: datadoghq.com/v1alpha1
kind: ExtendedDaemonSet
metadata:
  name: stepped
spec:
  strategy:
    canary:
      nodeAntiAffinityKeys: [service, topology.kubernetes.io/zone]
      nodeCoverageKeys: [kubernetes.io/arch]
      steps:
        - {replicas: 3, pause: {duration: 10m}}
        - {replicas: 25%, pause: {duration: 30m}}
        - {replicas: 50%, pause: {}} # waits for `kubectl eds canary promote stepped`
    rollingUpdate:
      maxUnavailable: 10%
      topologyKey: topology.kubernetes.io/zone
  template:
    metadata:
      labels:
        app: stepped
    spec:
      containers:
        - name: main
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: {path: /, port: 80}
