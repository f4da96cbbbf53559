apiVersion: local.storage.openshift.io/v1alpha1
kind: LocalVolumeDiscovery
metadata:
  name: auto-discover-devices
spec:
  nodeSelector:
    nodeSelectorTerms:
      - matchExpressions:
          - { key: disks, operator: In, values: ["yes"] }
  tolerations:
    - { key: storage, operator: Exists, effect: NoSchedule }
