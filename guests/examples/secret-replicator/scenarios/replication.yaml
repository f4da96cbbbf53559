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
  - edit:
      Secret/shop/registry: { data: { key: b3du }, metadata: { labels: { team: a } } }
    events: [Updated: an edit of one does not last]
    expect:
      Secret/shop/registry: { data: { key: bmV3 }, metadata: { labels: { team: a } } }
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
      name: blog
      labels: { from.replicator.kubegraft.dev/elsewhere: "true" }
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: greedy
      labels: { team: web, from.replicator.kubegraft.dev/default: "true" }
steps:
  - writes: [create Secret/shop/registry]
  - edit:
      Namespace/blog: { metadata: { labels: { from.replicator.kubegraft.dev/default: "true" } } }
      Namespace/shop: { metadata: { labels: { from.replicator.kubegraft.dev/default: null } } }
    writes: [create Secret/blog/registry, delete Secret/shop/registry]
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
name: a Secret that only names the source as its owner is no copy, and stays
given:
  - ../example.yaml
  - apiVersion: v1
    kind: Secret
    metadata:
      name: derived
      ownerReferences: [{ kind: Secret, name: registry }]
steps:
  - edit:
      Secret/default/registry: { metadata: { labels: { replicator.kubegraft.dev/replicate: null } } }
    writes: [delete Secret/shop/registry]
    expect: { Secret/default/derived: present }
---
version: 1
name: one refused copy holds back no other
given:
  - ../example.yaml
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: blog
      labels: { from.replicator.kubegraft.dev/default: "true" }
steps:
  - fail: { Secret/blog/registry: 403 exceeded quota }
    expect: { Secret/blog/registry: absent, Secret/shop/registry: present }
  - advance: 1s
    expect: { Secret/blog/registry: present }
---
version: 1
name: removing or emptying the annotation removes the copies
given: ../example.yaml
steps:
  - edit:
      Secret/default/registry: { metadata: { annotations: { replicator.kubegraft.dev/to: null } } }
    writes: [delete Secret/shop/registry]
  - apply: ../example.yaml
    writes: [create Secret/shop/registry]
  - edit:
      Secret/default/registry: { metadata: { annotations: { replicator.kubegraft.dev/to: " " } } }
    writes: [delete Secret/shop/registry]
---
version: 1
name: a malformed selector deletes no copy, but a receiver can still withdraw
given: ../example.yaml
steps:
  - edit:
      Secret/default/registry: { metadata: { annotations: { replicator.kubegraft.dev/to: "team in (" } } }
    outcome: "invalid: is not a label selector"
    writes: []
  - edit:
      Namespace/shop: { metadata: { labels: { from.replicator.kubegraft.dev/default: null } } }
    outcome: "invalid: is not a label selector"
    writes: [delete Secret/shop/registry]
---
version: 1
name: one refused deletion shields no other copy
given:
  - ../example.yaml
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: blog
      labels: { from.replicator.kubegraft.dev/default: "true" }
steps:
  - edit:
      Secret/default/registry: { metadata: { labels: { replicator.kubegraft.dev/replicate: "false" } } }
    fail: { Secret/blog/registry: 403 denied by a policy }
    expect: { Secret/blog/registry: present, Secret/shop/registry: absent }
  - advance: 1s
    expect: { Secret/blog/registry: absent }
---
version: 1
name: a namespace that is closed to the module keeps no other from withdrawing
given: ../example.yaml
steps:
  - apply:
      apiVersion: v1
      kind: Namespace
      metadata:
        name: kubegraft-system
        labels: { from.replicator.kubegraft.dev/default: "true" }
    edit:
      Secret/default/registry:
        metadata: { annotations: { replicator.kubegraft.dev/to: "kubernetes.io/metadata.name in (shop, kubegraft-system)" } }
      Namespace/shop: { metadata: { labels: { from.replicator.kubegraft.dev/default: null } } }
    events: ["NotGranted: kubegraft-system"]
    writes: [delete Secret/shop/registry]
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
