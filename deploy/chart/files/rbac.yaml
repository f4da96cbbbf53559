# All that the host may do as itself. For a module it acts as that module's ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubegraft
  namespace: kubegraft-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubegraft
rules:
  # The patch verb is for the host's finalizer. It never writes a spec.
  - apiGroups: [kubegraft.dev]
    resources: [policymodules]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubegraft.dev]
    resources: [policymodules/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubegraft
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubegraft}
subjects:
  - {kind: ServiceAccount, name: kubegraft, namespace: kubegraft-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubegraft
  namespace: kubegraft-system
rules:
  # Stored modules.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, delete]
  # Pull secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubegraft
  namespace: kubegraft-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubegraft}
subjects:
  - {kind: ServiceAccount, name: kubegraft, namespace: kubegraft-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubegraft
  namespace: kubegraft-modules
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubegraft
  namespace: kubegraft-modules
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubegraft}
subjects:
  - {kind: ServiceAccount, name: kubegraft, namespace: kubegraft-system}
