version: 1
name: the paths cannot change, and the class outlives the resource
given: ../example.yaml
steps:
  - snapshot: created
  - ready: DaemonSet/arango-disks
    expect:
      ArangoLocalStorage/arango-disks:
        status: { state: Running, conditions: [{ type: Ready, status: "True" }] }
  - edit:
      ArangoLocalStorage/arango-disks: { spec: { localPath: [/elsewhere] } }
    events: [Immutable Field Change]
    writes: [patch ArangoLocalStorage/arango-disks]
    expect:
      ArangoLocalStorage/arango-disks: { spec: { localPath: { $exactly: [/mnt/arango] } } }
  - edit:
      ArangoLocalStorage/arango-disks: { spec: { localPath: [/replaced] }, status: null }
    writes: [patch ArangoLocalStorage/arango-disks]
    expect:
      ArangoLocalStorage/arango-disks: { spec: { localPath: { $exactly: [/mnt/arango] } } }
  - delete: ArangoLocalStorage/arango-disks
    expect: { StorageClass/arango-local: present, DaemonSet/*: absent, Service/*: absent }
---
version: 1
name: the default mark moves over from another class
given:
  - ../example.yaml
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: standard
      annotations: &default { storageclass.kubernetes.io/is-default-class: "true" }
    provisioner: example.com/disks
steps:
  - edit:
      ArangoLocalStorage/arango-disks: { spec: { storageClass: { isDefault: true } } }
    expect:
      StorageClass/arango-local: { metadata: { annotations: *default } }
      StorageClass/standard: { metadata: { annotations: { $not: *default } } }
---
version: 1
name: a relative path is invalid, and makes no child
given:
  apiVersion: storage.arangodb.com/v1alpha
  kind: ArangoLocalStorage
  metadata: { name: disks }
  spec: { storageClass: { name: local }, localPath: [mnt] }
steps:
  - outcome: invalid
    writes: []
    expect:
      ArangoLocalStorage/disks: { status: { state: Failed } }
