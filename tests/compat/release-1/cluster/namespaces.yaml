apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T06:28:26Z"
    labels:
      kubernetes.io/metadata.name: blocked
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T06:28:26Z"
    name: blocked
    resourceVersion: "211"
    uid: 0fc9681f-36de-4055-bc7d-06238c1b88aa
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T06:28:26Z"
    labels:
      kubernetes.io/metadata.name: rolled-back
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T06:28:26Z"
    name: rolled-back
    resourceVersion: "215"
    uid: cda3f386-f7ef-4ef2-ab3d-36e94b8ceb28
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T06:28:26Z"
    labels:
      kubernetes.io/metadata.name: rolling
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T06:28:26Z"
    name: rolling
    resourceVersion: "213"
    uid: 27c311e8-ea5d-4ede-bc05-c226203216e9
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-29T06:28:26Z"
    labels:
      kubernetes.io/metadata.name: serving
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:kubernetes.io/metadata.name: {}
      manager: kubectl-create
      operation: Update
      time: "2026-12-29T06:28:26Z"
    name: serving
    resourceVersion: "209"
    uid: ad200a03-f172-4bdb-a9e0-c098f1de0a93
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
kind: List
metadata:
  resourceVersion: ""
