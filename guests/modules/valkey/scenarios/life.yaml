# Each answer is what the `view` query would return. An id here is the end of its Pod's name.
version: 1
name: two shards form, and one is drained
given:
  apiVersion: valkey.kubegraft.dev/v1alpha1
  kind: ValkeyCluster
  metadata: { name: store }
  spec: { image: "valkey/valkey:9.1", shards: 2, replicasPerShard: 0 }
answers:
  - { query: view, targets: store-0-0, answer: { me: &new0 { id: "0-0", address: "10.0.0.1:6379@16379" } } }
  - { query: view, targets: store-1-0, answer: { me: &new1 { id: "1-0", address: "10.0.0.2:6379@16379" } } }
steps:
  - outcome: "waiting: waiting for store-0-0: its Pod is not running"
    expect: { Pod/store-*: 2, PersistentVolumeClaim/store-*: 2, Secret/store-*: 2, Service/store: present }

  - ready: [Pod/*, PersistentVolumeClaim/*]
    actions:
      - action: meet
        targets: store-0-0
        then: [{ query: view, targets: store-0-0, answer: { me: *new0, peers: [*new1] } }]
      - action: meet
        targets: store-1-0
        then: [{ query: view, targets: store-1-0, answer: { me: *new1, peers: [*new0] } }]
      - action: take-all-slots
        targets: store-0-0
        then:
          - { query: view, targets: store-0-0, answer: { me: &all0 { <<: *new0, slots: [[0, 16383]] }, peers: [*new1] } }
          - { query: view, targets: store-1-0, answer: { me: *new1, peers: [*all0] } }
      - action: move-slots
        targets: store-0-0
        arguments: { node: "0-0", with: { to: "1-0", slots: [[8192, 16383]] } }
        then:
          - query: view
            targets: store-0-0
            answer:
              me: &half0 { <<: *new0, slots: [[0, 8191]] }
              peers: [&half1 { <<: *new1, slots: [[8192, 16383]] }]
          - { query: view, targets: store-1-0, answer: { me: *half1, peers: [*half0], hasKeys: true } }
    outcome: done
    expect:
      ValkeyCluster/store:
        status:
          shards: [{ index: 0, primary: store-0-0, slots: 8192 }, { index: 1, slotRanges: 8192-16383 }]
          conditions: [{ type: Ready, status: "True" }, { type: Available, status: "True" }]

  - edit: { ValkeyCluster/store: { spec: { shards: 1 } } }
    actions:
      - action: move-slots
        targets: store-1-0
        arguments: { with: { to: "0-0", slots: [[8192, 16383]] } }
        then: [{ query: view, targets: store-1-0, answer: { me: *half1, peers: [*half0], hasKeys: true, migrating: true } }]
    outcome: "waiting: slots are moving on store-1-0"
    writes: []

  - delete: ValkeyCluster/store
    expect: { Pod/*: absent, PersistentVolumeClaim/*: 2 }
