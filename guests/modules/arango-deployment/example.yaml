apiVersion: database.arangodb.com/v1
kind: ArangoDeployment
metadata:
  name: graph
spec:
  mode: Cluster
  image: arangodb/arangodb:3.11.8
  externalAccess:
    type: None
  dbservers:
    count: 3
    resources:
      requests:
        storage: 20Gi
  coordinators:
    count: 2
