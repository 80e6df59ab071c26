# With this schema, a patch merges lists such as containers and volumes by name, instead of replacing the whole list.
swagger: "2.0"
info: {title: ExtendedDaemonSet, version: v1alpha1}
definitions:
  com.datadoghq.v1alpha1.ExtendedDaemonSet:
    type: object
    x-kubernetes-group-version-kind:
      - {group: datadoghq.com, version: v1alpha1, kind: ExtendedDaemonSet}
    properties:
      spec:
        type: object
        properties:
          template:
            $ref: "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"
