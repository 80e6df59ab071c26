{{- with .Values.providers }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-providers
  namespace: {{ quote $.Release.Namespace }}
data:
  providers.yaml: |
    {{- dict "providers" . | toYaml | nindent 4 }}
{{- end }}
