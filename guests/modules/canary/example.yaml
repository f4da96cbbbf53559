apiVersion: operator.openshift.io/v1
kind: IngressController
metadata:
  name: default
spec:
  replicas: 2
