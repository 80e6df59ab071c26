# Each new template runs on one canary node for 10 minutes. The other nodes are then updated with maxUnavailable=10%.
apiVersion: datadoghq.com/v1alpha1
kind: ExtendedDaemonSet
metadata:
  name: basic
spec:
  strategy:
    canary:
      replicas: 1
      duration: 10m
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app: basic
    spec:
      containers:
        - name: main
          image: nginx:1.27-alpine
          readinessProbe:
            httpGet: {path: /, port: 80}
