apiVersion: v1
items:
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-finalizer
      kubegraft.dev/hash: v1:52bdf6abff95b918904d827cc73cd8d5
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    name: a-finalizer
    namespace: blocked
    resourceVersion: "239"
    uid: b88d21da-a4b2-47d8-94da-8d673cc63889
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-owned
      kubegraft.dev/hash: v1:633b9fab4fc8f7fb2dfa7a1f950e7373
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"7bdd646f-38d4-4e5b-91e9-696067ef0614"}: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    name: a-owned
    namespace: blocked
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    resourceVersion: "237"
    uid: 181f1f02-06c0-4b8d-9f29-927a79967cfe
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-plain
      kubegraft.dev/hash: v1:3a504506fa8cee93af704eb0960d5cfb
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"7bdd646f-38d4-4e5b-91e9-696067ef0614"}: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    name: a-plain
    namespace: blocked
    ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: a
      uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    resourceVersion: "241"
    uid: 85b933ba-05e0-404e-a873-6fd49d35ee6c
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-retained
      kubegraft.dev/hash: v1:4a61c20544e925d65a8ca92efaa5e70e
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    name: a-retained
    namespace: blocked
    resourceVersion: "240"
    uid: 80630e38-841c-4500-9ca9-b206e6f536f3
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-sibling
      kubegraft.dev/hash: v1:94ed7d6b8b1607e0e1c368350f8fcad4
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"181f1f02-06c0-4b8d-9f29-927a79967cfe"}: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    name: a-sibling
    namespace: blocked
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: a-owned
      uid: 181f1f02-06c0-4b8d-9f29-927a79967cfe
    resourceVersion: "238"
    uid: 2085c077-20b8-4f33-a5c6-7e9eefebd3ed
- apiVersion: v1
  data:
    is: added
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-added
      kubegraft.dev/hash: v1:b4244a0d32ee4d6640f7f4e0ad47ed99
      kubegraft.dev/parent: rolled-back/a
      kubegraft.dev/trial: bab20abdebf9439d
    creationTimestamp: "2026-12-29T06:28:35Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
            f:kubegraft.dev/trial: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"cd008a6f-4f34-444f-aa06-a031c22317b0"}: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:35Z"
    name: a-added
    namespace: rolled-back
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    resourceVersion: "505"
    uid: 237f7bdc-0b9b-43e0-b1c1-9c84cc2c45ae
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-finalizer
      kubegraft.dev/hash: v1:32e29249bdd2dad5296e6353f671e78e
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: a-finalizer
    namespace: rolled-back
    resourceVersion: "461"
    uid: 4861785d-8a40-4d1a-bf07-8368296340e5
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-owned
      kubegraft.dev/hash: v1:a8059da0694a0e085e924f44c244ef6d
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"cd008a6f-4f34-444f-aa06-a031c22317b0"}: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: a-owned
    namespace: rolled-back
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    resourceVersion: "459"
    uid: 5c9abeae-0ea9-4afd-9b68-df18ae5db079
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-plain
      kubegraft.dev/hash: v1:24c3dcb4b16c796c0b245a102a1d2201
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"cd008a6f-4f34-444f-aa06-a031c22317b0"}: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: a-plain
    namespace: rolled-back
    ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: a
      uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    resourceVersion: "463"
    uid: f9c52f3f-40ba-4f88-a064-7d48d6a53e3b
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-retained
      kubegraft.dev/hash: v1:9627fed08e29f3ac1912a052a22f3d04
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: a-retained
    namespace: rolled-back
    resourceVersion: "462"
    uid: 27d856f0-0de7-46c1-a0d0-ae4f048afd44
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-sibling
      kubegraft.dev/hash: v1:3dd47eaa2d2de74b5f5caf99905171b0
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"5c9abeae-0ea9-4afd-9b68-df18ae5db079"}: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: a-sibling
    namespace: rolled-back
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: a-owned
      uid: 5c9abeae-0ea9-4afd-9b68-df18ae5db079
    resourceVersion: "460"
    uid: f91b262f-c9af-4dbe-b6cd-50ce46f6d436
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-finalizer
      kubegraft.dev/hash: v1:8ea6c909989e3fffa48a0f5a9d590069
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-finalizer
    namespace: rolling
    resourceVersion: "393"
    uid: d9271cb3-7e05-40c6-b17c-df2ca396dcb2
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-owned
      kubegraft.dev/hash: v1:262c86c1b37fac8db22a4a10e9a70181
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"05d11de1-78b1-4593-abba-4716d683e4b0"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-owned
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    resourceVersion: "388"
    uid: 6b3d3caf-111c-40b4-9ced-da5839ffd0a2
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-plain
      kubegraft.dev/hash: v1:da6877d1b595aab71f97c4d0f41ebb00
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"05d11de1-78b1-4593-abba-4716d683e4b0"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-plain
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: a
      uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    resourceVersion: "396"
    uid: 973e23b4-a11c-4c1f-95cd-3f8d948424a6
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-retained
      kubegraft.dev/hash: v1:9c282d19fa1cc6a1eea181ce0b457ec8
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-retained
    namespace: rolling
    resourceVersion: "394"
    uid: 74b3646b-aee5-473b-a97a-c84afe9f84ba
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-sibling
      kubegraft.dev/hash: v1:928beb078c4a774dddc9fb915a337422
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"6b3d3caf-111c-40b4-9ced-da5839ffd0a2"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-sibling
    namespace: rolling
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: a-owned
      uid: 6b3d3caf-111c-40b4-9ced-da5839ffd0a2
    resourceVersion: "390"
    uid: edbf84b5-ea16-4cfb-aae8-867f331e1e61
- apiVersion: v1
  data:
    is: added
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-added
      kubegraft.dev/hash: v1:b55f0c77f054fa6d057ea16236f2249b
      kubegraft.dev/parent: rolling/b
      kubegraft.dev/trial: 81d711fa100065af
    creationTimestamp: "2026-12-29T06:28:36Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
            f:kubegraft.dev/trial: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"8b24baba-7a4f-4478-bd1e-8c3dc571729e"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:36Z"
    name: b-added
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: b
      uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    resourceVersion: "518"
    uid: fe7612f7-9a0d-4a16-aea8-582d8266cab8
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-finalizer
      kubegraft.dev/hash: v1:5bd2dedd9bcbeb4b31cfa09fdfa7a4f2
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: b-finalizer
    namespace: rolling
    resourceVersion: "392"
    uid: 356a7140-d0a1-4ad9-bdde-d8b06272ba1b
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-owned
      kubegraft.dev/hash: v1:bb003a5ca35fa3bad6efc912db409505
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"8b24baba-7a4f-4478-bd1e-8c3dc571729e"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: b-owned
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: b
      uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    resourceVersion: "389"
    uid: 3da5319c-235d-44c1-a0cb-3fddcf98c276
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-plain
      kubegraft.dev/hash: v1:7ff2a92417af2e759115359a898d1775
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"8b24baba-7a4f-4478-bd1e-8c3dc571729e"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: b-plain
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: b
      uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    resourceVersion: "397"
    uid: bb31a393-dd16-4b93-8b23-5ea806c39aaf
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-retained
      kubegraft.dev/hash: v1:a2935c231aeaf5810d53aac7d99e1eac
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: b-retained
    namespace: rolling
    resourceVersion: "395"
    uid: d9e48ea6-c242-47c9-805d-56d0aae9b15f
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-sibling
      kubegraft.dev/hash: v1:1967f10b096f994b544026aba5fab199
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"3da5319c-235d-44c1-a0cb-3fddcf98c276"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: b-sibling
    namespace: rolling
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: b-owned
      uid: 3da5319c-235d-44c1-a0cb-3fddcf98c276
    resourceVersion: "391"
    uid: 1d53ade8-46ac-4f35-8789-b34b47241ffb
- apiVersion: v1
  data:
    is: added
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-added
      kubegraft.dev/hash: v1:1727d53dfb8552b5ae81e0ea5b5f27c4
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:34Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"c6aee264-d1fc-4df9-9a69-8670cf386f82"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:34Z"
    name: a-added
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    resourceVersion: "496"
    uid: 36e241ed-7c96-41c6-b47e-bdff19995f74
- apiVersion: v1
  data:
    is: adopted
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/adopted: old-operator
      kubegraft.dev/child: serving/a-adopted
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubegraft.dev/adopted: {}
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            .: {}
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Update
      time: "2026-12-29T06:28:31Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:is: {}
        f:metadata:
          f:ownerReferences:
            .: {}
            k:{"uid":"c6aee264-d1fc-4df9-9a69-8670cf386f82"}: {}
      manager: old-operator
      operation: Update
      time: "2026-12-29T06:28:31Z"
    name: a-adopted
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    resourceVersion: "287"
    uid: e94b8aec-5058-46c0-b52e-809cd89bf25c
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-finalizer
      kubegraft.dev/hash: v1:a0d6290084b217d60b8c4cb2488e78c6
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-finalizer
    namespace: serving
    resourceVersion: "302"
    uid: 7b23de5b-1cda-4ddb-99b1-a5a0a3273c81
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-owned
      kubegraft.dev/hash: v1:894c9a6fa06a6525ecfa65d7e28fbd4e
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"c6aee264-d1fc-4df9-9a69-8670cf386f82"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-owned
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    resourceVersion: "298"
    uid: 4e557a29-e99e-4732-8ee7-55fb999e1a45
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-plain
      kubegraft.dev/hash: v1:c8b0d5598b7352b111b24f27333c7bd6
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"c6aee264-d1fc-4df9-9a69-8670cf386f82"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-plain
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    resourceVersion: "313"
    uid: 67074d2a-51ee-4842-96a1-d10a52d66d27
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-retained
      kubegraft.dev/hash: v1:3c9870f708eda0031d37609804dcf3a7
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-retained
    namespace: serving
    resourceVersion: "305"
    uid: 7c7a321d-5917-4fc9-95ad-d6d956ffb563
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-sibling
      kubegraft.dev/hash: v1:b2ed53fb5436a3224d6827a747cf09da
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"4e557a29-e99e-4732-8ee7-55fb999e1a45"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-sibling
    namespace: serving
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: a-owned
      uid: 4e557a29-e99e-4732-8ee7-55fb999e1a45
    resourceVersion: "300"
    uid: b6b29458-ec98-411c-bdcd-7b9bbfd1ad67
- apiVersion: v1
  data:
    is: added
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-added
      kubegraft.dev/hash: v1:bc2f9cf0be912707823150d19e3f1b4f
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:34Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:34Z"
    name: orphaned-added
    namespace: serving
    resourceVersion: "540"
    uid: 02573458-a7bf-4b9a-a074-10f12ec899f6
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-finalizer
      kubegraft.dev/hash: v1:7c88ea119438c23b5bbe6ff0935cf311
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: orphaned-finalizer
    namespace: serving
    resourceVersion: "293"
    uid: 21193f6f-9648-49de-ba58-e8927cd79ade
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-owned
      kubegraft.dev/hash: v1:e474e776c84f1caeb11bb944f52c0d1e
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: orphaned-owned
    namespace: serving
    resourceVersion: "539"
    uid: ddd6c0c5-d4bf-49dc-9262-c29d05e69c4b
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-plain
      kubegraft.dev/hash: v1:8ded38c5074b8a2c6f3d8eac76a6b8fc
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: orphaned-plain
    namespace: serving
    resourceVersion: "538"
    uid: ac1b1549-bf8b-417f-ad99-8406ed03a953
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-retained
      kubegraft.dev/hash: v1:dbdf0e7a9f4a9ca37c4651761bd72096
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: orphaned-retained
    namespace: serving
    resourceVersion: "296"
    uid: 88e25585-7ac0-40a3-9154-aa2ad4b6b44d
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-sibling
      kubegraft.dev/hash: v1:dbbe6e5ed0da8698b31246e51750ec0d
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"ddd6c0c5-d4bf-49dc-9262-c29d05e69c4b"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: orphaned-sibling
    namespace: serving
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: orphaned-owned
      uid: ddd6c0c5-d4bf-49dc-9262-c29d05e69c4b
    resourceVersion: "292"
    uid: 6652356c-00de-4266-a8f1-95e55f88bba0
- apiVersion: v1
  data:
    is: added
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-added
      kubegraft.dev/hash: v1:a4c9cf0b5a11204ba1886ac3bf41d14e
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:34Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"71b5f06c-baab-4966-8b00-adf2024d2c15"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:34Z"
    name: unlabelled-added
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: unlabelled
      uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    resourceVersion: "494"
    uid: 879d51ff-9edc-4cb9-b4df-4faefa325543
- apiVersion: v1
  data:
    is: finalizer
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-finalizer
      kubegraft.dev/hash: v1:7147cfb59e7e964d6541653412c30f13
      kubegraft.dev/lifetime: finalizer
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-finalizer
    namespace: serving
    resourceVersion: "291"
    uid: 778bd907-b759-428b-bb6d-4d2575017c3b
- apiVersion: v1
  data:
    is: owned
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-owned
      kubegraft.dev/hash: v1:260b48e2c994743d0cd13ef2b99fc2eb
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"71b5f06c-baab-4966-8b00-adf2024d2c15"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-owned
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: unlabelled
      uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    resourceVersion: "285"
    uid: 9c52e1de-2d52-4730-be31-a29067fe07fe
- apiVersion: v1
  data:
    is: plain
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-plain
      kubegraft.dev/hash: v1:3892c1aee1683c1efa8731d8e326ec69
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"71b5f06c-baab-4966-8b00-adf2024d2c15"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-plain
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      kind: Store
      name: unlabelled
      uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    resourceVersion: "297"
    uid: b5b5272e-5910-4d7f-8da6-9a9354c297b3
- apiVersion: v1
  data:
    is: retained
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-retained
      kubegraft.dev/hash: v1:18634c25ea17f91327075582fd3548d1
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-retained
    namespace: serving
    resourceVersion: "294"
    uid: 2d2d5541-949a-49fc-94a7-41478b84c967
- apiVersion: v1
  data:
    is: sibling
  kind: ConfigMap
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-sibling
      kubegraft.dev/hash: v1:86515225ef8791f97da42dc1cde94082
      kubegraft.dev/lifetime: sibling
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:is: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"9c52e1de-2d52-4730-be31-a29067fe07fe"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-sibling
    namespace: serving
    ownerReferences:
    - apiVersion: v1
      controller: true
      kind: ConfigMap
      name: unlabelled-owned
      uid: 9c52e1de-2d52-4730-be31-a29067fe07fe
    resourceVersion: "289"
    uid: 257a6421-a4da-423d-9b50-bbaec79d3a16
- apiVersion: v1
  data:
    password: NGVhZDEyNzJkZGI4NzRjNw==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"7bdd646f-38d4-4e5b-91e9-696067ef0614"}: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    name: a-password
    namespace: blocked
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    resourceVersion: "242"
    uid: 5b008eec-4d23-414b-a1f5-70173509ac3b
  type: Opaque
- apiVersion: v1
  data:
    password: Njk0YmZjM2E0NWJiYWI1Yw==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"cd008a6f-4f34-444f-aa06-a031c22317b0"}: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: a-password
    namespace: rolled-back
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    resourceVersion: "464"
    uid: 2e5abc07-a93d-4e27-b549-fd811d15cf9e
  type: Opaque
- apiVersion: v1
  data:
    password: ZGQ5YjE1MDRmYzFhYjg1ZQ==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"05d11de1-78b1-4593-abba-4716d683e4b0"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-password
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    resourceVersion: "398"
    uid: ecfc81a4-eb84-4db6-96ef-054539f258b1
  type: Opaque
- apiVersion: v1
  data:
    password: MjA2Yzk2OWFhNzRjYzJlYw==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"8b24baba-7a4f-4478-bd1e-8c3dc571729e"}: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: b-password
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: b
      uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    resourceVersion: "399"
    uid: 8dd663bf-14a3-49f0-ba85-5cb9a51c4dde
  type: Opaque
- apiVersion: v1
  data:
    password: ZDAwZjAwYjk3M2QxNjM2Mg==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"c6aee264-d1fc-4df9-9a69-8670cf386f82"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-password
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    resourceVersion: "321"
    uid: 26b7beb7-9eca-4072-bf77-ecc12ef7e30c
  type: Opaque
- apiVersion: v1
  data:
    password: OTY4ODA3ZGMxYmZkMDhmMg==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: orphaned-password
    namespace: serving
    resourceVersion: "537"
    uid: 3f5e2436-56db-402b-81a0-3c18dfd3d108
  type: Opaque
- apiVersion: v1
  data:
    password: MWYxZjNkNjllYmNmNGE3ZA==
  kind: Secret
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-password
      kubegraft.dev/hash: v1:create-only
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:password: {}
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"71b5f06c-baab-4966-8b00-adf2024d2c15"}: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-password
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      blockOwnerDeletion: true
      controller: true
      kind: Store
      name: unlabelled
      uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    resourceVersion: "299"
    uid: 3df8dfa4-7d07-459f-acbb-ce36413b21ee
  type: Opaque
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: blocked/a-data
      kubegraft.dev/hash: v1:6b583c1e99a6b4a0dd5a96d27f1c88fb
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: blocked/a
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:30Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:30Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:30Z"
    name: a-data
    namespace: blocked
    resourceVersion: "251"
    uid: b3f3b3cf-c163-4be5-b6d9-37785d831b99
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-b3f3b3cf-c163-4be5-b6d9-37785d831b99
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: rolled-back/a-data
      kubegraft.dev/hash: v1:0e21efe79eff31edf3d7a514baa0a361
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: rolled-back/a
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:33Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:33Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:33Z"
    name: a-data
    namespace: rolled-back
    resourceVersion: "472"
    uid: 9107be1a-100e-4571-be76-0e6dd06fc06c
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-9107be1a-100e-4571-be76-0e6dd06fc06c
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: rolling/a-data
      kubegraft.dev/hash: v1:ce9a2e7c35418525baa0aa97cdff7aae
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: rolling/a
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:32Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:33Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:33Z"
    name: a-data
    namespace: rolling
    resourceVersion: "442"
    uid: 0de60b6e-f19d-4250-99fd-5ce71e9cf74e
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-0de60b6e-f19d-4250-99fd-5ce71e9cf74e
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: rolling/b-data
      kubegraft.dev/hash: v1:2af671861b44161d24f99c980116bd8f
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: rolling/b
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:32Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:32Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: b-data
    namespace: rolling
    resourceVersion: "425"
    uid: fb3cbdd1-4ed5-4ec3-8a70-7a4316d0bef5
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-fb3cbdd1-4ed5-4ec3-8a70-7a4316d0bef5
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: serving/a-data
      kubegraft.dev/hash: v1:646e376af7c237bff1c664699a204a11
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: serving/a
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:31Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:32Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: a-data
    namespace: serving
    resourceVersion: "369"
    uid: 82b65fec-094d-4c65-a643-187aa49c1279
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-82b65fec-094d-4c65-a643-187aa49c1279
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: serving/orphaned-data
      kubegraft.dev/hash: v1:e101d251964a1311f669770714029a7e
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: serving/orphaned
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:31Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:32Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: orphaned-data
    namespace: serving
    resourceVersion: "353"
    uid: 49d02352-0a44-44db-add7-4038b0e7b751
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-49d02352-0a44-44db-add7-4038b0e7b751
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      kubegraft.dev/child: serving/unlabelled-data
      kubegraft.dev/hash: v1:ca175c4a99c35cb76410406f4ad08b5b
      kubegraft.dev/lifetime: retain
      kubegraft.dev/parent: serving/unlabelled
      pv.kubernetes.io/bind-completed: "yes"
      pv.kubernetes.io/bound-by-controller: "yes"
    creationTimestamp: "2026-12-29T06:28:31Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/lifetime: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:accessModes: {}
          f:resources:
            f:requests:
              f:storage: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:pv.kubernetes.io/bind-completed: {}
            f:pv.kubernetes.io/bound-by-controller: {}
        f:spec:
          f:volumeName: {}
      manager: kube-controller-manager
      operation: Update
      time: "2026-12-29T06:28:31Z"
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:accessModes: {}
          f:capacity:
            .: {}
            f:storage: {}
          f:phase: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:31Z"
    name: unlabelled-data
    namespace: serving
    resourceVersion: "330"
    uid: ab01d7a9-46da-4204-b7b0-ecf0e680e856
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    volumeMode: Filesystem
    volumeName: pvc-ab01d7a9-46da-4204-b7b0-ecf0e680e856
  status:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    phase: Bound
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: blocked/a-server
      kubegraft.dev/hash: v1:718326b36587d759a6f1b206f20f2be3
      kubegraft.dev/parent: blocked/a
    creationTimestamp: "2026-12-29T06:28:30Z"
    generation: 1
    labels:
      kubegraft.dev/module: blocked
      kubegraft.dev/parent-uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"7bdd646f-38d4-4e5b-91e9-696067ef0614"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/blocked
      operation: Apply
      time: "2026-12-29T06:28:30Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:30Z"
    name: a-server
    namespace: blocked
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: a
      uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
    resourceVersion: "265"
    uid: 714ce836-b8d6-47da-adcd-36da19ef5600
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: a
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: a
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:30Z"
      lastUpdateTime: "2026-12-29T06:28:30Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:30Z"
      lastUpdateTime: "2026-12-29T06:28:30Z"
      message: ReplicaSet "a-server-78476dcd5b" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: rolled-back/a-server
      kubegraft.dev/hash: v1:a2aae1517c432f9478a751105282e376
      kubegraft.dev/parent: rolled-back/a
    creationTimestamp: "2026-12-29T06:28:33Z"
    generation: 1
    labels:
      kubegraft.dev/module: rolled-back
      kubegraft.dev/parent-uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"cd008a6f-4f34-444f-aa06-a031c22317b0"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/rolled-back
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:34Z"
    name: a-server
    namespace: rolled-back
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: a
      uid: cd008a6f-4f34-444f-aa06-a031c22317b0
    resourceVersion: "488"
    uid: 74337831-63c3-42d4-b397-ad320543f95a
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: a
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: a
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:34Z"
      lastUpdateTime: "2026-12-29T06:28:34Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:33Z"
      lastUpdateTime: "2026-12-29T06:28:34Z"
      message: ReplicaSet "a-server-78476dcd5b" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: rolling/a-server
      kubegraft.dev/hash: v1:2704f1aa8b8ce4eacc3f06f316c93246
      kubegraft.dev/parent: rolling/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    generation: 1
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"05d11de1-78b1-4593-abba-4716d683e4b0"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:33Z"
    name: a-server
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: a
      uid: 05d11de1-78b1-4593-abba-4716d683e4b0
    resourceVersion: "446"
    uid: b3e3bcee-d28e-41cd-8947-a1b1b6a49f71
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: a
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: a
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:33Z"
      lastUpdateTime: "2026-12-29T06:28:33Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      lastUpdateTime: "2026-12-29T06:28:33Z"
      message: ReplicaSet "a-server-78476dcd5b" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: rolling/b-server
      kubegraft.dev/hash: v1:cc7ef9320a4bcc98da44bfcc73759410
      kubegraft.dev/parent: rolling/b
    creationTimestamp: "2026-12-29T06:28:32Z"
    generation: 1
    labels:
      kubegraft.dev/module: rolling
      kubegraft.dev/parent-uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"8b24baba-7a4f-4478-bd1e-8c3dc571729e"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/rolling
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:33Z"
    name: b-server
    namespace: rolling
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: b
      uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
    resourceVersion: "445"
    uid: 2fcb7ebf-4438-49dc-aee8-724bdcc94a8e
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: b
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: b
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:33Z"
      lastUpdateTime: "2026-12-29T06:28:33Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      lastUpdateTime: "2026-12-29T06:28:33Z"
      message: ReplicaSet "b-server-999f6876c" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: serving/a-server
      kubegraft.dev/hash: v1:c1a30f8a29bc9b55b8324f66b5e0dacc
      kubegraft.dev/parent: serving/a
    creationTimestamp: "2026-12-29T06:28:32Z"
    generation: 1
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"c6aee264-d1fc-4df9-9a69-8670cf386f82"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: a-server
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
    resourceVersion: "372"
    uid: d9b0c5ed-d401-44cd-a5cb-3acf090fbd12
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: a
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: a
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      lastUpdateTime: "2026-12-29T06:28:32Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      lastUpdateTime: "2026-12-29T06:28:32Z"
      message: ReplicaSet "a-server-78476dcd5b" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: serving/orphaned-server
      kubegraft.dev/hash: v1:8b3cecfba892362aad46f5669ee0be66
      kubegraft.dev/parent: serving/orphaned
    creationTimestamp: "2026-12-29T06:28:31Z"
    generation: 1
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: orphaned-server
    namespace: serving
    resourceVersion: "536"
    uid: 21709b5b-7c97-4e11-8be9-833bf45db330
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: orphaned
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: orphaned
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      lastUpdateTime: "2026-12-29T06:28:32Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:31Z"
      lastUpdateTime: "2026-12-29T06:28:32Z"
      message: ReplicaSet "orphaned-server-675bb4dd6d" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      kubegraft.dev/child: serving/unlabelled-server
      kubegraft.dev/hash: v1:a3dffebbe71737b578f7cab1d0b6ed82
      kubegraft.dev/parent: serving/unlabelled
    creationTimestamp: "2026-12-29T06:28:31Z"
    generation: 1
    labels:
      kubegraft.dev/module: serving
      kubegraft.dev/parent-uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/child: {}
            f:kubegraft.dev/hash: {}
            f:kubegraft.dev/parent: {}
          f:labels:
            f:kubegraft.dev/module: {}
            f:kubegraft.dev/parent-uid: {}
          f:ownerReferences:
            k:{"uid":"71b5f06c-baab-4966-8b00-adf2024d2c15"}: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:store: {}
            f:spec:
              f:containers:
                k:{"name":"server"}:
                  .: {}
                  f:image: {}
                  f:name: {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: unlabelled-server
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: unlabelled
      uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
    resourceVersion: "352"
    uid: 1edff2e9-700a-48ca-a550-677b1071add2
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        store: unlabelled
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          store: unlabelled
      spec:
        containers:
        - image: server:1
          imagePullPolicy: IfNotPresent
          name: server
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      lastUpdateTime: "2026-12-29T06:28:32Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-29T06:28:31Z"
      lastUpdateTime: "2026-12-29T06:28:32Z"
      message: ReplicaSet "unlabelled-server-68b44c964f" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
kind: List
metadata:
  resourceVersion: ""
