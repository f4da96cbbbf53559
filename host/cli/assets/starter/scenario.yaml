version: 1
name: the Deployment follows the spec, and goes with its parent
given: ../example.yaml
steps:
  - expect:
      Deployment/demo: { spec: { replicas: 2 } }
  - ready: Deployment/demo
    expect:
      MyKind/demo: { status: { ready: 2 } }
  - edit:
      MyKind/demo: { spec: { replicas: 3 } }
    expect:
      Deployment/demo: { spec: { replicas: 3 } }
  - delete: MyKind/demo
    expect: { Deployment/demo: absent }
