# The fields that kustomize updates when it renames an object, such as a generated ConfigMap with a hash suffix.
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {kind: ExtendedDaemonSet, path: spec/template/spec/volumes/configMap/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/volumes/projected/sources/configMap/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/containers/envFrom/configMapRef/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {kind: ExtendedDaemonSet, path: spec/template/spec/volumes/secret/secretName}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/volumes/projected/sources/secret/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/imagePullSecrets/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/containers/envFrom/secretRef/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {kind: ExtendedDaemonSet, path: spec/template/spec/initContainers/envFrom/secretRef/name}
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - {kind: ExtendedDaemonSet, path: spec/template/spec/serviceAccountName}
  - kind: PersistentVolumeClaim
    version: v1
    fieldSpecs:
      - {kind: ExtendedDaemonSet, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
  - kind: PriorityClass
    group: scheduling.k8s.io
    version: v1
    fieldSpecs:
      - {kind: ExtendedDaemonSet, path: spec/template/spec/priorityClassName}
  - kind: ExtendedDaemonSet
    fieldSpecs:
      - {kind: ExtendedDaemonsetSetting, path: spec/reference/name}
# spec.selector is omitted, because it selects nodes, not pods.
commonLabels:
  - {kind: ExtendedDaemonSet, path: spec/template/metadata/labels, create: true}
templateLabels:
  - {kind: ExtendedDaemonSet, path: spec/template/metadata/labels, create: true}
commonAnnotations:
  - {kind: ExtendedDaemonSet, path: spec/template/metadata/annotations, create: true}
