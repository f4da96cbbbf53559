apiVersion: example.com/v1
kind: "RustProject"
metadata:
  name: demo
spec:
  image: nginx:1.27
  replicas: 2
