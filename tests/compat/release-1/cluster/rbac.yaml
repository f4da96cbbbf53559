apiVersion: v1
items:
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T06:28:26Z"
    labels:
      kubegraft.dev/rights-of: blocked
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:automountServiceAccountToken: {}
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:26Z"
    name: blocked
    namespace: kubegraft-modules
    resourceVersion: "217"
    uid: eb0986f6-f94a-4024-84f9-273735ff4029
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/rights-of: rolled-back
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:automountServiceAccountToken: {}
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: rolled-back
    namespace: kubegraft-modules
    resourceVersion: "447"
    uid: c97646ad-7428-419e-ab0f-2f664b37a1c3
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/rights-of: rolling
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:automountServiceAccountToken: {}
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: rolling
    namespace: kubegraft-modules
    resourceVersion: "373"
    uid: 8e24d4b4-0a14-456d-9dda-0fbe31ebe3bb
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/rights-of: serving
    managedFields:
    - apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:automountServiceAccountToken: {}
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: serving
    namespace: kubegraft-modules
    resourceVersion: "272"
    uid: 5d14761d-ff9d-4b8c-add0-43efee1adc48
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T06:28:27Z"
    labels:
      kubegraft.dev/rights-of: blocked
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:27Z"
    name: kubegraft:module:blocked
    namespace: blocked
    resourceVersion: "220"
    uid: b8a9a272-7f78-4701-a192-7e70a1c00c11
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - persistentvolumeclaims
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - pods/eviction
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - update
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores/finalizers
    verbs:
    - update
  - apiGroups:
    - compat.example.com
    resources:
    - stores/status
    verbs:
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/rights-of: rolled-back
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: kubegraft:module:rolled-back
    namespace: rolled-back
    resourceVersion: "450"
    uid: a3ecab70-9916-4f6b-8036-d07ecb0c1787
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - persistentvolumeclaims
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - pods/eviction
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - update
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores/finalizers
    verbs:
    - update
  - apiGroups:
    - compat.example.com
    resources:
    - stores/status
    verbs:
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/rights-of: rolling
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: kubegraft:module:rolling
    namespace: rolling
    resourceVersion: "377"
    uid: e7431faf-2d47-44fc-8cf4-bf4fb0026981
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - persistentvolumeclaims
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - pods/eviction
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - update
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores/finalizers
    verbs:
    - update
  - apiGroups:
    - compat.example.com
    resources:
    - stores/status
    verbs:
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/rights-of: serving
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: kubegraft:module:serving
    namespace: serving
    resourceVersion: "275"
    uid: 8f0d00d6-5970-45c9-a848-b17f5e1b2572
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - persistentvolumeclaims
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - delete
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - pods/eviction
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
    - delete
    - get
    - list
    - patch
    - update
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores
    verbs:
    - get
    - list
    - patch
    - watch
  - apiGroups:
    - compat.example.com
    resources:
    - stores/finalizers
    verbs:
    - update
  - apiGroups:
    - compat.example.com
    resources:
    - stores/status
    verbs:
    - patch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:27Z"
    labels:
      kubegraft.dev/rights-of: blocked
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:27Z"
    name: kubegraft:module:blocked
    namespace: blocked
    resourceVersion: "221"
    uid: 1fd75f14-2e12-474a-9f0a-03d6e3301360
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: kubegraft:module:blocked
  subjects:
  - kind: ServiceAccount
    name: blocked
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/rights-of: rolled-back
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: kubegraft:module:rolled-back
    namespace: rolled-back
    resourceVersion: "451"
    uid: 96301c79-b855-49d0-a636-2eacff67c22e
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: kubegraft:module:rolled-back
  subjects:
  - kind: ServiceAccount
    name: rolled-back
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/rights-of: rolling
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: kubegraft:module:rolling
    namespace: rolling
    resourceVersion: "378"
    uid: 7f3be2ed-8ed0-47e6-bfa3-3055a8be6b17
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: kubegraft:module:rolling
  subjects:
  - kind: ServiceAccount
    name: rolling
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/rights-of: serving
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: kubegraft:module:serving
    namespace: serving
    resourceVersion: "276"
    uid: 69c99366-60e4-41ac-89c6-16282056f1e5
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: kubegraft:module:serving
  subjects:
  - kind: ServiceAccount
    name: serving
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T06:28:27Z"
    labels:
      kubegraft.dev/rights-of: blocked
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:27Z"
    name: kubegraft:module:blocked
    resourceVersion: "218"
    uid: c6cd2f49-0ad8-4263-800d-40afea64fe62
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/rights-of: rolled-back
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: kubegraft:module:rolled-back
    resourceVersion: "448"
    uid: 5d38e95c-e7a7-40bb-bb2b-fe88a5738fee
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/rights-of: rolling
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: kubegraft:module:rolling
    resourceVersion: "375"
    uid: 47fff5fb-440e-45cc-90b8-873cfd29496a
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/rights-of: serving
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:rules: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: kubegraft:module:serving
    resourceVersion: "273"
    uid: 25953247-bda1-4f04-ac96-5396dcb80593
  rules:
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:27Z"
    labels:
      kubegraft.dev/rights-of: blocked
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:27Z"
    name: kubegraft:module:blocked
    resourceVersion: "219"
    uid: f2aff535-30e0-49bb-ac95-50146b853856
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: kubegraft:module:blocked
  subjects:
  - kind: ServiceAccount
    name: blocked
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:33Z"
    labels:
      kubegraft.dev/rights-of: rolled-back
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:33Z"
    name: kubegraft:module:rolled-back
    resourceVersion: "449"
    uid: ddc2abcd-bad6-40cb-a1dd-d9c69cf9a588
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: kubegraft:module:rolled-back
  subjects:
  - kind: ServiceAccount
    name: rolled-back
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:32Z"
    labels:
      kubegraft.dev/rights-of: rolling
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:32Z"
    name: kubegraft:module:rolling
    resourceVersion: "376"
    uid: c5aae6f9-4e28-427a-a644-9c0dddfc473f
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: kubegraft:module:rolling
  subjects:
  - kind: ServiceAccount
    name: rolling
    namespace: kubegraft-modules
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: "2026-12-29T06:28:31Z"
    labels:
      kubegraft.dev/rights-of: serving
    managedFields:
    - apiVersion: rbac.authorization.k8s.io/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            f:kubegraft.dev/rights-of: {}
        f:roleRef: {}
        f:subjects: {}
      manager: kubegraft-cli
      operation: Apply
      time: "2026-12-29T06:28:31Z"
    name: kubegraft:module:serving
    resourceVersion: "274"
    uid: 5e8d8f04-f887-48de-801f-af8bb9d2d068
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: kubegraft:module:serving
  subjects:
  - kind: ServiceAccount
    name: serving
    namespace: kubegraft-modules
kind: List
metadata:
  resourceVersion: ""
