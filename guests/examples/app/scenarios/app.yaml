version: 1
name: an App becomes ready, and follows its spec
given: ../example.yaml
steps:
  - writes: [create ConfigMap/hello, create Service/hello, create Deployment/hello]
    snapshot: created
  - ready: Deployment/hello
    expect:
      App/hello:
        status:
          readyReplicas: 2
          conditions: [{ type: Ready, status: "True" }]
  - edit:
      App/hello: { spec: { config: { GREETING: hi } } }
    writes: [update ConfigMap/hello, update Deployment/hello]
    expect:
      ConfigMap/hello: { data: { GREETING: hi } }
      App/hello: { status: { conditions: [{ type: Ready, status: "False" }] } }
  - delete: App/hello
    expect: { ConfigMap/*: absent, Service/*: absent, Deployment/*: absent }
---
version: 1
name: damage is repaired, and additions stay
given: ../example.yaml
steps:
  - edit:
      Deployment/hello:
        - { op: add, path: /spec/template/spec/containers/-, value: { name: mesh, image: proxy } }
    writes: []
  - edit:
      Deployment/hello: { spec: { replicas: 9 } }
    delete: Service/hello
    writes: [create Service/hello, update Deployment/hello]
    expect:
      Deployment/hello:
        spec:
          replicas: 2
          template: { spec: { containers: [{ name: app }, { name: mesh }] } }
  - edit:
      App/hello: { spec: { config: { GREETING: null, NAME: world } } }
    expect:
      ConfigMap/hello: { data: { $exactly: { NAME: world } } }
---
version: 1
name: a refused write holds back the later ones, and is retried
given: ../example.yaml
steps:
  - fail: { Service/hello: 403 exceeded quota }
    events: [WriteFailed: exceeded quota]
    expect: { ConfigMap/hello: present, Deployment/hello: absent }
  - advance: 1s
    writes: [create Service/hello, create Deployment/hello]
---
version: 1
name: an orphaned child outlives the App
given: ../example.yaml
steps:
  - orphan: App/hello
    expect:
      App/hello: absent
      Deployment/hello: { metadata: { ownerReferences: [] } }
---
version: 1
name: kubectl's commands on the Deployment are honoured or explained
given: ../example.yaml
steps:
  - edit:
      Deployment/hello:
        spec:
          paused: true
          template: { metadata: { annotations: { kubectl.kubernetes.io/restartedAt: now } } }
    writes: []
    expect:
      App/hello: { status: { conditions: [{ type: Ready, reason: DeploymentPaused }] } }
  - edit:
      Deployment/hello: { spec: { replicas: 9 } }
    events: [Reset: set those in the App]
  - edit:
      App/hello: { spec: { replicas: null, image: nginx:next } }
    events: []
  - edit:
      Deployment/hello: { spec: { replicas: 9 } }
    writes: []
