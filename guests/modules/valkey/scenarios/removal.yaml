version: 1
name: a shard goes only once it says that it is empty
# After a crash between the two deletions, the claim gets a Pod again, and nothing here would start it.
skip: [crash]
given:
  apiVersion: valkey.kubegraft.dev/v1alpha1
  kind: ValkeyCluster
  metadata: { name: store }
  spec: { image: "valkey/valkey:9.1", shards: 2, replicasPerShard: 0 }
answers:
  - query: view
    targets: store-0-0
    answer:
      me: &full { id: full, address: "10.0.0.1:6379@16379", slots: [[0, 16383]] }
      peers: [&drained { id: drained, address: "10.0.0.2:6379@16379" }]
  - { query: view, targets: store-1-0, error: timedOut }
steps:
  - ready: [Pod/*, PersistentVolumeClaim/*]
    edit: { ValkeyCluster/store: { spec: { shards: 1 } } }
    outcome: "waiting: waiting for store-1-0"
    writes: []

  - answers: [{ query: view, targets: store-1-0, answer: { me: *drained, peers: [*full], hasKeys: true } }]
    outcome: "waiting: store-1-0 still holds slots or keys"
    writes: []

  - answers: [{ query: view, targets: store-1-0, answer: { me: *drained, peers: [*full] } }]
    actions:
      - action: forget
        targets: store-0-0
        arguments: { with: [drained] }
        then: [{ query: view, targets: store-0-0, answer: { me: *full } }]
    outcome: done
    writes: [delete Pod/store-1-0, delete PersistentVolumeClaim/store-1-0, delete PodDisruptionBudget/store-1]
