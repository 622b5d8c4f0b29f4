{{- $name := .Release.Name }}
{{- $fault := .Values.fault }}
{{- if eq $fault "required" }}
{{ required (include "all" .) .Values.missing }}
{{- else if eq $fault "fail" }}
{{ fail (toYaml .Values.planted) }}
{{- else if eq $fault "function" }}
{{ semver (toString .Values.planted.long) }}{{ mustFromJson .Values.planted.quoted }}
{{- else if eq $fault "yaml" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}-fault}
data:
  a: *{{ .Values.planted.word }}
  b: {{ .Values.planted.lines }}
{{- else if eq $fault "shape" }}
apiVersion: v1
kind: ConfigMap
metadata: {{ .Values.planted.long }}
{{- else if eq $fault "invalid" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-fault
  labels:
    cut: {{ printf "%s!" (trunc 25 .Values.planted.long) | quote }}
    {{- range $key, $value := .Values.planted }}
    {{ $key }}: {{ printf "%v!" $value | quote }}
    {{- end }}
{{- else if eq $fault "type" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}-fault}
data: {number: {{ .Values.planted.number }}, all: {{ toJson .Values.planted }}}
{{- else if eq $fault "field" }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}-fault}
{{ .Values.planted.word }}: {{ toJson .Values.planted }}
{{- else if eq $fault "hook" }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}-{{ .Values.planted.word }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      {{- include "pod" (dict "root" . "image" "job:fail") | nindent 6 }}
{{- end }}
