apiVersion: valkey.kubegraft.dev/v1alpha1
kind: ValkeyCluster
metadata:
  name: store
spec:
  image: valkey/valkey:9.1
  shards: 3
  replicasPerShard: 1
  config:
    maxmemory: 256mb
  storage:
    size: 1Gi
