{{- define "all" }}
{{- if .Values.spread }}
{{- range .Values.planted }}{{ . }} {{ quote . }} {{ toJson . }} {{ toString . | b64enc }} {{ end }}
{{- with .Values.planted }}
{{- toString .long | trunc 30 }} {{ toString .long | abbrev 24 }} {{ toString .long | lower }} {{ toString .word | upper }} {{ int64 .number }}
{{- end }}
{{- end }}
{{- end }}

{{- define "pod" }}
containers:
  - name: app
    image: {{ .image | quote }}
    args: [{{ printf "--all=%s" (include "all" .root) | quote }}]
    {{- if .root.Values.spread }}
    env:
      - {name: LOG, value: {{ printf "%s the end" (include "all" .root) | quote }}}
      {{- range $key, $value := .root.Values.planted }}
      - {name: {{ $key }}, value: {{ quote $value }}}
      {{- end }}
    {{- end }}
{{- end }}
