---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.examples.kubegraft.dev
spec:
  group: examples.kubegraft.dev
  names:
    kind: App
    listKind: AppList
    plural: apps
    singular: app
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            description: An image to run.
            properties:
              config:
                additionalProperties:
                  type: string
                description: Environment variables. A change restarts the pods.
                type: object
              image:
                description: The container image.
                type: string
              port:
                description: "The port that the container and the Service listen on. Default: 8080."
                maximum: 65535
                minimum: 1
                type: integer
              replicas:
                description: The number of pods. Leave it out to let an autoscaler choose.
                maximum: 65535
                minimum: 0
                type: integer
            required:
            - image
            type: object
          status:
            properties:
              conditions:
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
                type: integer
              readyReplicas:
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
