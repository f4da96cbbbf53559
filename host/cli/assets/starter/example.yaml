apiVersion: example.com/v1
kind: "MyKind"
metadata:
  name: demo
spec:
  image: nginx:1.27
  replicas: 2
