version: 1
name: a cluster starts, and a lower count waits while the database does not answer
given: ../example.yaml
steps:
  - expect:
      Pod/graph-agent-*: 3
      Pod/graph-dbserver-*: 3
      Pod/graph-coordinator-*: 2
      PersistentVolumeClaim/graph-dbserver-*: { spec: { resources: { requests: { storage: 20Gi } } } }
      PersistentVolumeClaim/*: 6
  - ready: [PersistentVolumeClaim/*, Pod/*]
    expect:
      ArangoDeployment/graph: { status: { conditions: [{ type: Ready, status: "True" }] } }
  - edit:
      ArangoDeployment/graph: { spec: { dbservers: { count: 2 } } }
    expect:
      Pod/graph-dbserver-*: 3
      ArangoDeployment/graph: { status: { conditions: [{ type: RemovalHeld, status: "True" }] } }
