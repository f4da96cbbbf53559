{{- define "kubegraft.name" -}}
kubegraft-{{ .Values.className }}
{{- end }}

{{- define "kubegraft.selector" -}}
app.kubernetes.io/name: kubegraft
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kubegraft.metadata" -}}
name: {{ include "kubegraft.name" . }}
namespace: kubegraft-system
labels:
  {{- include "kubegraft.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "kubegraft.image" -}}
{{- $repository := required "set image.repository to where you pushed the image built from the Dockerfile" .Values.image.repository }}
{{- if .Values.image.digest }}
{{- printf "%s@%s" $repository .Values.image.digest }}
{{- else }}
{{- printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}
