---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localvolumediscoveries.local.storage.openshift.io
spec:
  group: local.storage.openshift.io
  names:
    kind: LocalVolumeDiscovery
    listKind: LocalVolumeDiscoveryList
    plural: localvolumediscoveries
    singular: localvolumediscovery
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Runs a daemon that lists the unused disks of each selected node.
        properties:
          spec:
            properties:
              nodeSelector:
                description: "The nodes to examine. Default: all."
                properties:
                  nodeSelectorTerms:
                    description: Required. A list of node selector terms. The terms are ORed.
                    items:
                      description: >-
                        A null or empty node selector term matches no objects. The requirements of them
                        are ANDed. The TopologySelectorTerm type implements a subset of the
                        NodeSelectorTerm.
                      properties:
                        matchExpressions:
                          description: A list of node selector requirements by node's labels.
                          items:
                            description: >-
                              A node selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: The label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  Represents a key's relationship to a set of values. Valid operators are In,
                                  NotIn, Exists, DoesNotExist. Gt, and Lt.
                                type: string
                              values:
                                description: >-
                                  An array of string values. If the operator is In or NotIn, the values array
                                  must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                  be empty. If the operator is Gt or Lt, the values array must have a single
                                  element, which will be interpreted as an integer. This array is replaced during a
                                  strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchFields:
                          description: A list of node selector requirements by node's fields.
                          items:
                            description: >-
                              A node selector requirement is a selector that contains values, a key, and an
                              operator that relates the key and values.
                            properties:
                              key:
                                description: The label key that the selector applies to.
                                type: string
                              operator:
                                description: >-
                                  Represents a key's relationship to a set of values. Valid operators are In,
                                  NotIn, Exists, DoesNotExist. Gt, and Lt.
                                type: string
                              values:
                                description: >-
                                  An array of string values. If the operator is In or NotIn, the values array
                                  must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                  be empty. If the operator is Gt or Lt, the values array must have a single
                                  element, which will be interpreted as an integer. This array is replaced during a
                                  strategic merge patch.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                      type: object
                    type: array
                required:
                - nodeSelectorTerms
                type: object
              tolerations:
                description: The daemons' tolerations.
                items:
                  description: >-
                    The pod this Toleration is attached to tolerates any taint that matches the
                    triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: >-
                        Effect indicates the taint effect to match. Empty means match all taint
                        effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: >-
                        Key is the taint key that the toleration applies to. Empty means match all
                        taint keys. If the key is empty, operator must be Exists; this combination means to
                        match all values and all keys.
                      type: string
                    operator:
                      description: >-
                        Operator represents a key's relationship to the value. Valid operators are
                        Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so
                        that a pod can tolerate all taints of a particular category.
                      type: string
                    tolerationSeconds:
                      description: >-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                        default, it is not set, which means tolerate the taint forever (do not evict). Zero
                        and negative values will be treated as 0 (evict immediately) by the system.
                      type: integer
                    value:
                      description: >-
                        Value is the taint value the toleration matches to. If the operator is Exists,
                        the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
            type: object
          status:
            properties:
              conditions:
                description: Exactly one of `Available`, `Progressing` and `Degraded`.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed. The host sets it.
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The generation that this describes.
                      type: integer
                    reason:
                      description: The cause, in CamelCase.
                      type: string
                    status:
                      description: "`True`, `False` or `Unknown`."
                      type: string
                    type:
                      description: The aspect, such as `Ready`.
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: The generation that this describes.
                type: integer
              phase:
                description: "`Discovering` or `DiscoveryFailed`."
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localvolumediscoveryresults.local.storage.openshift.io
spec:
  group: local.storage.openshift.io
  names:
    kind: LocalVolumeDiscoveryResult
    listKind: LocalVolumeDiscoveryResultList
    plural: localvolumediscoveryresults
    singular: localvolumediscoveryresult
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodeName
      name: Node
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The disks of one node. Its daemon writes this.
        properties:
          spec:
            properties:
              nodeName:
                description: The node that has the disks.
                type: string
            type: object
          status:
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
