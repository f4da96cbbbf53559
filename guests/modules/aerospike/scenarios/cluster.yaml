version: 1
name: a new image restarts one pod at a time
given: ../example.yaml
steps:
  - outcome: waiting
    expect:
      StatefulSet/db-1: { spec: { replicas: 2 } }
      StatefulSet/db-2: { spec: { replicas: 1 } }
  - ready: StatefulSet/*
    expect:
      AerospikeCluster/db: { status: { phase: Completed } }
  - edit:
      AerospikeCluster/db: { spec: { image: aerospike/aerospike-server-enterprise:7.0.0.1 } }
    outcome: "waiting: is being updated"
  - ready: StatefulSet/*
    expect: { Pod/db-1-1: absent, Pod/*: 2 }
  - ready: StatefulSet/*
    expect: { Pod/db-1-0: absent, Pod/*: 2 }
  - ready: StatefulSet/*
    expect: { Pod/db-2-0: absent, Pod/*: 2 }
  - ready: StatefulSet/*
    expect:
      AerospikeCluster/db: { status: { phase: Completed } }
      Pod/*: { spec: { containers: [{ image: aerospike/aerospike-server-enterprise:7.0.0.1 }] } }
      PersistentVolumeClaim/*: 3
---
version: 1
name: shrinking waits for approval
given: ../example.yaml
steps:
  - ready: StatefulSet/*
  - edit:
      AerospikeCluster/db: { spec: { size: 2 } }
    expect:
      StatefulSet/db-1: { spec: { replicas: 2 } }
      AerospikeCluster/db:
        metadata:
          annotations: { kubegraft.dev/blocked: { $contains: approve-removal=db-1-1@c1b67481 } }
  - edit:
      AerospikeCluster/db:
        metadata: { annotations: { kubegraft.dev/approve-removal: db-1-1@c1b67481 } }
    expect:
      StatefulSet/db-1: { spec: { replicas: 1 } }
---
version: 1
name: an edit of a fixed field changes no child
given: ../example.yaml
steps:
  - ready: StatefulSet/*
  - edit:
      AerospikeCluster/db: { spec: { podSpec: { multiPodPerHost: false } } }
    outcome: invalid
    writes: []
    expect:
      AerospikeCluster/db: { status: { phase: Error } }
