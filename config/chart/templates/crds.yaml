{{- if .Values.installCRDs }}
{{- range $path, $_ := .Files.Glob "files/crd/extendeddaemonset*.yaml" }}
{{- /* Deleting a CRD would also delete every ExtendedDaemonSet and its pods. */}}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ merge ($.Files.Get $path | fromYaml) $keep | toYaml }}
{{- end }}
{{- end }}
