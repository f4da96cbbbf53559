version: 1
name: every function and hook of the contract has its effect
given:
  apiVersion: compat.example.com/v1
  kind: Store
  metadata: { name: a, labels: { managed: "true" } }
  spec: { image: "server:1" }
  status: { conditions: [{ type: Obsolete, status: "True" }] }
steps:
  - events: [Opened]
    snapshot: created
    expect:
      Store/a: { status: { since: 1893456000000, conditions: { $length: 1 } } }
  - apply:
      - { apiVersion: v1, kind: ConfigMap, metadata: { name: notes } }
      - { apiVersion: v1, kind: ConfigMap, metadata: { name: scrap } }
      - apiVersion: v1
        kind: Pod
        metadata: { name: old, labels: { expired: "true" } }
        spec: { containers: [{ name: server, image: "server:0" }] }
    writes: [patch ConfigMap/notes, delete ConfigMap/scrap, delete Pod/old]
  - edit: { Store/a: { spec: { image: "server:2", verdict: unchanged } } }
    writes: []
  - edit: { Store/a: { spec: { verdict: hold } } }
    events: ["Held: the spec says to hold"]
    writes: []
  - edit: { Store/a: { spec: { verdict: update } } }
    writes: [update Deployment/a-server]
  - edit: { Store/a: { spec: { image: "server:3", verdict: recreate } } }
    writes: [recreate Deployment/a-server]
  - swap: { settings: { add: true } }
    fail: { ConfigMap/a-added: 403 exceeded quota }
    expect: { Store/a: { status: { failures: 1 } } }
  - advance: 1m
    writes: [create ConfigMap/a-added]
  - edit: { Store/a: { spec: { panic: true } } }
    outcome: "trap: the spec asks for a panic"
  - edit: { Store/a: { spec: { panic: null, hold: true } } }
    delete: Store/a
    outcome: waiting
  - edit: { Store/a: { spec: { hold: null } } }
    expect:
      Store/a: absent
      ConfigMap/a-*: 1
      ConfigMap/a-retained: present
      PersistentVolumeClaim/a-data: present
