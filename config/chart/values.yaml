image:
  repository: localhost/extendeddaemonset
  # Defaults to the chart's appVersion. Ignored if `repository` ends in a digest (@sha256:HASH).
  tag: ""
imagePullSecrets: []

# The CRDs are upgraded with the release, and kept when it is uninstalled.
installCRDs: true

# The namespaces that the controller watches and has RBAC permissions in. An empty list means all namespaces.
watchNamespaces: []

# The Prometheus servers and webhooks that gates may use: the `providers` list of docs/gates.md.
providers: []
# Secrets in the release's namespace that providers need. Each is mounted at /etc/eds/secrets/NAME.
providerSecrets: []

# Additional controller flags, for example [--revert-failed-template, --loglevel=debug].
extraArgs: []
extraEnv: []

replicas: 2
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
priorityClassName: system-cluster-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
podAnnotations: {}
