apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "app.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "app.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "app.labels" . | nindent 8 }}
      annotations:
        # New settings restart the pods.
        checksum/settings: {{ list .Values.env .Values.secretEnv | toJson | sha256sum | quote }}
    spec:
      containers:
        - name: app
          image: {{ .Values.image.repository }}:{{ required "set image.tag in version.yaml" .Values.image.tag }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          envFrom:
            - configMapRef: {name: {{ .Release.Name }}}
            {{- if .Values.secretEnv }}
            - secretRef: {name: {{ .Release.Name }}}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources: {{- toYaml .Values.resources | nindent 12 }}
