apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
{{- with .Values.config }}
data:
  {{- range $key, $value := . }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
{{- end }}
{{- with .Values.secret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
stringData:
  {{- range $key, $value := . }}
  {{ $key }}: {{ quote $value }}
  {{- end }}
{{- end }}
{{- with .Values.tag }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}
spec:
  {{- if not (kindIs "invalid" $.Values.replicas) }}
  replicas: {{ $.Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {app: {{ $.Release.Name }}}
  template:
    metadata:
      labels: {app: {{ $.Release.Name }}}
    spec:
      containers:
        - name: app
          image: app:{{ . }}
{{- end }}
{{- range .Values.objects }}
---
{{ if kindIs "string" . }}{{ tpl . $ }}{{ else }}{{ toYaml . }}{{ end }}
{{- end }}
