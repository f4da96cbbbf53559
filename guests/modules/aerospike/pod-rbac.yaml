# What the init container of each Aerospike pod needs. For another namespace, replace `default` below.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aerospike-operator-controller-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aerospike-pods
rules:
  - { apiGroups: [asdb.aerospike.com], resources: [aerospikeclusters], verbs: [get] }
  - { apiGroups: [asdb.aerospike.com], resources: [aerospikeclusters/status], verbs: [patch] }
  - { apiGroups: [""], resources: [pods], verbs: [get, update] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get] }
  - { apiGroups: [""], resources: [services], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aerospike-pods
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: aerospike-pods }
subjects:
  - { kind: ServiceAccount, name: aerospike-operator-controller-manager }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aerospike-pods
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aerospike-pods-default
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: aerospike-pods }
subjects:
  - { kind: ServiceAccount, name: aerospike-operator-controller-manager, namespace: default }
