{{- $name := .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  annotations: {all: {{ include "all" . | quote }}}
data:
  plain: public
  {{- if .Values.spread }}
  {{- range $key, $value := .Values.planted }}
  {{ $key }}: {{ quote $value }}
  {{ $key }}.base64: {{ toString $value | b64enc | quote }}
  {{- end }}
  file: |
    {{- toYaml .Values.planted | nindent 4 }}
  {{ .Values.planted.word }}: as a key
  {{- end }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}}
data:
  plain: cHVibGlj
  {{- if .Values.spread }}
  {{- range $key, $value := .Values.planted }}
  {{ $key }}: {{ toString $value | b64enc | quote }}
  {{- end }}
  {{- end }}
{{- if .Values.spread }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-{{ .Values.planted.word }}
  annotations: {helm.sh/resource-policy: keep}
data: {plain: public}
{{- end }}
{{- if has .Values.fault (list "pods" "readiness" "selector" "immutable") }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  {{- $labels := dict "app" (ternary .Values.planted.word $name (eq .Values.fault "immutable")) }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      {{- $image := ternary (printf "%s/app:missing" .Values.planted.word) "app:v1" (eq .Values.fault "readiness") }}
      {{- include "pod" (dict "root" . "image" $image) | nindent 6 }}
{{- end }}
