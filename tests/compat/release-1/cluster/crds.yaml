apiVersion: v1
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    annotations:
      argocd.argoproj.io/sync-options: Prune=false,Delete=false
      helm.sh/resource-policy: keep
      kubegraft.dev/installed-for: keeper
      kustomize.toolkit.fluxcd.io/prune: disabled
    creationTimestamp: "2026-12-29T06:28:27Z"
    generation: 1
    managedFields:
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:argocd.argoproj.io/sync-options: {}
            f:helm.sh/resource-policy: {}
            f:kubegraft.dev/installed-for: {}
            f:kustomize.toolkit.fluxcd.io/prune: {}
        f:spec:
          f:group: {}
          f:names:
            f:kind: {}
            f:plural: {}
          f:scope: {}
          f:versions: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:27Z"
    - apiVersion: apiextensions.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:acceptedNames:
            f:kind: {}
            f:listKind: {}
            f:plural: {}
            f:singular: {}
          f:conditions:
            k:{"type":"Established"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"NamesAccepted"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
      manager: kube-apiserver
      operation: Update
      subresource: status
      time: "2026-12-29T06:28:27Z"
    name: stores.compat.example.com
    resourceVersion: "225"
    uid: 971e4a07-8fb8-4f7b-9b33-53e025fcd9e2
  spec:
    conversion:
      strategy: None
    group: compat.example.com
    names:
      kind: Store
      listKind: StoreList
      plural: stores
      singular: store
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
          type: object
      served: true
      storage: true
      subresources:
        status: {}
  status:
    acceptedNames:
      kind: Store
      listKind: StoreList
      plural: stores
      singular: store
    conditions:
    - lastTransitionTime: "2026-12-29T06:28:27Z"
      message: no conflicts found
      reason: NoConflicts
      status: "True"
      type: NamesAccepted
    - lastTransitionTime: "2026-12-29T06:28:27Z"
      message: the initial names have been accepted
      reason: InitialNamesAccepted
      status: "True"
      type: Established
    storedVersions:
    - v1
kind: List
metadata:
  resourceVersion: ""
