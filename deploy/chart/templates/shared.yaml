{{- if ne .Release.Namespace "kubegraft-system" }}
{{- fail "the host keeps its Leases and stored modules in kubegraft-system; install with --namespace kubegraft-system --create-namespace" }}
{{- end }}
{{- if .Values.installShared }}
{{- /* Helm never upgrades what is in crds/, so the CRD is a template that an uninstall keeps. */}}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{ toYaml $crd }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: kubegraft-modules
  annotations:
    helm.sh/resource-policy: keep
---
{{ .Files.Get "files/rbac.yaml" }}
{{- end }}
