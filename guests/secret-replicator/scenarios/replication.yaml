version: 1
name: a copy follows its source, and goes with it
given: ../example.yaml
steps:
  - writes: [create Secret/shop/registry]
    expect:
      Secret/shop/registry:
        data: { token: ZXhhbXBsZQ== }
        metadata: { labels: { replicator.kubegraft.dev/replicate: null } }
  - edit:
      Secret/default/registry: { data: { token: null, key: bmV3 } }
    expect:
      Secret/shop/registry: { data: { $exactly: { key: bmV3 } } }
  - delete: Secret/default/registry
    expect: { Secret/*: absent }
---
version: 1
name: both sides must agree
given:
  - ../example.yaml
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: wary
      labels: { team: web, from.replicator.kubegraft.dev/elsewhere: "true" }
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: greedy
      labels: { from.replicator.kubegraft.dev/default: "true" }
steps:
  - writes: [create Secret/shop/registry]
  - edit:
      Namespace/wary: { metadata: { labels: { from.replicator.kubegraft.dev/default: "true" } } }
      Namespace/shop: { metadata: { labels: { from.replicator.kubegraft.dev/default: null } } }
    writes: [create Secret/wary/registry, delete Secret/shop/registry]
---
version: 1
name: a source that loses its label stays, and its copies go
given: ../example.yaml
steps:
  - edit:
      Secret/default/registry: { metadata: { labels: { replicator.kubegraft.dev/replicate: null } } }
    expect:
      Secret/shop/registry: absent
      Secret/default/registry: { data: { token: ZXhhbXBsZQ== }, metadata: { finalizers: [] } }
---
version: 1
name: one refused copy holds back no other
given:
  - ../example.yaml
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: full
      labels: { team: web, from.replicator.kubegraft.dev/default: "true" }
steps:
  - fail: { Secret/full/registry: 403 exceeded quota }
    expect: { Secret/full/registry: absent, Secret/shop/registry: present }
  - advance: 1s
    expect: { Secret/full/registry: present }
---
version: 1
name: a bad or missing selector deletes no copy
given: ../example.yaml
steps:
  - edit:
      Secret/default/registry: { metadata: { annotations: { replicator.kubegraft.dev/to: "team in (" } } }
    outcome: "invalid: is not a label selector"
    writes: []
  - edit:
      Secret/default/registry: { metadata: { annotations: { replicator.kubegraft.dev/to: null } } }
    outcome: "invalid: set the annotation"
    writes: []
---
version: 1
name: a ServiceAccount's token is never copied
given:
  - apiVersion: v1
    kind: Secret
    type: kubernetes.io/service-account-token
    metadata:
      name: token
      labels: { replicator.kubegraft.dev/replicate: "true" }
      annotations: { replicator.kubegraft.dev/to: team=web, kubernetes.io/service-account.name: default }
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: shop
      labels: { team: web, from.replicator.kubegraft.dev/default: "true" }
steps:
  - outcome: "invalid: is never copied"
    writes: []
