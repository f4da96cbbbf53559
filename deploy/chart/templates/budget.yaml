apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kubegraft.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "kubegraft.selector" . | nindent 6 }}
