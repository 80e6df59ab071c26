{{ .Files.Get "files/roles.yaml" | replace "name: eds-controller-" (printf "name: %s-" .Release.Name) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
{{- include "eds.binding" (list . "fleet" "") }}
{{- include "eds.binding" (list . "election" .Release.Namespace) }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "eds.binding" (list $ "workloads" .) }}
{{- end }}
