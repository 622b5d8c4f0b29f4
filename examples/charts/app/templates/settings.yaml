apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "app.labels" . | nindent 4 }}
data: {{- toYaml .Values.env | nindent 2 }}
{{- with .Values.secretEnv }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
  labels: {{- include "app.labels" $ | nindent 4 }}
stringData: {{- toYaml . | nindent 2 }}
{{- end }}
