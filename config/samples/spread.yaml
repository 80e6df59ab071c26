# Selects three canary nodes with the label canary=true, preferring different values of the label `service`.
apiVersion: datadoghq.com/v1alpha1
kind: ExtendedDaemonSet
metadata:
  name: spread
spec:
  strategy:
    canary:
      replicas: 3
      duration: 10m
      nodeSelector:
        matchExpressions:
          - {key: canary, operator: In, values: ["true"]}
      nodeAntiAffinityKeys: [service]
  template:
    metadata:
      labels:
        app: spread
    spec:
      containers:
        - name: main
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: {path: /, port: 80}
