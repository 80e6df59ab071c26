apiVersion: apps/v1
kind: Deployment
metadata:
  name: eds-controller
  labels:
    app.kubernetes.io/name: eds-controller
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: eds-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: eds-controller
    spec:
      serviceAccountName: eds-controller
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: eds-controller
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: localhost/extendeddaemonset:0.1.0
          args:
            - --enable-leader-election
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
