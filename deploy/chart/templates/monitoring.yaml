apiVersion: v1
kind: Service
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # A host that is not ready is the one whose metrics are wanted.
  publishNotReadyAddresses: true
  selector:
    {{- include "kubegraft.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{- $metadata := include "kubegraft.metadata" . | fromYaml }}
metadata: {{ merge $metadata (dict "labels" .Values.serviceMonitor.labels) | toJson }}
spec:
  selector:
    matchLabels:
      {{- include "kubegraft.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{- $metadata := include "kubegraft.metadata" . | fromYaml }}
metadata: {{ merge $metadata (dict "labels" .Values.prometheusRule.labels) | toJson }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
