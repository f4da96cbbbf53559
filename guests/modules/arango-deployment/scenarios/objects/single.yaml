apiVersion: database.arangodb.com/v1
kind: ArangoDeployment
metadata:
  name: notes
spec:
  mode: Single
  image: arangodb/arangodb:3.11.8
  externalAccess:
    type: None
