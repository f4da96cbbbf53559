apiVersion: v2
name: kubegraft
description: A Kubernetes operator host whose controllers are sandboxed WebAssembly components
type: application
version: 0.1.0
appVersion: 0.1.0
