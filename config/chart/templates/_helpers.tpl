{{/* Arguments, as a list: the root context, the role name's suffix, and the namespace ("" binds cluster-wide). */}}
{{- define "eds.binding" -}}
{{- $release := (index . 0).Release }}
{{- $role := printf "%s-%s" $release.Name (index . 1) }}
{{- $namespace := index . 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if $namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ $role }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $release.Name }}, namespace: {{ quote $release.Namespace }}}
{{- end }}

{{- define "eds.labels" -}}
app.kubernetes.io/name: eds-controller
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Renders labels or annotations as JSON with string values, because --set can produce numbers and booleans. */}}
{{- define "eds.stringMap" -}}
{{- $strings := dict }}
{{- range $key, $value := . }}
{{- if not (kindIs "invalid" $value) }}
{{- $_ := set $strings $key (kindIs "string" $value | ternary $value (toJson $value)) }}
{{- end }}
{{- end }}
{{- toJson $strings }}
{{- end }}

{{- define "eds.image" -}}
{{- .Values.image.repository }}
{{- if not (contains "@sha256:" .Values.image.repository) }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}
