apiVersion: storage.arangodb.com/v1alpha
kind: ArangoLocalStorage
metadata:
  name: arango-disks
spec:
  storageClass:
    name: arango-local
  localPath:
    - /mnt/arango
