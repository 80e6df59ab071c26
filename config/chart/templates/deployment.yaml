apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "eds.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "eds.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "eds.labels" . | nindent 8 }}
      {{- /* The controller reads the providers file only at startup, so a change must restart its pods. */}}
      {{- $checksum := dict "checksum/providers" (toYaml .Values.providers | sha256sum) }}
      annotations: {{ merge $checksum (.Values.podAnnotations | default dict) | include "eds.stringMap" }}
    spec:
      serviceAccountName: {{ quote .Release.Name }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      nodeSelector: {{ include "eds.stringMap" .Values.nodeSelector }}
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
          image: {{ include "eds.image" . | quote }}
          args:
            - --enable-leader-election
            {{- if .Values.providers }}
            - --providers=/etc/eds/config/providers.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or .Values.watchNamespaces .Values.extraEnv }}
          env:
            {{- with .Values.watchNamespaces }}
            - {name: WATCH_NAMESPACE, value: {{ join "," . | quote }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if .Values.providers }}
          volumeMounts:
            - {name: providers, mountPath: /etc/eds/config, readOnly: true}
            {{- range $index, $secret := .Values.providerSecrets }}
            - {name: secret-{{ $index }}, mountPath: /etc/eds/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - {name: providers, configMap: {name: {{ .Release.Name }}-providers}}
        {{- range $index, $secret := .Values.providerSecrets }}
        - {name: secret-{{ $index }}, secret: {secretName: {{ quote $secret }}}}
        {{- end }}
      {{- end }}
