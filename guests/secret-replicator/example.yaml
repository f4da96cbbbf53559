apiVersion: v1
kind: Secret
metadata:
  name: registry
  labels:
    replicator.kubegraft.dev/replicate: "true"
  annotations:
    replicator.kubegraft.dev/to: team=web
data:
  token: ZXhhbXBsZQ==
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    team: web
    from.replicator.kubegraft.dev/default: "true"
