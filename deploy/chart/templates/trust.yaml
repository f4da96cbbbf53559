{{- if or .Values.trust.publicKeys .Values.trust.registryCAs }}
# Nothing here is secret, but whoever may store a module may also write ConfigMaps in this namespace.
apiVersion: v1
kind: Secret
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
data:
  {{- range $index, $pem := .Values.trust.publicKeys }}
  key-{{ $index }}.pem: {{ b64enc $pem }}
  {{- end }}
  {{- range $index, $pem := .Values.trust.registryCAs }}
  ca-{{ $index }}.pem: {{ b64enc $pem }}
  {{- end }}
{{- end }}
