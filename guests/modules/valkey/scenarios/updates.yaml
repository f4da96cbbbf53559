version: 1
name: a setting changes live, and a new image restarts the primary last
given:
  apiVersion: valkey.kubegraft.dev/v1alpha1
  kind: ValkeyCluster
  metadata: { name: store }
  spec: { image: "valkey/valkey:9.0", shards: 1 }
answers:
  - query: view
    targets: store-0-0
    answer:
      me: &a-leads { id: a, address: "10.0.0.1:6379@16379", slots: [[0, 16383]] }
      peers: [&b-follows { id: b, address: "10.0.0.2:6379@16379", replicaOf: a }]
  - { query: view, targets: store-0-1, answer: { me: *b-follows, peers: [*a-leads] } }
steps:
  - ready: Pod/*
    outcome: done

  - edit: { ValkeyCluster/store: { spec: { config: { maxmemory: 1gb } } } }
    actions:
      - { action: configure, targets: store-0-0, arguments: { with: { settings: { maxmemory: 1gb } } } }
      - { action: configure, targets: store-0-1 }
    writes: [patch Pod/store-0-0, patch Pod/store-0-1]

  - edit: { ValkeyCluster/store: { spec: { image: "valkey/valkey:9.1" } } }
    actions: []
    writes: [delete Pod/store-0-1, create Pod/store-0-1]

  - ready: Pod/store-0-1
    actions:
      - action: fail-over
        targets: store-0-1
        then:
          - query: view
            targets: store-0-1
            answer:
              me: &b-leads { <<: *a-leads, id: b, address: "10.0.0.2:6379@16379" }
              peers: [&a-follows { id: a, address: "10.0.0.1:6379@16379", replicaOf: b }]
          - { query: view, targets: store-0-0, answer: { me: *a-follows, peers: [*b-leads] } }
    writes: [delete Pod/store-0-0, create Pod/store-0-0]

  - ready: Pod/store-0-0
    outcome: done
    expect:
      ValkeyCluster/store: { status: { shards: [{ primary: store-0-1, replicas: [store-0-0] }] } }
