apiVersion: v1
items:
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"a","namespace":"blocked"},"spec":{"hold":false,"image":"server:1"}}
    creationTimestamp: "2026-12-29T06:28:29Z"
    finalizers:
    - kubegraft.dev/blocked
    generation: 1
    labels:
      finalize.kubegraft.dev/blocked: "true"
      managed: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:managed: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:29Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/blocked": {}
          f:labels:
            f:finalize.kubegraft.dev/blocked: {}
      manager: kubegraft/blocked/patch
      operation: Update
      time: "2026-12-29T06:28:29Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/blocked
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:30Z"
    name: a
    namespace: blocked
    resourceVersion: "249"
    uid: 7bdd646f-38d4-4e5b-91e9-696067ef0614
  spec:
    hold: false
    image: server:1
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:29Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525709959
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"a","namespace":"rolled-back"},"spec":{"hold":false,"image":"server:1"}}
    creationTimestamp: "2026-12-29T06:28:30Z"
    finalizers:
    - kubegraft.dev/rolled-back
    generation: 1
    labels:
      finalize.kubegraft.dev/rolled-back: "true"
      managed: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:managed: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:30Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/rolled-back": {}
          f:labels:
            f:finalize.kubegraft.dev/rolled-back: {}
      manager: kubegraft/rolled-back/patch
      operation: Update
      time: "2026-12-29T06:28:33Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/rolled-back
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:36Z"
    name: a
    namespace: rolled-back
    resourceVersion: "511"
    uid: cd008a6f-4f34-444f-aa06-a031c22317b0
  spec:
    hold: false
    image: server:1
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:33Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525713721
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"a","namespace":"rolling"},"spec":{"hold":false,"image":"server:1"}}
    creationTimestamp: "2026-12-29T06:28:30Z"
    finalizers:
    - kubegraft.dev/rolling
    generation: 1
    labels:
      finalize.kubegraft.dev/rolling: "true"
      managed: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:managed: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:30Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/rolling
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/rolling": {}
          f:labels:
            f:finalize.kubegraft.dev/rolling: {}
      manager: kubegraft/rolling/patch
      operation: Update
      time: "2026-12-29T06:28:32Z"
    name: a
    namespace: rolling
    resourceVersion: "421"
    uid: 05d11de1-78b1-4593-abba-4716d683e4b0
  spec:
    hold: false
    image: server:1
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525712625
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"b","namespace":"rolling"},"spec":{"hold":false,"image":"server:1"}}
    creationTimestamp: "2026-12-29T06:28:30Z"
    finalizers:
    - kubegraft.dev/rolling
    generation: 1
    labels:
      finalize.kubegraft.dev/rolling: "true"
      managed: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:managed: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:30Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/rolling
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/rolling": {}
          f:labels:
            f:finalize.kubegraft.dev/rolling: {}
      manager: kubegraft/rolling/patch
      operation: Update
      time: "2026-12-29T06:28:32Z"
    name: b
    namespace: rolling
    resourceVersion: "406"
    uid: 8b24baba-7a4f-4478-bd1e-8c3dc571729e
  spec:
    hold: false
    image: server:1
  status:
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:32Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525712634
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"a","namespace":"serving"},"spec":{"hold":false,"image":"server:1"}}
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
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:managed: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:29Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/serving": {}
          f:labels:
            f:finalize.kubegraft.dev/serving: {}
      manager: kubegraft/serving/patch
      operation: Update
      time: "2026-12-29T06:28:31Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/serving
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:32Z"
    name: a
    namespace: serving
    resourceVersion: "348"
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
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"orphaned","namespace":"serving"},"spec":{"hold":true,"image":"server:1"}}
      kubegraft.dev/orphaning: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
    creationTimestamp: "2026-12-29T06:28:30Z"
    deletionGracePeriodSeconds: 0
    deletionTimestamp: "2026-12-29T06:28:47Z"
    finalizers:
    - kubegraft.dev/serving
    generation: 2
    labels:
      finalize.kubegraft.dev/serving: "true"
      managed: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels:
            .: {}
            f:managed: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:30Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:closing: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/serving
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:47Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:kubegraft.dev/orphaning: {}
          f:finalizers:
            .: {}
            v:"kubegraft.dev/serving": {}
          f:labels:
            f:finalize.kubegraft.dev/serving: {}
      manager: kubegraft/serving/patch
      operation: Update
      time: "2026-12-29T06:28:47Z"
    name: orphaned
    namespace: serving
    resourceVersion: "541"
    uid: 0c1f1133-a2e3-4537-bdf8-3517ca6a004c
  spec:
    hold: true
    image: server:1
  status:
    closing: held
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:31Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525711556
- apiVersion: compat.example.com/v1
  kind: Store
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"compat.example.com/v1","kind":"Store","metadata":{"annotations":{},"labels":{"managed":"true"},"name":"unlabelled","namespace":"serving"},"spec":{"hold":true,"image":"server:1"}}
    creationTimestamp: "2026-12-29T06:28:30Z"
    finalizers:
    - kubegraft.dev/serving
    generation: 1
    labels:
      finalize.kubegraft.dev/serving: "true"
    managedFields:
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
          f:labels: {}
        f:spec:
          .: {}
          f:hold: {}
          f:image: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-29T06:28:30Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"kubegraft.dev/serving": {}
          f:labels:
            f:finalize.kubegraft.dev/serving: {}
      manager: kubegraft/serving/patch
      operation: Update
      time: "2026-12-29T06:28:31Z"
    - apiVersion: compat.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:closing: {}
          f:conditions: {}
          f:failures: {}
          f:image: {}
          f:since: {}
      manager: kubegraft/serving
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:46Z"
    name: unlabelled
    namespace: serving
    resourceVersion: "526"
    uid: 71b5f06c-baab-4966-8b00-adf2024d2c15
  spec:
    hold: true
    image: server:1
  status:
    closing: held
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:31Z"
      reason: Planned
      status: "True"
      type: Ready
    failures: 0
    image: server:1
    since: 1798525711559
kind: List
metadata:
  resourceVersion: ""
