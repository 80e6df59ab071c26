# Declares the pod template of an ExtendedDaemonSet to kustomize. List this directory under `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
openapi:
  path: schema.yaml
configurations:
  - fields.yaml
