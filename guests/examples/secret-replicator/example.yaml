apiVersion: v1
kind: Secret
metadata:
  name: registry
  labels:
    replicator.kubegraft.dev/replicate: "true"
  annotations:
    replicator.kubegraft.dev/to: kubernetes.io/metadata.name in (shop, blog)
data:
  token: ZXhhbXBsZQ==
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    from.replicator.kubegraft.dev/default: "true"
