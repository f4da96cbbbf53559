version: 1
name: a server's claim outlives its pod and its deployment
given: objects/single.yaml
steps:
  - delete: Pod/*
    writes: [create Pod/notes-single-*]
  - delete: ArangoDeployment/notes
    expect: { ArangoDeployment/*: absent, Pod/*: absent, PersistentVolumeClaim/*: 1 }
  - apply: objects/single.yaml
    expect: { Pod/*: 1, PersistentVolumeClaim/*: 1 }
---
version: 1
name: the mode is set back, and a key file is renewed in time
given: objects/single.yaml
steps:
  - ready: [PersistentVolumeClaim/*, Pod/*]
    edit:
      ArangoDeployment/notes: { spec: { mode: Cluster } }
    expect:
      ArangoDeployment/notes:
        spec: { mode: Single }
        status: { conditions: [{ type: EditReverted, status: "True" }] }
      Pod/*: 1
  - advance: 80d
    writes: []
  - advance: 10d
    answers: [{ query: about, answer: { version: 3.11.14, enterprise: false, available: true } }]
    writes:
      - delete Pod/*
      - delete Secret/*-tls-keyfile
      - create Secret/*-tls-keyfile
      - create Pod/*
