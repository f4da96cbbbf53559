version: 1
name: Store a, as recorded
settings:
  add: true
now: "2026-12-29T06:29:01Z"
adopt: true
given:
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
        "f:data":
          "f:is": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
          "f:ownerReferences":
            "k:{\"uid\":\"c6aee264-d1fc-4df9-9a69-8670cf386f82\"}": {}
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
        "f:metadata":
          "f:annotations":
            ".": {}
            "f:kubegraft.dev/adopted": {}
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            ".": {}
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
      manager: kubegraft/serving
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
        "f:data":
          "f:is": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/lifetime": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-finalizer
    namespace: serving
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
        "f:data":
          "f:is": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
          "f:ownerReferences":
            "k:{\"uid\":\"c6aee264-d1fc-4df9-9a69-8670cf386f82\"}": {}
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
        "f:data":
          "f:is": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
          "f:ownerReferences":
            "k:{\"uid\":\"c6aee264-d1fc-4df9-9a69-8670cf386f82\"}": {}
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
        "f:data":
          "f:is": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/lifetime": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-retained
    namespace: serving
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
        "f:data":
          "f:is": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/lifetime": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
          "f:ownerReferences":
            "k:{\"uid\":\"4e557a29-e99e-4732-8ee7-55fb999e1a45\"}": {}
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
    uid: b6b29458-ec98-411c-bdcd-7b9bbfd1ad67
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
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
          "f:ownerReferences":
            "k:{\"uid\":\"c6aee264-d1fc-4df9-9a69-8670cf386f82\"}": {}
        "f:spec":
          "f:selector": {}
          "f:template":
            "f:metadata":
              "f:labels":
                "f:store": {}
            "f:spec":
              "f:containers":
                "k:{\"name\":\"server\"}":
                  ".": {}
                  "f:image": {}
                  "f:name": {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: a-server
    namespace: serving
    ownerReferences:
    - apiVersion: compat.example.com/v1
      controller: true
      kind: Store
      name: a
      uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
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
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T06:28:26Z"
    labels:
      kubernetes.io/metadata.name: serving
    name: serving
    uid: ad200a03-f172-4bdb-a9e0-c098f1de0a93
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
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/lifetime": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
        "f:spec":
          "f:accessModes": {}
          "f:resources":
            "f:requests":
              "f:storage": {}
      manager: kubegraft/serving
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: a-data
    namespace: serving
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
  data:
    password: cmVkYWN0ZWQtMDAwMQ==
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
        "f:data":
          "f:password": {}
        "f:metadata":
          "f:annotations":
            "f:kubegraft.dev/child": {}
            "f:kubegraft.dev/hash": {}
            "f:kubegraft.dev/parent": {}
          "f:labels":
            "f:kubegraft.dev/module": {}
            "f:kubegraft.dev/parent-uid": {}
          "f:ownerReferences":
            "k:{\"uid\":\"c6aee264-d1fc-4df9-9a69-8670cf386f82\"}": {}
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
    uid: 26b7beb7-9eca-4072-bf77-ecc12ef7e30c
  type: Opaque
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations: {}
    creationTimestamp: "2026-12-29T06:28:29Z"
    finalizers:
    - kubegraft.dev/serving
    generation: 1
    labels:
      finalize.kubegraft.dev/serving: "true"
      managed: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        "f:status":
          ".": {}
          "f:conditions": {}
          "f:failures": {}
          "f:image": {}
          "f:since": {}
      manager: kubegraft/serving
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: a
    namespace: serving
    uid: c6aee264-d1fc-4df9-9a69-8670cf386f82
  spec:
    hold: false
    image: server:1
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:31Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525711640
steps:
- outcome: done
